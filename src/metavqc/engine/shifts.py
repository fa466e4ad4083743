"""Exact gradients by the parameter-shift rule (Schuld et al. 2019), gate by gate."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from metavqc.engine.program import Program

_AT_ONCE = 256  # gates whose shifted copies share a call


class ShiftRule:
    def __init__(self, program: "Program") -> None:
        gates = program.pruned().gates
        trainable = (gates["symbol"] >= 0) & (gates["symbol"] < program.weights)
        self.tied, count = gates[trainable], int(trainable.sum())
        # Gates may share a weight, so each gets its angle as a weight of its own.
        gates["symbol"][gates["symbol"] >= program.weights] += count - program.weights
        for name, value in (("symbol", np.arange(count)), ("scale", 1.0), ("offset", 0.0)):
            gates[name][trainable] = value
        self.untied = replace(program, gates=gates, weights=count)

    def __call__(self, w: np.ndarray, X: ArrayLike, backend: str) -> tuple[np.ndarray, np.ndarray]:
        angles = self.tied["offset"] + self.tied["scale"] * w[self.tied["symbol"]]
        for first in range(0, max(1, len(angles)), _AT_ONCE):
            gates = self.tied[first : first + _AT_ONCE]
            shifted, rows = np.tile(angles, (2 * len(gates) + 1, 1)), np.arange(len(gates))
            shifted[2 * rows + 1, first + rows] += np.pi / 2
            shifted[2 * rows + 2, first + rows] -= np.pi / 2
            values = self.untied(shifted, X, backend)
            if not first:
                jacobian = np.zeros((len(w), *values.shape[1:]))
            slopes = (values[1::2] - values[2::2]) * (gates["scale"] / 2)[:, None, None]
            np.add.at(jacobian, gates["symbol"], slopes)
        return values[0], jacobian
