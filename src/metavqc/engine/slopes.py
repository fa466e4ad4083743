"""What both adjoint kernels do with the derivative by a gate's angle.

They take one candidate's gates with their products bound, and arrays [input or output, sample]
whose samples are padded to whole rows of lanes. A block is one such row of samples.
"""

import numpy as np

from metavqc.engine.jit import inline
from metavqc.engine.lanes import WIDTH, Lanes, add, load, total


@inline
def first_row(columns: np.ndarray, column: int) -> int:
    return column * (columns.shape[1] // WIDTH)


@inline
def credit(
    gate: np.void, slope: Lanes, weights: int, block: int, X: np.ndarray, by_x: np.ndarray
) -> Lanes:
    """Passes the slope on to the gate's input, if it has one. Returns what its weight gets."""
    if gate["symbol"] < weights:
        return slope
    row = first_row(X, gate["symbol"] - weights) + block
    add(by_x, row, gate["scale"] * slope)
    return slope * load(X, row)


@inline
def collect(
    gates: np.ndarray, products: np.ndarray, first: int, sums: np.ndarray, by_w: np.ndarray
) -> None:
    """Adds each gate's sum of credits to its weight. Here the products are not bound."""
    for g in range(len(gates)):
        symbol = gates[g]["symbol"]
        weight = products[symbol - first, 0] if symbol >= first else symbol
        if 0 <= weight < len(by_w):
            by_w[weight] += gates[g]["scale"] * total(load(sums, g))
