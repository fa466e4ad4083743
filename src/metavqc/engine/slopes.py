"""What both adjoint kernels do with the derivative by a gate's angle.

They work on one candidate's gates with their products bound, and on columns: arrays [input or
output, sample] whose samples are padded to whole rows of lanes. A block is one such row.
"""

import numpy as np

from metavqc.engine.jit import inline, routine
from metavqc.engine.lanes import WIDTH, Lanes, add, load, total


@routine
def as_columns(rows: np.ndarray) -> np.ndarray:
    """The padding is zero, and a cotangent of zero keeps it out of every sum."""
    columns = np.zeros((rows.shape[1], -(-len(rows) // WIDTH) * WIDTH))
    for sample in range(len(rows)):
        for column in range(len(columns)):
            columns[column, sample] = rows[sample, column]
    return columns


@inline
def to_rows(columns: np.ndarray, rows: np.ndarray) -> None:
    for sample in range(len(rows)):
        for column in range(len(columns)):
            rows[sample, column] = columns[column, sample]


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
