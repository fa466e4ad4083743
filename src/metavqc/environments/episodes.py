"""Batches of episodes that advance one step at a time, for any policy."""

import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.spaces import Spaces
from metavqc.errors import UserError

MOST_COPIES = 256


class Step(NamedTuple):
    rows: np.ndarray  # the observations; the final one where an episode ended
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated


class Episodes:
    """An episode runs in a numbered slot, and stays ended until that slot is reset."""

    most = 4096  # that may run at once

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.steps = np.zeros(self.most, np.int64)  # that each slot's episode has taken

    def reset(self, keys: np.ndarray, slots: np.ndarray | None = None) -> np.ndarray:
        """Starts an episode for each random key, by default in the first slots. Returns rows."""
        slots = np.arange(len(keys)) if slots is None else slots
        self.steps[slots] = 0
        return self._start(keys, slots)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        """`actions` are a policy's: indices, or values in [-1, 1] for a Box."""
        steps = self.steps[slots]
        rows, rewards, terminated, truncated = self._advance(slots, actions, steps)
        self.steps[slots] = steps + 1
        return Step(rows, rewards, terminated, truncated | (steps >= self.spaces.max_steps - 1))

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, keys: np.ndarray, slots: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _advance(
        self, slots: np.ndarray, actions: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
        raise NotImplementedError


class RealEpisodes(Episodes):
    """Copies of the real environment. Unlike a vector environment, it steps only the live ones."""

    def __init__(self, config: EnvironmentConfig, spaces: Spaces, most: int = MOST_COPIES) -> None:
        self.most = most
        super().__init__(spaces)
        self.config = config
        self.envs: list[Any] = []

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()

    def _start(self, keys: np.ndarray, slots: np.ndarray) -> np.ndarray:
        from metavqc.environments.real import make_env

        while len(self.envs) <= slots.max():
            self.envs.append(make_env(self.config))
        seeds = (keys >> np.uint64(33)).tolist()  # older generators take no more than an int32
        seen, _ = self._call(
            "reset",
            ("observation", "info"),
            lambda: [self.envs[i].reset(seed=seed) for i, seed in zip(slots, seeds, strict=True)],
        )
        return self._rows("reset", seen)

    def _advance(self, slots: np.ndarray, actions: np.ndarray, steps: np.ndarray) -> Step:
        pairs = zip(slots.tolist(), self.spaces.native_actions(actions), strict=True)
        seen, *columns, _ = self._call(
            "step",
            ("observation", "reward", "terminated", "truncated", "info"),
            lambda: [self.envs[i].step(action) for i, action in pairs],
        )
        rewards, terminated, truncated = self._numbers(columns)
        return Step(self._rows("step", seen), rewards, terminated != 0, truncated != 0)

    def _call(self, method: str, names: tuple[str, ...], call: Callable[[], list[Any]]) -> Any:
        """The copies' results, a tuple for each of `names`."""
        try:
            results = call()
        except Exception as error:  # the user's code may raise anything
            place = traceback.extract_tb(error.__traceback__)[-1]
            # Gymnasium's wrappers unpack a result before we see it.
            if "unpack" in str(error) and f".{method}(" in (place.line or ""):
                raise self._error(method, f"must return ({', '.join(names)}): {error}") from error
            cause = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
            raise self._error(method, f"failed: {cause}") from error
        whole = all(isinstance(r, (tuple, list)) and len(r) == len(names) for r in results)
        if not whole or (method == "reset" and not isinstance(results[0][1], dict | None)):
            raise self._error(method, f"must return ({', '.join(names)})")
        return zip(*results, strict=True)

    def _rows(self, method: str, seen: Any) -> np.ndarray:
        try:
            return self.spaces.rows(seen)
        except UserError as error:
            raise self._error(method, f"does not keep to observation_space: {error}") from None

    def _numbers(self, columns: list[Any]) -> np.ndarray:
        """[reward, terminated and truncated, copy]"""
        try:
            try:
                numbers = np.array(columns, np.float64).reshape(3, len(columns[0]))
            except ValueError:  # some are numbers, and some arrays of one number
                numbers = np.array([[np.asarray(v, float).item() for v in c] for c in columns])
        except (TypeError, ValueError):
            problem = "must give one number as reward, and one truth value for each ending"
            raise self._error("step", problem) from None
        if not np.isfinite(numbers).all():
            name = ("reward", "terminated", "truncated")[np.isfinite(numbers).all(axis=1).argmin()]
            raise self._error("step", f"gave a {name} that is None, NaN or infinite")
        return numbers

    def _error(self, method: str, problem: str) -> UserError:
        return UserError(f"{self.config.environment}: {method}() {problem}")
