"""Finds state that outlives an episode, or that copies of an environment share.

Training plays many copies side by side, so either would give other returns than a loop over one.
"""

import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.episodes import RealEpisodes
from metavqc.environments.real import layers
from metavqc.environments.spaces import Spaces
from metavqc.errors import UserError

_COMPARED_STEPS = 20  # few, since a physics engine's rounding may differ between resets
_REPLAYS, _STEPS_BETWEEN = 10, 200


def independent_copies(config: EnvironmentConfig, spaces: Spaces) -> int:
    """How many may play at once. Refuses an environment whose episodes depend on earlier ones."""
    with RealEpisodes(config, spaces) as episodes:
        first, twin = _play(episodes, 0, 0), _play(episodes, 1, 0)
        env = episodes.envs[0]
        if env.unwrapped is episodes.envs[1].unwrapped:
            raise UserError(f"{config.environment} must make a new environment each time")
        for layer in layers(env):
            running = isinstance(layer, NormalizeObservation | NormalizeReward)
            if running and layer.update_running_mean:
                advice = "Remove it: policy.normalise scales the observations"
                raise _refusal(config, type(layer).__name__, advice)
        if not _same(first, twin):  # it draws from a generator of its own, so nothing compares
            return episodes.most
        if _remembers(episodes, first):
            names = [type(layer).__name__ for layer in layers(env)]
            suspects = [name for name in names if name not in ("TimeLimit", "OrderEnforcing")]
            advice = "Make reset(seed=...) start afresh, and draw only from self.np_random"
            raise _refusal(config, " or ".join(suspects), advice)
        return episodes.most if _same(first, _play(episodes, 2, 0, beside=1)) else 1


def _remembers(episodes: RealEpisodes, first: np.ndarray) -> bool:
    changed = 0
    for replay in range(_REPLAYS):
        if replay % 2:  # at uneven intervals, since a count of episodes may come round again
            _play(episodes, 0, replay, _STEPS_BETWEEN)
        changed += not _same(first, _play(episodes, 0, 0))
    return 2 * changed >= _REPLAYS  # Box2D alone changes one now and then


def _play(
    episodes: RealEpisodes,
    copy: int,
    seed: int,
    steps: int = _COMPARED_STEPS,
    beside: int | None = None,
) -> np.ndarray:
    """The observations and rewards of a seeded episode, while the copy `beside` plays others."""
    rng, slots = np.random.default_rng(seed), np.array([copy])
    seen = [episodes.reset(rng.integers(2**63, size=1, dtype=np.uint64), slots)[0]]
    for t in range(steps):
        if beside is not None:
            _play(episodes, beside, t + 1, 1)
        step = episodes.step(slots, episodes.spaces.random_actions(rng, 1))
        seen += [step.rows[0], step.rewards]
        if step.ended[0]:
            break
    return np.concatenate(seen)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-4)


def _refusal(config: EnvironmentConfig, name: str, advice: str) -> UserError:
    return UserError(
        f"{config.environment}: {name} carries state from one episode to the next, so the copies "
        f"that train a policy would not score as one environment does. {advice}"
    )
