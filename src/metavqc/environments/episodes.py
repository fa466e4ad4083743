"""Batches of episodes that advance one step at a time, for policies that no kernel plays whole."""

from typing import Any, Protocol

import numpy as np

from metavqc.environments import cartpole
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.spaces import Spaces
from metavqc.environments.table import GOAL, Table
from metavqc.errors import UserError

Outcome = tuple[np.ndarray, np.ndarray, np.ndarray]  # observation rows, rewards, which ended


class Episodes(Protocol):
    most: int  # that may run at once

    def reset(self, keys: np.ndarray) -> np.ndarray: ...

    def step(self, live: np.ndarray, actions: np.ndarray, t: int) -> Outcome: ...


class CartPoleEpisodes:
    most = 4096

    def reset(self, keys: np.ndarray) -> np.ndarray:
        self.states = cartpole.starts(keys)
        return self._seen(np.arange(len(keys)))

    def step(self, live: np.ndarray, actions: np.ndarray, t: int) -> Outcome:
        fallen = cartpole.step(self.states, live, actions)
        return self._seen(live), np.ones(len(live)), fallen

    def _seen(self, live: np.ndarray) -> np.ndarray:
        return self.states.take(live, axis=0).astype(np.float32).astype(np.float64)


class TableEpisodes:
    most = 4096

    def __init__(self, table: Table) -> None:
        self.table = table

    def reset(self, keys: np.ndarray) -> np.ndarray:
        self.states = np.zeros(len(keys), np.int64)
        return self.table.observations[self.table.views[self.states]]

    def step(self, live: np.ndarray, actions: np.ndarray, t: int) -> Outcome:
        self.states[live] = states = self.table.moves[self.states[live], actions]
        rows = self.table.observations[self.table.views[np.maximum(states, 0)]]
        return rows, (states == GOAL) * self.table.rewards[t], states < 0


class RealEpisodes:
    """Copies of the real environment. Unlike a vector environment, it steps only the live ones."""

    most = 256

    def __init__(self, world: EnvironmentConfig, spaces: Spaces) -> None:
        self.world, self.spaces = world, spaces
        self.envs: list[Any] = []

    def reset(self, keys: np.ndarray) -> np.ndarray:
        from metavqc.environments.real import is_cartpole, make_env

        self.envs += [make_env(self.world) for _ in range(len(keys) - len(self.envs))]
        seen = [env.reset(seed=key)[0] for env, key in zip(self.envs, keys.tolist(), strict=False)]
        if is_cartpole(self.world, self.envs[0]):  # the kernel's starts, so that the two compare
            for env, state in zip(self.envs, cartpole.starts(keys), strict=False):
                env.unwrapped.state = state
            return CartPoleEpisodes().reset(keys)
        return self._rows(seen)

    def step(self, live: np.ndarray, actions: np.ndarray, t: int) -> Outcome:
        pairs = zip(live.tolist(), self.spaces.native_actions(actions), strict=True)
        steps = [self.envs[i].step(action) for i, action in pairs]
        seen, rewards, terminated, truncated, _ = zip(*steps, strict=True)
        return self._rows(seen), np.array(rewards, np.float64), np.logical_or(terminated, truncated)

    def _rows(self, seen: Any) -> np.ndarray:
        rows = np.array(seen, np.float64).reshape(len(seen), -1)
        if rows.shape[1] != len(self.spaces.low):
            raise UserError(
                f"{self.world.environment} gave an observation of {rows.shape[1]} values, and its "
                f"observation space has {len(self.spaces.low)}"
            )
        return rows
