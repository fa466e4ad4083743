"""What a policy needs to know of an environment, as plain values that a run can store."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metavqc.errors import UserError


@dataclass(frozen=True)
class Spaces:
    shape: list[int]  # of an observation
    states: int | None  # how many values it takes, if it is Discrete
    low: list[float | None]  # by value; None where there is no bound
    high: list[float | None]
    actions: int  # choices, or the values in a Box action
    first_action: int
    action_box: dict[str, Any] | None  # a Box action's shape, dtype, low and high
    max_steps: int

    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and radius of each value of a row: (row - centre) / radius is of order 1."""
        bounds = np.array([self.low, self.high], dtype=np.float64)
        bounded = bounds[1] > bounds[0]
        radius = np.where(bounded, np.ptp(bounds, axis=0) / 2, 1.0)
        return np.where(bounded, bounds.mean(axis=0), 0.0), radius

    def rows(self, observations: Any) -> np.ndarray:
        """A batch of the environment's observations as [samples, values]."""
        if not isinstance(observations, np.ndarray) or observations.dtype == object:
            observations = [o["image"] if isinstance(o, Mapping) else o for o in observations]
        try:
            values = np.array(observations, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise UserError(
                f"observations must be numbers of shape {self.shape}: {error}"
            ) from None
        size = math.prod(self.shape)
        if list(values.shape[1:]) not in (self.shape, [size]) and values.size:
            raise UserError(
                f"an observation must have shape {tuple(self.shape)}, not {values.shape[1:]}"
            )
        if not np.isfinite(values).all():
            raise UserError("an observation holds NaN or an infinite value")
        if self.states and (values != np.clip(values.round(), self.low[0], self.high[0])).any():
            raise UserError(f"an observation must be a whole number in {self.low + self.high}")
        return values.reshape(len(values), size)

    def native_actions(self, actions: np.ndarray) -> Any:
        """Action indices, or rows of values in [-1, 1], as the environment takes them."""
        if self.action_box is None:
            return (actions + self.first_action).tolist()
        low, high, shape, dtype = self._box
        values = np.minimum(low + (high - low) * (0.5 * actions + 0.5), high)
        return values.astype(dtype).reshape(-1, *shape)

    @cached_property
    def _box(self) -> tuple[np.ndarray, np.ndarray, list[int], np.dtype]:
        box: Any = self.action_box
        return np.array(box["low"]), np.array(box["high"]), box["shape"], np.dtype(box["dtype"])
