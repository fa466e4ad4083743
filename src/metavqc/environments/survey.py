"""Looks an environment over once, before training: its spaces, route and reference returns."""

from dataclasses import asdict, replace
from typing import Any

import gymnasium
import numpy as np

from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.description import describe
from metavqc.environments.episodes import Episodes, RealEpisodes
from metavqc.environments.memory import independent_copies
from metavqc.environments.real import layers, make_env, step_limit
from metavqc.environments.recognition import recognise
from metavqc.environments.table import TableEpisodes
from metavqc.errors import UserError
from metavqc.store.files import Arrays

_RANDOM_EPISODES, _RANDOM_STEPS = 100, 20_000  # at least this many of each
_SAMPLE_VALUES = 1 << 21  # of observations that are kept, to measure their scale


def survey(
    config: EnvironmentConfig, actions: int | None = None, one_hot: bool = False
) -> tuple[dict[str, Any], Arrays]:
    """`info`, and the table if there is one, for a policy that takes the first `actions`."""
    with make_env(config) as env:
        spaces, threshold = describe(env), _threshold(env, config)
        if actions and (spaces.action_box or spaces.branches or actions > spaces.actions):
            raise UserError(
                f"policy.actions is {actions}, but the action space is {env.action_space}"
            )
    copies = independent_copies(config, spaces)
    route, fast = recognise(config, spaces)
    with fast or RealEpisodes(config, spaces, copies) as episodes:
        random_return, length, rows = _random_play(episodes)
    measured = replace(spaces.measured(rows), actions=actions or spaces.actions)
    best, arrays = float(spaces.max_steps) if route == "cartpole" else None, {}
    if isinstance(episodes, TableEpisodes):
        table, rows = episodes.table, episodes.table.observations
        uniform = np.full((len(table.observations), spaces.actions), 1 / spaces.actions)
        random_return, best = table.expected_return(uniform), table.best_return()
        arrays = table.with_actions(actions or spaces.actions).to_arrays()
    info = {
        "spaces": asdict(measured.with_levels(rows) if one_hot and not spaces.states else measured),
        "dynamics": route,
        "copies": copies,
        "random_actions": random_return,
        "random_steps": length,
        "best_possible": best,
        "threshold": threshold,
    }
    return info, arrays


def _threshold(env: gymnasium.Env, config: EnvironmentConfig) -> float | None:
    """The reward threshold, which is known only for a task as it was registered."""
    spec = env.unwrapped.spec
    if spec is None or spec.reward_threshold is None:
        return None
    registered = gymnasium.registry.get(spec.id, spec)
    limit = registered.max_episode_steps
    altered = (
        repr(spec.kwargs) != repr(registered.kwargs)  # which may hold arrays
        or (step_limit(env) != limit if limit else config.max_steps)
        or any(isinstance(layer, gymnasium.RewardWrapper) for layer in layers(env))
    )
    return None if altered else float(spec.reward_threshold)


def _random_play(episodes: Episodes) -> tuple[float, float, np.ndarray]:
    """The mean return and length of random episodes, and a sample of their observations."""
    rng, spaces = np.random.default_rng(0), episodes.spaces
    count = min(_RANDOM_EPISODES, episodes.most)
    total, played, steps = 0.0, 0, 0
    sample: list[np.ndarray] = []
    batches, stride = 0, 1
    while steps < _RANDOM_STEPS or played < _RANDOM_EPISODES:
        rows = episodes.reset(rng.integers(2**63, size=count, dtype=np.uint64))
        live, played = np.arange(count), played + count
        while len(live):
            if not batches % stride:
                sample.append(rows)
            if len(sample) > 3 and len(sample) * count * len(spaces.low) > _SAMPLE_VALUES:
                sample, stride = sample[::2], 2 * stride
            step = episodes.step(live, spaces.random_actions(rng, len(live)))
            total, steps, batches = total + step.rewards.sum(), steps + len(live), batches + 1
            live, rows = live[~step.ended], step.rows[~step.ended]
    return float(total / played), steps / played, np.concatenate(sample)
