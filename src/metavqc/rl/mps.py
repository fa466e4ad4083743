"""Compresses observations with a matrix product state, into the angles of the variational encoding.

Site n is the matrix I + w[n, :, :, 0] (1 - v) + w[n, :, :, 1] v for the observation's value v. The
output core sits in the middle, and both ends are closed with the first basis vector.
"""

import numpy as np

from metavqc.engine.elementary import arctan
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, Lanes, load, splat, store


@inline
def _entry(sites: np.ndarray, index: int, value: Lanes) -> Lanes:
    at = np.uint64(2 * index)
    return sites[at] + sites[at + np.uint64(1)] * value


@inline
def _contract(
    sites: np.ndarray, values: np.ndarray, ends: tuple[int, int, int], vector: np.ndarray
) -> None:
    """The first basis vector through the sites in range(*ends), left in vector[:bond]."""
    bond = len(vector) // 2
    if bond == 1:  # the paper's case: a product of numbers, which stays in a register
        product = splat(1.0)
        for site in range(*ends):
            product = product * _entry(sites, site, load(values, site))
        store(vector, 0, product)
        return
    across, along = (bond, 1) if ends[2] > 0 else (1, bond)
    for i in range(bond):
        store(vector, i, 0.0 if i else 1.0)
    for site in range(*ends):
        for j in range(bond):
            total = splat(0.0)
            for i in range(bond):
                entry = _entry(
                    sites, site * bond * bond + i * across + j * along, load(values, site)
                )
                total = total + load(vector, i) * entry
            store(vector, bond + j, total)
        for j in range(bond):
            store(vector, j, load(vector, bond + j))


@kernel
def angles(W: np.ndarray, rows: np.ndarray, bond: int, outputs: int, scale: float) -> np.ndarray:
    """[candidates, samples, 2 outputs]: arctan x, then arctan x², of each output x.

    `rows` is [1 or candidates, samples, values]. W starts with the sites, then the core.
    """
    _, samples, count = rows.shape
    out = np.empty((len(W), samples, 2 * outputs))
    blocks, entries = -(-samples // WIDTH), count * bond * bond
    values, sites = np.zeros((blocks, count, WIDTH)), np.empty(2 * entries)
    left, right = np.empty((2 * bond, WIDTH)), np.empty((2 * bond, WIDTH))
    results = np.empty((2 * outputs, WIDTH))
    for c in range(len(W)):
        for s in range(samples if c < len(rows) else 0):
            for site in range(count):
                values[s // WIDTH, site, s % WIDTH] = rows[c, s, site]
        for entry in range(entries):  # as a constant and a slope in v
            sites[2 * entry] = scale * W[c, 2 * entry]
            sites[2 * entry + 1] = scale * (W[c, 2 * entry + 1] - W[c, 2 * entry])
        for site in range(count):
            for i in range(bond):
                sites[np.uint64(2 * ((site * bond + i) * bond + i))] += 1.0
        for block in range(blocks):
            _contract(sites, values[block], (0, count // 2, 1), left)
            _contract(sites, values[block], (count - 1, count // 2 - 1, -1), right)
            for output in range(outputs):
                x = splat(0.0)
                for i in range(bond):
                    for j in range(bond):
                        core = W[c, 2 * entries + (output * bond + i) * bond + j]
                        x = x + core * load(left, i) * load(right, j)
                store(results, output, x)
                store(results, outputs + output, x * x)
            for row in range(2 * outputs):
                store(results, row, arctan(load(results, row)))
            for lane in range(min(WIDTH, samples - block * WIDTH)):
                for row in range(2 * outputs):
                    out[c, np.uint64(block * WIDTH + lane), row] = results[row, lane]
    return out
