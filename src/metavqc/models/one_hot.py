"""b + w·x for features x that are 0 or 1, as a sum of the few rows of weights that count."""

from typing import NamedTuple, Self

import numpy as np

from metavqc.engine.jit import kernel
from metavqc.engine.lanes import WIDTH, aligned_rows, load, splat, store


class Active(NamedTuple):
    """The features that are 1 in sample i are features[ends[i] : ends[i + 1]]."""

    features: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, flags: np.ndarray) -> Self:
        """From flags[..., feature]."""
        width = flags.shape[-1]
        places = np.flatnonzero(flags)
        return cls(places % width, np.searchsorted(places, np.arange(0, flags.size + 1, width)))


@kernel
def affine(
    W: np.ndarray, features: np.ndarray, ends: np.ndarray, width: int, scale: float, out: np.ndarray
) -> None:
    """Fills out[candidate, output, sample]. W starts with a row of biases, then `width` more rows.

    Candidates share their samples, or have them one after another.
    """
    candidates, outputs, samples = out.shape
    stride = 0 if len(ends) - 1 == samples else samples
    if samples < WIDTH:  # too few to make up for copying the weights into lanes
        for c, output, s in np.ndindex(out.shape):
            total = 0.0
            for i in range(ends[c * stride + s], ends[c * stride + s + 1]):
                total += W[c, (features[i] + 1) * outputs + output]
            out[c, output, s] = scale * total + W[c, output]
        return
    rows, sums = aligned_rows(width + 1), np.empty((samples, WIDTH))
    rows[:] = 0.0
    for c in range(candidates):
        for first in range(0, outputs, WIDTH):
            count = min(WIDTH, outputs - first)
            for row in range(width + 1):
                for lane in range(count):
                    rows[row, lane] = W[c, np.uint64(row * outputs + first + lane)]
            for s in range(samples):
                lanes = splat(0.0)
                for i in range(ends[c * stride + s], ends[c * stride + s + 1]):
                    lanes = lanes + load(rows, features[np.uint64(i)] + 1)
                store(sums, s, scale * lanes)
            for lane in range(count):
                for s in range(samples):
                    out[c, np.uint64(first + lane), s] = sums[s, lane] + rows[0, lane]
