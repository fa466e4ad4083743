"""One state vector at a time, with eight of its amplitudes in the lanes.

Such a state is an eighth the size of `statevector`'s, and wastes no lane on a lone sample. Row 2r
holds the real parts of amplitudes 8r to 8r + 7, and row 2r + 1 their imaginary parts.
"""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import (
    WIDTH,
    Lanes,
    aligned_rows,
    count_bits,
    exchange,
    load,
    splat,
    store,
    total,
)
from metavqc.engine.product import bind_products
from metavqc.engine.statevector import Four, masks, quaternion, rotate

# Each lane's sign, by the low bits of a mask.
_SIGNS = (-1.0) ** np.bitwise_count(np.arange(WIDTH)[:, None] & np.arange(WIDTH))


@inline
def _sign(row: int, read: int) -> float:
    return 1.0 - 2.0 * (count_bits(row * WIDTH & read) & 1)


@inline
def _partner(state: np.ndarray, row: int, flip: int) -> tuple[Lanes, Lanes]:
    """The amplitudes whose indices differ from this row's by `flip`."""
    other = 2 * (row ^ flip // WIDTH)
    return exchange(load(state, other), flip), exchange(load(state, other + 1), flip)


@inline
def _turn_row(
    state: np.ndarray, row: int, partner: tuple[Lanes, Lanes], sign: float, by: Four
) -> None:
    """As `statevector.turn_pair`, where c and d change sign for the amplitudes whose qubit is 1."""
    a, b, c, d = by[0], by[1], sign * by[2], sign * by[3]
    re, im = load(state, 2 * row), load(state, 2 * row + 1)
    store(state, 2 * row, a * re + d * im - c * partner[0] + b * partner[1])
    store(state, 2 * row + 1, a * im - d * re - c * partner[1] - b * partner[0])


@inline
def _turn_qubit(state: np.ndarray, rows: int, flip: int, read: int, by: Four) -> None:
    signs, across = load(_SIGNS, read % WIDTH), flip // WIDTH
    by = by[0], by[1], signs * by[2], signs * by[3]
    if not across:
        for row in range(rows):
            _turn_row(state, row, _partner(state, row, flip), _sign(row, read), by)
        return
    for pair in range(rows // 2):
        i = pair + (pair & -(across & -across))
        first, second = _partner(state, i, flip), _partner(state, i ^ across, flip)
        _turn_row(state, i, first, _sign(i, read), by)
        _turn_row(state, i ^ across, second, _sign(i ^ across, read), by)


@inline
def _expectation(state: np.ndarray, rows: int, frame: np.ndarray, term: np.void) -> float:
    flip, read = masks(frame, term)
    ys, sums = count_bits(term["x"] & term["z"]), splat(0.0)  # each Y is i X Z
    for row in range(rows if flip >= 0 else 0):
        re, im = load(state, 2 * row), load(state, 2 * row + 1)
        bra_re, bra_im = _partner(state, row, flip)
        part = bra_im * re - bra_re * im if ys & 1 else bra_re * re + bra_im * im
        sums = sums + _sign(row, read) * part
    return term["coefficient"] * (1 - (ys & 2)) * total(sums * load(_SIGNS, read % WIDTH))


@kernel
def evaluate(
    gates: np.ndarray,
    terms: np.ndarray,
    products: np.ndarray,
    passes: np.ndarray,
    order: np.ndarray,
    frame: np.ndarray,
    size: int,
    basis: np.ndarray,
    W: np.ndarray,
    X: np.ndarray,
    amplitudes: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """As `statevector.evaluate`, for one structure and its `passes`."""
    weights, (_, inputs, samples) = W.shape[1], X.shape
    state, turns = aligned_rows(2 * max(1, size // WIDTH)), np.empty((4, WIDTH))
    bound = np.empty(len(gates), gates.dtype)
    for pair in range(start, stop):
        c, s = divmod(pair, samples)
        source = c if len(X) > 1 else 0
        bind_products(gates, products, weights + inputs, W[c], bound)
        for row in range(len(state)):
            store(state, row, 0.0)
        state[0, 0] = 0.0 if len(basis) else 1.0
        for i in range(len(basis)):
            state[basis[i] // WIDTH * 2, basis[i] % WIDTH] = amplitudes[source, s, i]
        for p in range(len(passes)):
            step = passes[p]
            for part in range(4):
                store(turns, part, 0.0 if part else 1.0)
            for at in range(step["first"], step["last"]):
                gate = bound[order[at]]
                symbol = gate["symbol"]
                value = W[c, symbol] if 0 <= symbol < weights else 0.0
                if symbol >= weights:
                    value = X[source, symbol - weights, s]
                cos, sin = cos_sin(splat(0.5 * (gate["offset"] + gate["scale"] * value)))
                rotate(turns, 0, gate["kind"], cos, sin)
            rows = max(1, (step["size"] << (step["flip"] == step["size"])) // WIDTH)
            _turn_qubit(state, rows, step["flip"], step["read"], quaternion(turns, 0))
        for output in range(out.shape[1]):
            out[c, output, s] = 0.0
        for t in range(len(terms)):
            out[c, terms[t]["output"], s] += _expectation(state, len(state) // 2, frame, terms[t])
