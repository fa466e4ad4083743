"""Plans Pauli propagation: a structure's observables as sums of strings on a product state.

A qubit's gates before its first CNOT make a Bloch vector. If no input enters later, an observable
can be carried backwards through the rest, the body, once per candidate. A plan has two lists:

- mixes (gate, a, b): rotate the coefficients of strings a and b by that gate's angle;
- steps (operation, i, j, k): what `product.evaluate` does with each tile of samples.

A string is one integer with two bits a qubit: X = 1, Z = 2, Y = 3.
"""

import numpy as np

from metavqc.engine.cone import quarter_turns
from metavqc.engine.gates import CNOT, RX, RY, RZ
from metavqc.engine.jit import inline, kernel, routine
from metavqc.engine.lanes import count_bits

ADD, SUBTRACT, MULTIPLY, RESET, EMIT, TURN, UPLOAD, ADD_ANGLE, UPLOAD_SUM = range(9)
SUM_STEPS = ADD, SUBTRACT, MULTIPLY, EMIT  # these follow all that make the Bloch vectors
ONES, TOTAL, ANGLE, BLOCH = range(4)  # rows of the work space; each qubit's x, y, z start at BLOCH
MIXES, STEPS, STRINGS = range(3)  # columns of a plan's sizes
MAX_ROWS = 1 << 19
_LETTER = (1, 3, 2)  # by axis
_AXIS = (-1, 0, 2, 1)  # by letter


@inline
def _put(table: np.ndarray, row: int, a: int, b: int, c: int, d: int) -> int:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3] = a, b, c, d
    return row + 1


@inline
def _letter(string: int, qubit: int) -> int:
    return string >> 2 * qubit & 3


@inline
def _through_cnot(strings: np.ndarray, signs: np.ndarray, count: int, gate: np.void) -> None:
    for i in range(count):
        control, target = _letter(strings[i], gate["control"]), _letter(strings[i], gate["target"])
        signs[i] ^= control & target >> 1 & (target ^ control >> 1 ^ 1) & 1
        strings[i] ^= (control & 1) << 2 * gate["target"] | (target & 2) << 2 * gate["control"]


@inline
def _through_quarter_turn(
    strings: np.ndarray, signs: np.ndarray, count: int, gate: np.void
) -> None:
    axis = gate["kind"]
    for i in range(count):
        letter = _letter(strings[i], gate["target"])
        if letter and letter != _LETTER[axis]:
            signs[i] ^= letter == _LETTER[(axis + 1) % 3]
            strings[i] ^= _LETTER[axis] << 2 * gate["target"]


@routine
def _pair_up(strings: np.ndarray, signs: np.ndarray, count: int, gate: np.void) -> np.ndarray:
    """The pairs (A, B) that a rotation mixes, as A -> cos A - sin B. Missing halves are added."""
    axis, qubit = gate["kind"], gate["target"]
    flip = _LETTER[axis] << 2 * qubit
    moved, keys, found = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for i in range(count):
        letter = _letter(strings[i], qubit)
        if letter and letter != _LETTER[axis]:
            moved[found], keys[found] = i, min(strings[i], strings[i] ^ flip)
            found += 1
    order = np.argsort(keys[:found])
    pairs, paired, i = np.empty((found, 2), np.int64), 0, 0
    while i < found:
        a = moved[order[i]]
        i += 1
        if i < found and keys[order[i]] == keys[order[i - 1]]:
            b = moved[order[i]]
            i += 1
        else:
            b = count
            strings[b], signs[b] = strings[a] ^ flip, signs[a]
            count += 1
        # Opposite signs reverse the rotation, as swapping the pair does.
        if (_letter(strings[a], qubit) == _LETTER[(axis + 1) % 3]) != (signs[a] == signs[b]):
            a, b = b, a
        pairs[paired, 0], pairs[paired, 1] = a, b
        paired += 1
    return pairs[:paired]


@inline
def _mark_body(gates: np.ndarray, live: np.ndarray, weights: int, body: np.ndarray) -> bool:
    """Marks the live gates from each qubit's first CNOT on. False if one of them has an input."""
    entangled = 0
    for g in range(len(gates)):
        if live[g] and gates[g]["kind"] == CNOT:
            entangled |= 1 << gates[g]["target"] | 1 << gates[g]["control"]
        body[g] = live[g] and entangled >> gates[g]["target"] & 1
        if body[g] and gates[g]["kind"] != CNOT and gates[g]["symbol"] >= weights:
            return False
    return True


@inline
def _plan_bloch_vectors(
    gates: np.ndarray,
    live: np.ndarray,
    body: np.ndarray,
    qubits: int,
    weights: int,
    steps: np.ndarray,
) -> tuple[int, int, int, int]:
    """Writes the first steps. Returns their number and three masks of qubits.

    The masks are the qubits that leave |0>, and those whose x and y may be other than zero.
    """
    at, used, may_x, may_y = 0, 0, 0, 0
    for qubit in range(qubits):
        bit, upload = 1 << qubit, -1  # the step of the latest input on the current axis
        for g in range(len(gates)):
            kind = gates[g]["kind"]
            if gates[g]["target"] != qubit or not live[g] or body[g]:
                continue
            if not used & bit:
                if kind == RZ:
                    continue
                at = _put(steps, at, RESET, qubit, 0, 0)
            used |= bit
            may_x |= bit if kind != RX else 0
            may_y |= bit if kind != RY else 0
            if upload >= 0 and gates[steps[upload, 1]]["kind"] != kind:
                upload = -1
            operation = TURN
            if gates[g]["symbol"] >= weights:
                # Inputs on one axis add up to one angle, which saves their sines.
                operation = UPLOAD if upload < 0 else UPLOAD_SUM
                if upload >= 0:
                    steps[upload, 0] = ADD_ANGLE
                upload = at
            at = _put(steps, at, operation, g, 0, 0)
    return at, used, may_x, may_y


@inline
def _factors(string: int, qubits: int, used: int, may_x: int, may_y: int, rows: np.ndarray) -> int:
    """Writes the Bloch rows whose product is the string. Returns their number, or -1 for zero."""
    count = 0
    for qubit in range(qubits - 1, -1, -1):
        axis = _AXIS[_letter(string, qubit)]
        if (axis == 0 and not may_x >> qubit & 1) or (axis == 1 and not may_y >> qubit & 1):
            return -1
        if axis >= 0 and used >> qubit & 1:
            rows[count] = BLOCH + 3 * qubit + axis
            count += 1
    return count


@routine
def _plan_structure(
    gates: np.ndarray,
    live: np.ndarray,
    terms: np.ndarray,
    qubits: int,
    weights: int,
    limit: int,
    mixes: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int, int]:
    """Returns the numbers of mixes, steps and strings, or zeros if a state vector is cheaper."""
    body = np.empty(len(gates), np.bool_)
    if not _mark_body(gates, live, weights, body):
        return 0, 0, 0
    stepped, used, may_x, may_y = _plan_bloch_vectors(gates, live, body, qubits, weights, steps)
    strings, signs = np.empty(2 * limit + 2, np.int64), np.empty(2 * limit + 2, np.int64)
    rows, held = np.empty(qubits + 1, np.int64), np.empty(qubits + 1, np.int64)
    stack = BLOCH + 3 * qubits
    mixed, slots = 0, len(terms)  # slot t starts as term t's coefficient, the others as zero
    for t in range(len(terms)):
        strings[0], signs[0], count = 0, 0, 1
        for qubit in range(qubits):
            letter = terms[t]["x"] >> qubit & 1 | (terms[t]["z"] >> qubit & 1) << 1
            strings[0] |= letter << 2 * qubit
        for g in range(len(gates) - 1, -1, -1):
            if not body[g]:
                continue
            turns = quarter_turns(gates[g])
            if gates[g]["kind"] == CNOT:
                _through_cnot(strings, signs, count, gates[g])
            elif turns >= 0:
                for _ in range(turns):
                    _through_quarter_turn(strings, signs, count, gates[g])
            else:
                pairs = _pair_up(strings, signs, count, gates[g])
                if mixed + len(pairs) >= limit:
                    return 0, 0, 0
                for i in range(len(pairs)):
                    a, b = pairs[i, 0], pairs[i, 1]
                    count = max(count, a + 1, b + 1)
                    a, b = slots + a - 1 if a else t, slots + b - 1 if b else t
                    mixed = _put(mixes, mixed, g, a, b, 0)
        # Sorted strings share their leading factors, whose products stay on a stack.
        depth = 0
        for i in np.argsort(strings[:count]):
            factors = _factors(strings[i], qubits, used, may_x, may_y, rows)
            if factors < 0:
                continue
            if stepped + factors + 2 >= limit:
                return 0, 0, 0
            product = ONES
            for f in range(factors - 1):
                if f >= depth or held[f] != rows[f]:
                    held[f], depth = rows[f], f + 1
                    if f:
                        stepped = _put(steps, stepped, MULTIPLY, stack + f, product, rows[f])
                product = stack + f if f else rows[0]
            last = rows[factors - 1] if factors else ONES
            slot = slots + i - 1 if i else t
            stepped = _put(steps, stepped, ADD + signs[i], slot, product, last)
        slots += count - 1
        if t + 1 == len(terms) or terms[t + 1]["output"] != terms[t]["output"]:
            stepped = _put(steps, stepped, EMIT, terms[t]["output"], 0, 0)
    return mixed, stepped, slots


@routine
def _with_room(table: np.ndarray, filled: int, more: int) -> np.ndarray:
    if filled + more <= len(table):
        return table
    larger = np.empty((2 * filled + more + 4096, 4), np.int32)
    for row in range(filled):
        _put(larger, row, table[row, 0], table[row, 1], table[row, 2], table[row, 3])
    return larger


@inline
def _qubits_touched(gates: np.ndarray, live: np.ndarray) -> int:
    touched = 0
    for g in range(len(gates)):
        if live[g]:
            touched |= 1 << gates[g]["target"]
            touched |= 1 << gates[g]["control"] if gates[g]["kind"] == CNOT else 0
    return count_bits(touched)


@kernel
def plan(
    gates: np.ndarray, live: np.ndarray, terms: np.ndarray, qubits: int, weights: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Plans each of gates[structure]. Returns mixes, steps, running sizes, and qubits in the cone.

    A structure with no steps needs a state vector.
    """
    mixes, steps = np.empty((0, 4), np.int32), np.empty((0, 4), np.int32)
    ends, widths = np.zeros((len(gates) + 1, 3), np.int64), np.empty(len(gates), np.int64)
    length, mixed, stepped = gates.shape[1], 0, 0
    for s in range(len(gates)):
        widths[s] = _qubits_touched(gates[s], live[s])
        # Past about this many rows, a state vector is cheaper.
        limit = min((length + len(terms) << widths[s]) // 2 + 256, MAX_ROWS)
        mixes = _with_room(mixes, mixed, limit)
        steps = _with_room(steps, stepped, limit + length + qubits + len(terms))
        sizes = _plan_structure(
            gates[s], live[s], terms, qubits, weights, limit, mixes[mixed:], steps[stepped:]
        )
        mixed, stepped = mixed + sizes[MIXES], stepped + sizes[STEPS]
        ends[s + 1, MIXES], ends[s + 1, STEPS] = mixed, stepped
        ends[s + 1, STRINGS] = sizes[STRINGS]
    return mixes[:mixed], steps[:stepped], ends, widths
