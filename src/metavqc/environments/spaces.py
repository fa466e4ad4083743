"""What a policy needs to know of an environment, as plain values that a run can store."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from metavqc.errors import UserError

# Declared bounds set a value's scale only while random play covers this share of them.
_LEAST_COVERED = 0.3
_MOST_LEVELS = 4096


@dataclass(frozen=True)
class Spaces:
    shape: list[int]  # of an observation; flat if it has parts
    states: int | None  # how many values it takes, if it is Discrete
    low: list[float | None]  # by value; None where there is no bound
    high: list[float | None]
    actions: int  # choices, those of all branches together, or the values in a Box action
    first_action: Any  # Discrete's `start`, or MultiDiscrete's in its shape
    action_box: dict[str, Any] | None  # a Box action's shape, dtype, low, high and `whole`
    max_steps: int
    parts: list[dict[str, Any]] | None = None  # a Tuple's or Dict's: key, and shape or parts
    branches: list[int] | None = None  # the choices in each value of a MultiDiscrete action
    branch_dtype: str = "int64"
    centre: list[float] | None = None  # by value, once measured
    radius: list[float] | None = None
    levels: list[list[int]] | None = None  # of one-hot features: a value's index, and its number

    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and radius of each value of a row: (row - centre) / radius is of order 1."""
        if self.centre is not None:
            return np.array(self.centre), np.array(self.radius)
        bounds = np.array([self.low, self.high], dtype=np.float64)
        bounded = bounds[1] > bounds[0]
        radius = np.where(bounded, np.ptp(bounds, axis=0) / 2, 1.0)
        return np.where(bounded, bounds.mean(axis=0), 0.0), radius

    def measured(self, rows: np.ndarray) -> Self:
        """These spaces with the scaling that suits `rows`, a sample of what a policy will see."""
        low, high = np.quantile(rows, [0.01, 0.99], axis=0)
        width = np.where(high > low, high - low, np.ptp(rows, axis=0))
        centre = np.where(width > 0, rows.mean(axis=0), rows[0])
        radius = np.where(width > 0, width / 2, np.maximum(np.abs(centre), 1))
        bounds = np.array([self.low, self.high], dtype=np.float64)
        middle, declared = bounds.mean(axis=0), np.ptp(bounds, axis=0) / 2
        kept_to = np.abs(centre - middle) + width / 2 < 2 * declared
        useful = kept_to & (radius >= _LEAST_COVERED * declared)
        return replace(
            self,
            centre=np.where(useful, middle, centre).tolist(),
            radius=np.where(useful, declared, radius).tolist(),
        )

    def with_levels(self, rows: np.ndarray) -> Self:
        """With a feature for each number that a value takes in `rows`, unless it adds nothing."""
        if (rows != rows.round()).any():
            raise UserError("policy.one_hot needs observations that are whole numbers")
        levels: dict[bytes, list[int]] = {}
        for index, column in enumerate(rows.T):
            numbers = np.unique(column)
            if len(levels) + len(numbers) > _MOST_LEVELS:
                raise UserError(f"policy.one_hot would make more than {_MOST_LEVELS:,} features")
            for number in numbers if len(numbers) > 1 else []:
                levels.setdefault((column == number).tobytes(), [index, int(number)])
        return replace(self, levels=list(levels.values()) or None)

    def rows(self, observations: Any) -> np.ndarray:
        """A batch of the environment's observations, or of flat ones, as [samples, values]."""
        size = len(self.low)
        try:
            values = self._numbers(observations)
        except (TypeError, ValueError, LookupError) as error:
            expected = "the parts of its space" if self.parts else f"shape {tuple(self.shape)}"
            raise UserError(f"an observation must be numbers with {expected}: {error}") from None
        if list(values.shape[1:]) not in (self.shape, [size]) and len(values):
            raise UserError(
                f"an observation must have shape {tuple(self.shape)}, not {values.shape[1:]}"
            )
        values = values.reshape(len(values), size)
        if not np.isfinite(values).all():
            place = np.argwhere(~np.isfinite(values))[0]
            found = "NaN" if np.isnan(values[tuple(place)]) else "an infinite value"
            raise UserError(f"an observation holds {found}, at index {place[1]}")
        if self.states and not self._states.issuperset(values.ravel().tolist()):
            raise UserError(f"an observation must be a whole number in {self.low + self.high}")
        return values

    def _numbers(self, observations: Any) -> np.ndarray:
        if not isinstance(observations, np.ndarray) or observations.dtype == object:
            observations = list(observations)
            if not self.parts and observations and isinstance(observations[0], Mapping):
                observations = [o["image"] for o in observations]  # MiniGrid's own
            if self.parts and not all(
                isinstance(o, np.ndarray) and o.dtype != object for o in observations
            ):
                return np.hstack(list(_columns(self.parts, observations)))
        return np.array(observations, dtype=np.float64, order="C")

    def random_actions(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Actions that, made native, are distributed as `action_space.sample()`."""
        if self.action_box:
            return rng.uniform(-1, 1, (count, self.actions))
        if self.branches:
            return rng.integers(self.branches, size=(count, len(self.branches)))
        return rng.integers(self.actions, size=count)

    def native_actions(self, actions: np.ndarray) -> Any:
        """Action indices, or rows of values in [-1, 1], as the environment takes them."""
        if self.branches:
            shaped = actions.reshape(-1, *np.shape(self.first_action))
            return (shaped + self.first_action).astype(self.branch_dtype)
        if self.action_box is None:
            return (actions + self.first_action).tolist()
        box = self.action_box
        values = into_box(actions, *self._bounds, box.get("whole", False))
        values = values.astype(box["dtype"]).reshape(-1, *box["shape"])
        return values if box["shape"] else list(map(np.asarray, values))

    @cached_property
    def _states(self) -> set[float]:
        return {(self.low[0] or 0) + state for state in range(self.states or 0)}

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.action_box
        return np.array(self.action_box["low"]), np.array(self.action_box["high"])


def into_box(action: Any, low: Any, high: Any, whole: bool) -> Any:
    """Maps [-1, 1] onto the bounds, with an equal share for each value if they are `whole`."""
    value = low + (high - low + whole) * (0.5 * action + 0.5)
    return np.minimum(np.floor(value) if whole else value, high)


def _columns(parts: list[dict[str, Any]], observations: list[Any]) -> Iterator[np.ndarray]:
    """[samples, values] for each leaf of a Tuple or Dict."""
    if any(len(observation) != len(parts) for observation in observations):
        raise ValueError(f"expected the keys {[part['key'] for part in parts]}")
    for part in parts:
        values = [observation[part["key"]] for observation in observations]
        if "parts" in part:
            yield from _columns(part["parts"], values)
        else:
            yield np.array(values, np.float64).reshape(len(values), math.prod(part["shape"]))
