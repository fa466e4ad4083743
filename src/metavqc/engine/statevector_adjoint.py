"""The adjoint method (Jones and Gacon 2020) on state vectors, with a sample in each lane.

The state ψ and λ = observables · ψ are taken back through the passes of `statevector`. One sweep
gives a qubit's torque, Im <λ|(X, Y, Z)|ψ>. That is the derivative by a turn about each axis, and
it turns back through the qubit's rotations as any vector does.

A pass leaves out its quaternion's real part, a common factor, which saves a quarter of its
arithmetic. The true states are `factor` times those stored.
"""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import (
    WIDTH,
    Lanes,
    absolute,
    add,
    aligned_rows,
    bits,
    count_bits,
    load,
    splat,
    store,
    turn,
    where,
)
from metavqc.engine.product import bind_products
from metavqc.engine.slopes import as_columns, collect, credit, first_row, to_rows
from metavqc.engine.statevector import (
    Four,
    masks,
    measure,
    pair_at,
    quaternion,
    rotate,
    share_transform,
    turn_pair,
    turn_qubit,
    walsh_hadamard,
)

_NEGLIGIBLE = 1e-17  # stands in for a real part of zero
_SMALL_FACTOR = 1e-50  # is multiplied in, long before the states could overflow


@inline
def _observe(
    state: np.ndarray,
    size: int,
    frame: np.ndarray,
    terms: np.ndarray,
    cotangent: np.ndarray,
    block: int,
    out: np.ndarray,
) -> None:
    """Leaves in `out` the sum of the terms, each times its output's cotangent, times the state."""
    together = share_transform(terms)
    for row in range(size if together else 2 * size):
        store(out, row, 0.0)
    for t in range(len(terms)):
        term = terms[t]
        flip, read = masks(frame, term)
        ys = count_bits(term["x"] & term["z"])  # each Y is i X Z
        odd, row = ys & 1, first_row(cotangent, term["output"]) + block
        factor = term["coefficient"] * (1 - (ys & 2)) * load(cotangent, row)
        if together:
            add(out, read, factor)
            continue
        turned = (1.0 - 2.0 * odd) * factor
        for i in range(size if flip >= 0 else 0):
            sign = 1.0 - 2.0 * (count_bits(i & read) & 1)
            add(out, 2 * (i ^ flip) + odd, sign * factor * load(state, 2 * i))
            add(out, 2 * (i ^ flip) + 1 - odd, sign * turned * load(state, 2 * i + 1))
    if together:
        walsh_hadamard(out, size)
        for i in range(size - 1, -1, -1):
            diagonal = load(out, i)
            store(out, 2 * i, diagonal * load(state, 2 * i))
            store(out, 2 * i + 1, diagonal * load(state, 2 * i + 1))


@inline
def _fuse(
    step: np.void,
    gates: np.ndarray,
    order: np.ndarray,
    w: np.ndarray,
    X: np.ndarray,
    block: int,
    halves: np.ndarray,
    turns: np.ndarray,
    p: int,
) -> None:
    """Leaves pass p's quaternion (a, b, c, d) in `turns` as (a, b/a, c/a, d/a)."""
    for part in range(4):
        store(turns, 4 * p + part, 0.0 if part else 1.0)
    for at in range(step["first"], step["last"]):
        gate = gates[order[at]]
        symbol = gate["symbol"]
        if symbol >= len(w) or not block:
            value = splat(w[symbol] if 0 <= symbol < len(w) else 0.0)
            if symbol >= len(w):
                value = load(X, first_row(X, symbol - len(w)) + block)
            cos, sin = cos_sin(0.5 * (gate["offset"] + gate["scale"] * value))
            store(halves, 2 * at, cos)
            store(halves, 2 * at + 1, sin)
        rotate(turns, p, gate["kind"], load(halves, 2 * at), load(halves, 2 * at + 1))
    a = load(turns, 4 * p)
    a = where(absolute(a) > _NEGLIGIBLE, a, _NEGLIGIBLE)
    store(turns, 4 * p, a)
    for row in range(4 * p + 1, 4 * p + 4):
        store(turns, row, load(turns, row) * (1.0 / a))


@inline
def _multiply(source: np.ndarray, factor: Lanes, size: int, target: np.ndarray) -> None:
    for row in range(2 * size):
        store(target, row, factor * load(source, row))


@inline
def _is_small(factor: Lanes) -> bool:
    return bits(absolute(factor) > _SMALL_FACTOR) != 2**WIDTH - 1


@inline
def _undo(
    state: np.ndarray, back: np.ndarray, step: np.void, inverse: Four, pairs: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Takes ψ and λ back through a pass. Returns the torque at its end."""
    flip, read = step["flip"], step["read"]
    x, y, z = splat(0.0), splat(0.0), splat(0.0)
    for pair in range(pairs):
        i, j = pair_at(pair, flip, read)
        re0, im0, re1, im1 = turn_pair(state, i, j, inverse)
        bra_re0, bra_im0, bra_re1, bra_im1 = turn_pair(back, i, j, inverse)
        x = x + bra_re0 * im1 - bra_im0 * re1 + bra_re1 * im0 - bra_im1 * re0
        y = y - bra_re0 * re1 - bra_im0 * im1 + bra_re1 * re0 + bra_im1 * im0
        z = z + bra_re0 * im0 - bra_im0 * re0
    return x, y, 2.0 * z  # the other half of z is equal, since <λ|ψ> is real


@kernel
def differentiate(
    gates: np.ndarray,
    terms: np.ndarray,
    products: np.ndarray,
    passes: np.ndarray,
    order: np.ndarray,
    frame: np.ndarray,
    size: int,
    basis: np.ndarray,
    w: np.ndarray,
    samples: np.ndarray,
    cotangents: np.ndarray,
    values: np.ndarray,
    by_w: np.ndarray,
    by_samples: np.ndarray,
) -> None:
    """Fills `values` and the derivatives. A sample ends with its amplitudes on `basis`, if any."""
    X, cotangent = as_columns(samples), as_columns(cotangents)
    by_x, out = np.zeros(X.shape), np.empty(cotangent.shape)
    weights, inputs, blocks = len(w), len(X) - len(basis), X.shape[1] // WIDTH
    bound = np.empty(len(gates), gates.dtype)
    bind_products(gates, products, weights + inputs, w, bound)
    state, back = aligned_rows(2 * size), aligned_rows(2 * size)
    halves, turns = aligned_rows(2 * len(order)), aligned_rows(4 * len(passes))
    torques, sums = np.zeros((3 * len(passes), WIDTH)), np.zeros((len(gates), WIDTH))
    totals = np.empty((len(out), WIDTH))
    for block in range(blocks):
        for row in range(2 * size if len(basis) else 2):
            store(state, row, 0.0 if row or len(basis) else 1.0)
        for i in range(len(basis)):
            store(state, 2 * basis[i], load(X, first_row(X, inputs + i) + block))
        factor = splat(1.0)
        for p in range(len(passes)):
            step = passes[p]
            if step["varies"] or not block:  # a pass with no input is the same in each block
                _fuse(step, bound, order, w, X, block, halves, turns, p)
            if _is_small(factor):
                _multiply(state, factor, step["size"], state)
                factor = splat(1.0)
            a, b, c, d = quaternion(turns, p)
            turn_qubit(state, step["size"], step["flip"], step["read"], (splat(1.0), b, c, d))
            factor = factor * a

        _multiply(state, factor, size, state)
        factor = splat(1.0)
        _multiply(state, factor, size, back)  # measuring may overwrite what it is given
        measure(back, size, frame, terms, totals)
        for output in range(len(out)):
            store(out, first_row(out, output) + block, load(totals, output))
        _observe(state, size, frame, terms, cotangent, block, back)

        for p in range(len(passes) - 1, -1, -1):
            step = passes[p]
            pairs = step["size"] if step["flip"] == step["size"] else step["size"] // 2
            if _is_small(factor):
                _multiply(state, factor, 2 * pairs, state)
                _multiply(back, factor, 2 * pairs, back)
                factor = splat(1.0)
            a, b, c, d = quaternion(turns, p)
            torque = _undo(state, back, step, (splat(1.0), 0.0 - b, 0.0 - c, 0.0 - d), pairs)
            for axis in range(3):
                add(torques, 3 * p + axis, factor * factor * torque[axis])
            factor = factor * a
            if not step["varies"] and block < blocks - 1:  # its torques add up over the blocks
                continue
            for at in range(step["last"] - 1, step["first"] - 1, -1):
                g = order[at]
                axis = bound[g]["kind"]
                add(sums, g, credit(bound[g], load(torques, 3 * p + axis), weights, block, X, by_x))
                cos, sin = load(halves, 2 * at), load(halves, 2 * at + 1)
                first, second = 3 * p + (axis + 2) % 3, 3 * p + (axis + 1) % 3
                turn(torques, first, second, cos * cos - sin * sin, 2.0 * cos * sin)
            for axis in range(3):
                store(torques, 3 * p + axis, 0.0)
        for i in range(len(basis)):
            store(by_x, first_row(X, inputs + i) + block, 2.0 * factor * load(back, 2 * basis[i]))
    collect(gates, products, weights + inputs, sums, by_w)
    to_rows(out, values)
    to_rows(by_x, by_samples)
