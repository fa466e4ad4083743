"""Compiles a task once, so that its training runs need not import Cirq."""

from dataclasses import asdict

import numpy as np

from metavqc.environments.episodes import RealEpisodes
from metavqc.environments.real import describe, is_cartpole, is_minigrid, make_env
from metavqc.environments.spaces import Spaces
from metavqc.errors import UserError
from metavqc.store.files import Arrays, pack_json
from metavqc.studies.rl.config import TaskSpec
from metavqc.studies.rl.template import policy_template

_RANDOM_EPISODES, _RANDOM_STEPS = 100, 20_000  # at least this many of each


def prepare(task: TaskSpec) -> Arrays:
    """The Program, the state table if there is one, and `info`: spaces and reference returns."""
    env = make_env(task)
    spaces = describe(env, task.policy.actions)
    arrays: Arrays = {}
    if template := policy_template(task.policy, spaces):
        arrays |= template.compiled().to_arrays()
    table = None
    if is_minigrid(env):
        from metavqc.environments.tabulation import tabulate

        table = tabulate(env, spaces.actions)
    if table:
        arrays |= table.to_arrays()
        uniform = np.full((len(table.observations), spaces.actions), 1 / spaces.actions)
        dynamics, chance, best = "table", table.expected_return(uniform), table.best_return()
    elif is_cartpole(task, env):
        dynamics, chance, best = "cartpole", _random_return(task, spaces), float(spaces.max_steps)
    else:
        dynamics, chance, best = "real", _random_return(task, spaces), None
    env.close()
    info = {"spaces": asdict(spaces), "dynamics": dynamics}
    return {**arrays, "info": pack_json({**info, "random_actions": chance, "best_possible": best})}


def _random_return(task: TaskSpec, spaces: Spaces) -> float:
    """The mean return of uniformly random actions in the real environment."""
    rng, episodes, count = np.random.default_rng(0), RealEpisodes(task, spaces), _RANDOM_EPISODES
    total, played, steps = 0.0, 0, 0
    while steps < _RANDOM_STEPS:
        episodes.reset(rng.integers(2**63, size=count, dtype=np.uint64))
        live, played = np.arange(count), played + count
        for t in range(spaces.max_steps):
            actions: np.ndarray = rng.integers(spaces.actions, size=len(live))
            if spaces.action_box:
                actions = rng.uniform(-1, 1, (len(live), spaces.actions))
            _, rewards, ended = episodes.step(live, actions, t)
            total, steps, live = total + rewards.sum(), steps + len(live), live[~ended]
            if not len(live):
                break
    if not np.isfinite(total):
        raise UserError(f"{task.environment} gave a reward that is NaN or infinite")
    return float(total / played)
