"""Compresses observations with a matrix product state, into the angles of the variational encoding.

Site n is the matrix I + w[n, :, :, 0] (1 - v) + w[n, :, :, 1] v for the observation's value v. The
output core sits in the middle, and both ends are closed with the first basis vector.
"""

import numpy as np

from metavqc.engine.elementary import arctan
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, Lanes, copy, load, splat, store


@inline
def product_of_sites(sites: np.ndarray, values: np.ndarray, count: int) -> Lanes:
    """The product of all sites at bond dimension 1, the paper's, where they are numbers."""
    even, odd = splat(1.0), splat(1.0)  # two chains, so that one need not wait for the other
    for site in range(0, count - 1, 2):
        even = even * _entry(sites, site, load(values, site))
        odd = odd * _entry(sites, site + 1, load(values, site + 1))
    return (
        even
        * odd
        * (_entry(sites, count - 1, load(values, count - 1)) if count & 1 else splat(1.0))
    )


@inline
def _entry(sites: np.ndarray, index: int, value: Lanes) -> Lanes:
    return sites[0, np.uint64(index)] + sites[1, np.uint64(index)] * value


@inline
def _contract(
    sites: np.ndarray, values: np.ndarray, ends: tuple[int, int, int], vector: np.ndarray
) -> None:
    """The first basis vector through the sites in range(*ends), left in vector[:bond]."""
    bond = len(vector) // 2
    across, along = (bond, 1) if ends[2] > 0 else (1, bond)
    for i in range(bond):
        store(vector, i, 0.0 if i else 1.0)
    for site in range(*ends):
        for j in range(bond):
            total = splat(0.0)
            for i in range(bond):
                index = site * bond * bond + i * across + j * along
                total = total + load(vector, i) * _entry(sites, index, load(values, site))
            store(vector, bond + j, total)
        for j in range(bond):
            store(vector, j, load(vector, bond + j))


@inline
def into_lanes(rows: np.ndarray, values: np.ndarray) -> None:
    """From rows[sample, site] to values[block, site, lane]."""
    for s in range(len(rows)):
        block, lane = np.uint64(s // WIDTH), np.uint64(s % WIDTH)
        for site in range(rows.shape[1]):
            values[block, site, lane] = rows[s, site]


@inline
def write_sites(w: np.ndarray, identity: np.ndarray, scale: float, sites: np.ndarray) -> None:
    """Each entry of the sites' matrices, as a constant and a slope in v."""
    for entry in range(len(identity)):
        at_zero, at_one = w[np.uint64(2 * entry)], w[np.uint64(2 * entry + 1)]
        sites[0, entry] = identity[entry] + scale * at_zero
        sites[1, entry] = scale * (at_one - at_zero)


@kernel
def angles(W: np.ndarray, rows: np.ndarray, bond: int, outputs: int, scale: float) -> np.ndarray:
    """[candidates, 2 outputs, samples]: arctan x, then arctan x², of each output x.

    `rows` is [1 or candidates, samples, values]. W starts with the sites, then the core.
    """
    _, samples, count = rows.shape
    out = np.empty((len(W), 2 * outputs, samples))
    blocks, pairs = -(-samples // WIDTH), bond * bond
    values, results = np.zeros((blocks, count, WIDTH)), np.empty((2 * outputs * blocks, WIDTH))
    left, right = np.empty((2 * bond, WIDTH)), np.empty((2 * bond, WIDTH))
    sites, identity = np.empty((2, count * pairs)), np.empty(count * pairs)
    for entry in range(len(identity)):
        identity[entry] = entry % pairs % (bond + 1) == 0
    for c in range(len(W)):
        if c < len(rows):
            into_lanes(rows[c], values)
        write_sites(W[c], identity, scale, sites)
        core = W[c, 2 * len(identity) :]
        for block in range(blocks):
            if bond == 1:
                product = product_of_sites(sites, values[block], count)
                for output in range(outputs):
                    store(results, output * blocks + block, core[output] * product)
                continue
            _contract(sites, values[block], (0, count // 2, 1), left)
            _contract(sites, values[block], (count - 1, count // 2 - 1, -1), right)
            for output in range(outputs):
                x = splat(0.0)
                for i in range(bond):
                    for j in range(bond):
                        x = x + core[output * pairs + i * bond + j] * load(left, i) * load(right, j)
                store(results, output * blocks + block, x)
        for row in range(outputs * blocks):
            x = load(results, row)
            store(results, row, arctan(x))
            store(results, outputs * blocks + row, arctan(x * x))
        for row in range(2 * outputs):
            copy(results, row * blocks * WIDTH, out, (c * 2 * outputs + row) * samples, samples)
    return out


def vjp(
    w: np.ndarray, rows: np.ndarray, bond: int, scale: float, cotangent: np.ndarray
) -> np.ndarray:
    """For one candidate: the gradient by its sites and core, given that by `angles` of each row."""
    count, middle = rows.shape[1], rows.shape[1] // 2
    sites, core = np.split(w, [2 * count * bond * bond])
    core, basis = core.reshape(-1, bond, bond), np.stack([1 - rows, rows], axis=2)
    sites = sites.reshape(count, bond, bond, 2)
    matrices = np.eye(bond) + scale * np.einsum("nijk,snk->nsij", sites, basis)
    # Both halves run from their end of the chain to the core.
    halves = matrices[:middle], matrices[middle:][::-1].swapaxes(2, 3)
    left, right = ([np.tile(np.eye(bond)[0], (len(rows), 1))] for _ in halves)
    for vectors, half in zip((left, right), halves, strict=True):
        for matrix in half:
            vectors.append(np.einsum("si,sij->sj", vectors[-1], matrix))
    x = np.einsum("si,oij,sj->so", left[-1], core, right[-1])
    first, second = np.split(cotangent, 2, axis=1)
    by_x = first / (1 + x**2) + second * 2 * x / (1 + x**4)
    middles = np.einsum("so,oij->sij", by_x, core)
    by_matrices = np.empty_like(matrices)
    views = by_matrices[:middle], by_matrices[middle:][::-1].swapaxes(2, 3)
    ends = np.einsum("sij,sj->si", middles, right[-1]), np.einsum("sij,si->sj", middles, left[-1])
    for vectors, half, view, back in zip((left, right), halves, views, ends, strict=True):
        for n in reversed(range(len(half))):
            view[n] = vectors[n][:, :, None] * back[:, None]
            back = np.einsum("sij,sj->si", half[n], back)
    by_sites = scale * np.einsum("nsij,snk->nijk", by_matrices, basis)
    by_core = np.einsum("so,si,sj->oij", by_x, left[-1], right[-1])
    return np.concatenate([by_sites, by_core], axis=None)
