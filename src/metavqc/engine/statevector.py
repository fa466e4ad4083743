"""State vectors, with a (candidate, sample) pair in each lane.

Three things keep the passes over the state few:

- the rotations between two CNOTs on a qubit are multiplied into one quaternion first;
- a CNOT moves no amplitude: it changes the masks that say how to read and flip each qubit;
- a qubit joins the state only at its first CNOT.

Row 2i of a state holds amplitude i's real part, and row 2i + 1 its imaginary part.
"""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.gates import CNOT
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, Lanes, aligned_rows, count_bits, load, splat, store, turn

Four = tuple[Lanes, Lanes, Lanes, Lanes]
FLIP, READ, TURNED = range(3)  # columns of a frame, which has a row per qubit


@inline
def quaternion(turns: np.ndarray, at: int) -> Four:
    row = 4 * at
    return load(turns, row), load(turns, row + 1), load(turns, row + 2), load(turns, row + 3)


@inline
def pair_at(pair: int, flip: int, read: int) -> tuple[int, int]:
    """The indices of two amplitudes that differ in one qubit, which is 0 in the first."""
    i = pair + (pair & -(flip & -flip))  # has a zero at the lowest flipped bit
    i ^= flip & -(count_bits(i & read) & 1)
    return i, i ^ flip


@inline
def turn_pair(state: np.ndarray, i: int, j: int, by: Four) -> Four:
    """Applies a - i(bX + cY + dZ) to amplitudes i and j. Returns their parts as they were."""
    a, b, c, d = by
    re0, im0 = load(state, 2 * i), load(state, 2 * i + 1)
    re1, im1 = load(state, 2 * j), load(state, 2 * j + 1)
    store(state, 2 * i, a * re0 + d * im0 - c * re1 + b * im1)
    store(state, 2 * i + 1, a * im0 - d * re0 - c * im1 - b * re1)
    store(state, 2 * j, c * re0 + b * im0 + a * re1 - d * im1)
    store(state, 2 * j + 1, c * im0 - b * re0 + a * im1 + d * re1)
    return re0, im0, re1, im1


@inline
def turn_qubit(state: np.ndarray, size: int, flip: int, read: int, by: Four) -> None:
    """One pass over the state. A qubit whose `flip` is `size` is new, and doubles it."""
    if flip < size:
        for pair in range(size // 2):
            i, j = pair_at(pair, flip, read)
            turn_pair(state, i, j, by)
        return
    a, b, c, d = by
    for i in range(size):
        re, im = load(state, 2 * i), load(state, 2 * i + 1)
        store(state, 2 * i, a * re + d * im)
        store(state, 2 * i + 1, a * im - d * re)
        store(state, 2 * (size + i), c * re + b * im)
        store(state, 2 * (size + i) + 1, c * im - b * re)


@inline
def _apply(state: np.ndarray, size: int, frame: np.ndarray, turns: np.ndarray, qubit: int) -> int:
    """Applies a qubit's pending quaternion. Returns the size, which doubles for a new qubit."""
    new = not frame[qubit, FLIP]
    if new:
        frame[qubit, FLIP] = frame[qubit, READ] = size
    if new or frame[qubit, TURNED]:
        turn_qubit(state, size, frame[qubit, FLIP], frame[qubit, READ], quaternion(turns, qubit))
    _clear(frame, turns, qubit)
    return size << new


@inline
def _clear(frame: np.ndarray, turns: np.ndarray, qubit: int) -> None:
    frame[qubit, TURNED] = 0
    for part in range(4):
        store(turns, 4 * qubit + part, 0.0 if part else 1.0)


@inline
def rotate(turns: np.ndarray, qubit: int, axis: int, cos: Lanes, sin: Lanes) -> None:
    real = 4 * qubit
    turn(turns, real, real + 1 + axis, cos, sin)
    turn(turns, real + 1 + (axis + 1) % 3, real + 1 + (axis + 2) % 3, cos, sin)


@inline
def _evolve(
    state: np.ndarray,
    size: int,
    gates: np.ndarray,
    live: np.ndarray,
    values: np.ndarray,
    halves: np.ndarray,
    changed: int,
    frame: np.ndarray,
    turns: np.ndarray,
) -> int:
    """Runs the live gates on a state in which `size` amplitudes are set. Returns the new size.

    `values` has a row per symbol. `halves` keeps each gate's cosine and sine between calls, and
    is renewed for the symbols from `changed` up.
    """
    for g in range(len(gates)):
        gate = gates[g]
        if live[g] and gate["kind"] != CNOT and gate["symbol"] >= changed:
            value = load(values, gate["symbol"]) if gate["symbol"] >= 0 else splat(0.0)
            cos, sin = cos_sin(0.5 * (gate["offset"] + gate["scale"] * value))
            store(halves, 2 * g, cos)
            store(halves, 2 * g + 1, sin)
    for qubit in range(len(frame)):
        frame[qubit, FLIP] = frame[qubit, READ] = 1 << qubit if size > 1 else 0
        _clear(frame, turns, qubit)
    for g in range(len(gates)):
        if not live[g]:
            continue
        kind, target, control = gates[g]["kind"], gates[g]["target"], gates[g]["control"]
        if kind == CNOT:
            for qubit in (control, target):
                size = _apply(state, size, frame, turns, qubit)
            frame[control, FLIP] ^= frame[target, FLIP]
            frame[target, READ] ^= frame[control, READ]
        else:
            rotate(turns, target, kind, load(halves, 2 * g), load(halves, 2 * g + 1))
            frame[target, TURNED] = 1
    for qubit in range(len(frame)):
        if frame[qubit, TURNED]:
            size = _apply(state, size, frame, turns, qubit)
    return size


@inline
def masks(frame: np.ndarray, term: np.void) -> tuple[int, int]:
    """The index bits that a term flips, and those that give its sign. A flip of -1 means zero."""
    flip, read = 0, 0
    for qubit in range(len(frame)):
        if term["x"] >> qubit & 1:
            if not frame[qubit, FLIP]:  # X or Y on a qubit that is still |0>
                return -1, 0
            flip ^= frame[qubit, FLIP]
        if term["z"] >> qubit & 1:
            read ^= frame[qubit, READ]
    return flip, read


@inline
def _overlap(
    state: np.ndarray, left: int, right: int, size: int, frame: np.ndarray, term: np.void
) -> Lanes:
    """Re <left| term |right>, for the states that start at those amplitudes."""
    flip, read = masks(frame, term)
    if flip < 0:
        return splat(0.0)
    ys = count_bits(term["x"] & term["z"])  # each Y is i X Z
    odd = ys & 1
    first, second = splat(0.0), splat(0.0)
    for i in range(size):
        sign = 1.0 - 2.0 * (count_bits(i & read) & 1)
        bra, ket = 2 * (left + (i ^ flip)), 2 * (right + i)
        first = first + sign * (load(state, bra + odd) * load(state, ket))
        second = second + sign * (load(state, bra + 1 - odd) * load(state, ket + 1))
    return term["coefficient"] * (1 - (ys & 2)) * (first - second if odd else first + second)


@inline
def walsh_hadamard(state: np.ndarray, size: int) -> None:
    """Leaves in row m the sum of the rows, each signed by the parity of its index bits m."""
    for level in range(count_bits(size - 1)):
        for pair in range(size // 2):
            i = pair + (pair & -(1 << level))
            low, high = load(state, i), load(state, i + (1 << level))
            store(state, i, low + high)
            store(state, i + (1 << level), low - high)


@inline
def share_transform(terms: np.ndarray) -> bool:
    """Whether the terms are many strings of Z alone, which one transform serves."""
    together = len(terms) > 3
    for t in range(len(terms)):
        together &= terms[t]["x"] == 0
    return together


@inline
def measure(
    state: np.ndarray, size: int, frame: np.ndarray, terms: np.ndarray, totals: np.ndarray
) -> None:
    together = share_transform(terms)
    if together:
        for i in range(size):
            re, im = load(state, 2 * i), load(state, 2 * i + 1)
            store(state, i, re * re + im * im)
        walsh_hadamard(state, size)
    for output in range(len(totals)):
        store(totals, output, 0.0)
    for t in range(len(terms)):
        term = terms[t]
        if together:
            value = term["coefficient"] * load(state, masks(frame, term)[1])
        else:
            value = _overlap(state, 0, 0, size, frame, term)
        store(totals, term["output"], load(totals, term["output"]) + value)


@kernel
def evaluate(
    start: int,
    stop: int,
    gates: np.ndarray,
    live: np.ndarray,
    terms: np.ndarray,
    qubits: int,
    wanted: np.ndarray,
    width: int,
    products: np.ndarray,
    W: np.ndarray,
    X: np.ndarray,
    basis: np.ndarray,
    amplitudes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills `out` for the pairs start..stop, counted as candidate * samples + sample.

    Only the `wanted` structures are run. If `basis` is not empty, a sample starts with its
    `amplitudes` on those basis states.
    """
    weights, (_, inputs, samples) = W.shape[1], X.shape
    state = aligned_rows(2 << width)
    values = np.zeros((weights + inputs + len(products), WIDTH))
    halves, turns = np.empty((2 * gates.shape[1], WIDTH)), np.empty((4 * qubits, WIDTH))
    frame, totals = np.empty((qubits, 3), np.int64), np.empty((out.shape[1], WIDTH))
    pair, filled = start, -1  # the candidate whose weights are in all lanes of `halves`
    while pair < stop:
        candidate, sample = divmod(pair, samples)
        structure = candidate if len(gates) > 1 else 0
        count = min(WIDTH, stop - pair, samples - sample if len(gates) > 1 else WIDTH)
        if not wanted[structure]:
            pair += samples - sample
            continue
        alone = count == WIDTH and sample + count <= samples
        changed = weights if alone and filled == candidate else -1
        filled = candidate if alone else -1
        size = 1 << width if len(basis) else 1
        for row in range(2 * size):
            store(state, row, 0.0 if row or len(basis) else 1.0)
        for lane in range(count):
            c, s = divmod(pair + lane, samples)
            source = c if len(X) > 1 else 0
            for w in range(weights if changed < 0 else 0):
                values[w, lane] = W[c, w]
            for i in range(inputs):
                values[weights + i, lane] = X[source, i, s]
            for i in range(len(basis)):
                state[2 * basis[i], lane] = amplitudes[source, s, i]
        for p in range(len(products)):
            product = load(values, products[p, 0]) * load(values, products[p, 1])
            store(values, weights + inputs + p, product)
        size = _evolve(
            state, size, gates[structure], live[structure], values, halves, changed, frame, turns
        )
        measure(state, size, frame, terms, totals)
        for lane in range(count):
            c, s = divmod(pair + lane, samples)
            for output in range(len(totals)):
                out[c, output, s] = totals[output, lane]
        pair += count


@kernel
def quadratic_forms(
    gates: np.ndarray,
    live: np.ndarray,
    terms: np.ndarray,
    qubits: int,
    basis: np.ndarray,
    weights: int,
    W: np.ndarray,
    first_weight: int,
) -> np.ndarray:
    """M[candidate, output, i, j], such that a start with real amplitudes v gives v M v.

    The basis states evolve side by side, as one long state.
    """
    size, columns, outputs = 1 << qubits, len(basis), terms[-1]["output"] + 1
    forms = np.zeros((len(W), outputs, columns, columns))
    state, values = np.empty((2 * size * columns, WIDTH)), np.zeros((weights, WIDTH))
    halves, turns = np.empty((2 * len(gates), WIDTH)), np.empty((4 * qubits, WIDTH))
    frame, entry = np.empty((qubits, 3), np.int64), np.empty(WIDTH)
    for first in range(0, len(W), WIDTH):
        count = min(WIDTH, len(W) - first)
        for lane in range(count):
            for w in range(weights):
                values[w, lane] = W[first + lane, np.uint64(first_weight + w)]
        for row in range(len(state)):
            store(state, row, 0.0)
        for i in range(columns):
            store(state, 2 * (i * size + basis[i]), 1.0)
        _evolve(state, size * columns, gates, live, values, halves, np.int64(-1), frame, turns)
        for t in range(len(terms)):
            output = terms[t]["output"]
            for i in range(columns):
                for j in range(i + 1):
                    store(entry, 0, _overlap(state, i * size, j * size, size, frame, terms[t]))
                    for lane in range(count):
                        forms[first + lane, output, i, j] += entry[lane]
                        forms[first + lane, output, j, i] = forms[first + lane, output, i, j]
    return forms
