"""Explores a real MiniGrid once into a Table, where a table is exact."""

from typing import Any

import gymnasium
import numpy as np
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import ImgObsWrapper

from metavqc.environments.table import GOAL, LOST, Table

MAX_CELLS = 1024
_STILL = {"wall", "floor", "goal", "lava"}
_RULES = ("step", "reset", "gen_obs", "gen_obs_grid", "_reward")


def tabulate(env: gymnasium.Env, actions: int) -> Table | None:
    """None unless the agent's place and direction are the environment's whole state."""
    grid: Any = env.unwrapped
    if not _is_fixed(env, grid):
        return None
    start = (tuple(map(int, grid.agent_pos)), int(grid.agent_dir))
    states, numbers, moves, images, winning = [start], {start: 0}, [], [], None

    def act(state: Any, action: int, step: int = 0) -> Any:
        (grid.agent_pos, grid.agent_dir), grid.step_count = state, step
        return grid.step(action)

    for state in states:
        grid.agent_pos, grid.agent_dir = state
        images.append(grid.gen_obs()["image"].ravel())
        for action in range(actions):
            _, reward, terminated, _, _ = act(state, action)
            following = (tuple(map(int, grid.agent_pos)), int(grid.agent_dir))
            if not terminated and following not in numbers:
                numbers[following] = len(states)
                states.append(following)
            moves.append((GOAL if reward else LOST) if terminated else numbers[following])
            winning = (state, action) if reward else winning
    rewards = [act(*winning, step)[1] if winning else 0 for step in range(grid.max_steps)]
    observations, views = np.unique(images, axis=0, return_inverse=True)
    return Table(
        np.array(moves, np.int32).reshape(-1, actions),
        views.astype(np.uint32),
        observations.astype(np.float64),
        np.array(rewards, np.float64),
    )


def _is_fixed(env: Any, grid: Any) -> bool:
    """MiniGrid's own rules, no wrapper that changes them, one layout, and nothing that moves."""
    while env is not grid:
        if type(env) not in (ImgObsWrapper, gymnasium.wrappers.OrderEnforcing):
            return False
        env = env.env
    if any(getattr(type(grid), rule) is not getattr(MiniGridEnv, rule) for rule in _RULES):
        return False
    layouts = set()
    for seed in range(8):
        grid.reset(seed=seed)
        untouched = np.random.default_rng(seed).bit_generator.state
        if grid.np_random.bit_generator.state != untouched:
            return False
        layouts.add(grid.hash())  # in case it draws from another generator
    still = all(cell is None or cell.type in _STILL for cell in grid.grid.grid)
    return still and len(layouts) == 1 and grid.width * grid.height <= MAX_CELLS
