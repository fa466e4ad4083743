"""Evaluates propagated observables: Pauli sums over the Bloch vectors of a product state."""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, aligned_rows, copy, load, splat, store, turn
from metavqc.engine.propagation import (
    ADD,
    ANGLE,
    BLOCH,
    EMIT,
    MIXES,
    MULTIPLY,
    ONES,
    RESET,
    STEPS,
    STRINGS,
    SUBTRACT,
    TOTAL,
    TURN,
    UPLOAD,
    UPLOAD_SUM,
)

TILE = 8  # rows of lanes that one step handles; the work space then stays in the first cache
SPAN = TILE * WIDTH
_NEXT_AXIS = (1, 2, 0, 1)
Uploads = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # columns, cosines, sines, tags


@inline
def bind_products(
    gates: np.ndarray, products: np.ndarray, first: int, w: np.ndarray, bound: np.ndarray
) -> None:
    """Copies `gates` to `bound`, where a product, from symbol `first` up, is a scaled input."""
    for g in range(len(gates)):
        bound[g] = gates[g]
        product = gates[g]["symbol"] - first
        if product >= 0:
            bound[g]["scale"] *= w[products[product, 0]]
            bound[g]["symbol"] = products[product, 1]


@inline
def propagate(
    gates: np.ndarray,
    terms: np.ndarray,
    mixes: np.ndarray,
    weights: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    coefficients: np.ndarray,
) -> None:
    """One candidate's cosines and sines by gate, and the coefficients of its strings."""
    for g in range(len(gates)):
        symbol = gates[g]["symbol"]
        value = weights[symbol] if 0 <= symbol < len(weights) else 0.0
        cosines[g] = gates[g]["offset"] + gates[g]["scale"] * value
    for row in range(len(cosines) // WIDTH):
        cos, sin = cos_sin(load(cosines, row))
        store(cosines, row, cos)
        store(sines, row, sin)
    for slot in range(len(coefficients)):
        coefficients[slot] = terms[slot]["coefficient"] if slot < len(terms) else 0.0
    for row in range(len(mixes)):
        by, a, b = np.uint32(mixes[row, 0]), np.uint32(mixes[row, 1]), np.uint32(mixes[row, 2])
        first, second = coefficients[a], coefficients[b]
        coefficients[a] = cosines[by] * first + sines[by] * second
        coefficients[b] = cosines[by] * second - sines[by] * first


@inline
def keep_cos_sin(uploads: Uploads, tile: int, blocks: int, scale: float, offset: float) -> None:
    """Renews a tile's cosines and sines, unless its tag says that they are for this angle."""
    columns, kept_cos, kept_sin, tags = uploads
    if tags[tile, 0] != scale or tags[tile, 1] != offset:
        tags[tile, 0], tags[tile, 1] = scale, offset
        for b in range(tile * TILE, tile * TILE + blocks):
            cos, sin = cos_sin(offset + scale * load(columns, b))
            store(kept_cos, b, cos)
            store(kept_sin, b, sin)


@inline
def fetch(X: np.ndarray, first: int, count: int, uploads: Uploads, at: int) -> None:
    """Copies `count` samples of each input to the tiles from `at` up."""
    for i in range(len(X)):
        store(uploads[0], (at + i) * TILE + (count - 1) // WIDTH, 0.0)
        copy(X, i * X.shape[1] + first, uploads[0], (at + i) * SPAN, count)
        uploads[3][at + i, 0] = np.nan


@inline
def plane(gate: np.void) -> tuple[int, int]:
    """The first rows of the two Bloch components that a rotation turns."""
    x = BLOCH + 3 * gate["target"]
    return (x + _NEXT_AXIS[gate["kind"]]) * TILE, (x + _NEXT_AXIS[gate["kind"] + 1]) * TILE


@inline
def run_steps(
    steps: np.ndarray,
    gates: np.ndarray,
    propagated: tuple[np.ndarray, np.ndarray, np.ndarray],
    uploads: Uploads,
    shift: int,
    work: np.ndarray,
    out: np.ndarray,
    first: int,
    count: int,
) -> None:
    """One candidate on one tile of samples. Symbol s has tile s + shift of `uploads`."""
    cosines, sines, coefficients = propagated
    columns, kept_cos, kept_sin, _ = uploads
    blocks = -(-count // WIDTH)
    for row in range(len(steps)):
        operation, i = steps[row, 0], np.uint32(steps[row, 1])
        left, right = steps[row, 2] * TILE, steps[row, 3] * TILE
        if operation <= SUBTRACT:
            factor = coefficients[i] if operation == ADD else -coefficients[i]
            for b in range(blocks):
                term = factor * load(work, left + b) * load(work, right + b)
                store(work, TOTAL * TILE + b, load(work, TOTAL * TILE + b) + term)
        elif operation == MULTIPLY:
            for b in range(blocks):
                store(work, i * TILE + b, load(work, left + b) * load(work, right + b))
        elif operation == RESET:
            for b in range((BLOCH + 3 * i) * TILE, (BLOCH + 3 * i) * TILE + blocks):
                store(work, b, 0.0)
                store(work, b + TILE, 0.0)
                store(work, b + 2 * TILE, 1.0)
        elif operation == EMIT:
            copy(work, TOTAL * SPAN, out, i * out.shape[1] + first, count)
            for b in range(blocks):
                store(work, TOTAL * TILE + b, 0.0)
        else:
            gate = gates[i]
            left, right = plane(gate)
            tile, scale, offset = gate["symbol"] + shift, gate["scale"], gate["offset"]
            at = tile * TILE
            if operation == TURN:
                cos, sin = splat(cosines[i]), splat(sines[i])
                for b in range(blocks):
                    turn(work, left + b, right + b, cos, sin)
            elif operation == UPLOAD:
                keep_cos_sin(uploads, tile, blocks, scale, offset)
                for b in range(blocks):
                    turn(work, left + b, right + b, load(kept_cos, at + b), load(kept_sin, at + b))
            else:
                for b in range(blocks):
                    angle = load(work, ANGLE * TILE + b) + offset + scale * load(columns, at + b)
                    store(work, ANGLE * TILE + b, angle)
                for b in range(blocks if operation == UPLOAD_SUM else 0):
                    cos, sin = cos_sin(load(work, ANGLE * TILE + b))
                    store(work, ANGLE * TILE + b, 0.0)
                    turn(work, left + b, right + b, cos, sin)


@inline
def _run_samples(
    steps: np.ndarray,
    gates: np.ndarray,
    propagated: tuple[np.ndarray, np.ndarray, np.ndarray],
    uploads: Uploads,
    weights: int,
    shared: bool,
    fetched: bool,
    X: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    inputs, samples = X.shape
    for first in range(0, samples, SPAN):
        count = min(SPAN, samples - first)
        at = first // SPAN * inputs if shared else 0
        if not fetched:
            fetch(X, first, count, uploads, at)
        run_steps(steps, gates, propagated, uploads, at - weights, work, out, first, count)


@kernel
def evaluate(
    start: int,
    stop: int,
    gates: np.ndarray,
    terms: np.ndarray,
    qubits: int,
    mixes: np.ndarray,
    steps: np.ndarray,
    ends: np.ndarray,
    products: np.ndarray,
    W: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills out[start:stop], skipping the candidates whose structure has no plan."""
    weights, (_, inputs, samples) = W.shape[1], X.shape
    padded = -(-gates.shape[1] // WIDTH) * WIDTH
    cosines, sines = np.zeros(padded), np.zeros(padded)
    most = 0
    for s in range(len(ends)):
        most = max(most, ends[s, STRINGS])
    coefficients = np.empty(most)
    work = aligned_rows((BLOCH + 4 * qubits) * TILE)
    for row in range(BLOCH * TILE):
        store(work, row, 1.0 if row // TILE == ONES else 0.0)
    # Candidates that share their samples share the inputs' columns, cosines and sines. A tile's
    # tag is the scale and offset for which its cosines and sines were computed.
    shared = len(X) == 1 and stop - start > 1
    tiles = inputs * (-(-samples // SPAN) if shared else 1)
    columns, tags = aligned_rows(tiles * TILE), np.empty((tiles, 2))
    uploads = (columns, aligned_rows(tiles * TILE), aligned_rows(tiles * TILE), tags)
    bound, fetched = np.empty(gates.shape[1], gates.dtype), False

    for c in range(start, stop):
        s = c if len(gates) > 1 else 0
        own_steps = steps[ends[s, STEPS] : ends[s + 1, STEPS]]
        if not len(own_steps):
            continue
        own_mixes, own_gates = mixes[ends[s, MIXES] : ends[s + 1, MIXES]], gates[s]
        if len(products):
            bind_products(own_gates, products, weights + inputs, W[c], bound)
            own_gates = bound
        propagated = (cosines, sines, coefficients[: ends[s + 1, STRINGS]])
        propagate(own_gates, terms, own_mixes, W[c], *propagated)
        _run_samples(
            own_steps,
            own_gates,
            propagated,
            uploads,
            weights,
            shared,
            fetched,
            X[c if len(X) > 1 else 0],
            work,
            out[c],
        )
        fetched = shared
