"""Lowers a Cirq circuit with sympy symbols to a Program of rotations and CNOTs."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import cirq
import numpy as np
import sympy

from metavqc.circuits.amplitude import AmplitudeEncoding
from metavqc.engine.gates import AMPLITUDE, CNOT, GATE, NO_SYMBOL, RX, RY, RZ, TERM
from metavqc.engine.program import Program, require_size
from metavqc.errors import UserError

Step = tuple[int, cirq.Qid, cirq.Qid, Any]  # kind, target, control, angle in half turns
_AXES = {cirq.XPowGate: RX, cirq.YPowGate: RY, cirq.ZPowGate: RZ}


def compile_circuit(
    circuit: cirq.AbstractCircuit,
    observables: Iterable[Any],
    *,
    weights: Iterable[sympy.Symbol | str] = (),
    inputs: Iterable[sympy.Symbol | str] = (),
) -> Program:
    """The Program for `circuit`, whose angles are linear in the `weights` and `inputs`.

    Observables are real Pauli strings or sums. Qubits are numbered in sorted order.
    """
    weights, inputs = [str(w) for w in weights], [str(x) for x in inputs]
    symbols = {name: i for i, name in enumerate([*weights, *inputs])}
    if len(symbols) < len(weights) + len(inputs):
        twice = next(name for i, name in enumerate([*weights, *inputs]) if symbols[name] != i)
        raise UserError(f"the symbol {twice} is listed twice among the weights and inputs")
    require_size("weights", len(weights))
    sums = _pauli_sums(observables)
    qubits = sorted(circuit.all_qubits().union(*(pauli_sum.qubits for pauli_sum in sums)))
    require_size("qubits", len(qubits))
    number = {qubit: i for i, qubit in enumerate(qubits)}

    gates: list[tuple[Any, ...]] = []
    amplitudes: list[tuple[int, int]] = []
    touched: set[cirq.Qid] = set()
    for operation in circuit.all_operations():
        try:
            if isinstance(operation.gate, AmplitudeEncoding) and cirq.is_parameterized(operation):
                if amplitudes or touched.intersection(operation.qubits):
                    raise UserError("it must come once, before any other gate on its qubits")
                amplitudes = _amplitudes(
                    operation.gate, [number[q] for q in operation.qubits], inputs
                )
            else:
                for kind, target, control, angle in _steps(operation):
                    parts = [(NO_SYMBOL, 0.0, 0.0)] if kind == CNOT else _linear(angle, symbols)
                    gates += [(kind, number[target], number[control], *part) for part in parts]
        except UserError as error:
            raise UserError(f"unsupported gate {_name(operation)}: {error}") from None
        touched.update(operation.qubits)
        require_size("gates", len(gates))
    return Program(
        max(1, len(qubits)),
        np.array(gates, GATE),
        np.array(list(_terms(sums, number)), TERM),
        len(weights),
        len(inputs),
        np.array(amplitudes, AMPLITUDE),
    )


def _name(operation: cirq.Operation) -> str:
    kind = type(operation.gate or operation.untagged).__name__
    return f"{kind} in {operation!s:.200}"


def _steps(operation: cirq.Operation) -> Iterator[Step]:
    """The operation as rotations and CNOTs, up to a global phase."""
    gate, qubits = operation.gate, operation.qubits
    if any(qubit.dimension != 2 for qubit in qubits):
        raise UserError("it acts on a qudit")
    if not qubits or isinstance(gate, cirq.IdentityGate | cirq.WaitGate):
        return
    a, b = qubits[0], qubits[-1]
    turns = getattr(gate, "exponent", None)
    if (axis := _axis(gate)) is not None:
        yield axis, a, a, turns
    elif (
        isinstance(gate, cirq.ControlledGate)
        and len(qubits) == 2
        and _axis(gate.sub_gate) is not None
    ):
        yield from _controlled_rotation(
            gate.sub_gate, a, b, [v for (v,) in gate.control_values.expand()]
        )
    elif isinstance(gate, cirq.HPowGate) and turns == 1:
        yield from [(RZ, a, a, 1), (RY, a, a, 0.5)]
    elif isinstance(gate, cirq.CXPowGate) and turns == 1:
        yield CNOT, b, a, 0
    elif isinstance(gate, cirq.CZPowGate) and turns == 1:
        yield from [(RY, b, b, 0.5), (CNOT, b, a, 0), (RY, b, b, -0.5)]
    elif isinstance(gate, cirq.SwapPowGate) and turns == 1:
        yield from [(CNOT, b, a, 0), (CNOT, a, b, 0), (CNOT, b, a, 0)]
    elif isinstance(gate, cirq.ZZPowGate):
        yield from [(CNOT, b, a, 0), (RZ, b, b, turns), (CNOT, b, a, 0)]
    elif isinstance(gate, cirq.CZPowGate):
        yield from _controlled_rotation(cirq.Z**gate.exponent, a, b, [1])
    elif len(qubits) == 1 and cirq.has_unitary(operation):
        angles = cirq.deconstruct_single_qubit_matrix_into_angles(cirq.unitary(operation))
        yield from [(kind, a, a, t / math.pi) for kind, t in zip((RZ, RY, RZ), angles, strict=True)]
    else:
        for part in _decomposition(operation):
            yield from _steps(part)


def _axis(gate: cirq.Gate | None) -> int | None:
    return next((axis for kind, axis in _AXES.items() if isinstance(gate, kind)), None)


def _controlled_rotation(
    gate: Any, control: cirq.Qid, target: cirq.Qid, on: list[int]
) -> Iterator[Step]:
    """`gate` where the control has a value in `on`. Cirq cannot decompose this with symbols."""
    mean, sign = gate.exponent * len(on) / 2, on.count(1) - on.count(0)
    # A CNOT reverses Ry and Rz, so an X rotation is made as a Z rotation in a turned basis.
    axis, turn = (RY, 0) if _axis(gate) == RY else (RZ, 0.5 * (_axis(gate) == RX))
    yield RZ, control, control, sign * gate.exponent * (gate.global_shift + 0.5)
    yield from [(RY, target, target, -turn), (axis, target, target, mean)]
    yield from [(CNOT, target, control, 0), (axis, target, target, -sign * gate.exponent / 2)]
    yield from [(CNOT, target, control, 0), (RY, target, target, turn)]


def _decomposition(operation: cirq.Operation) -> list[cirq.Operation]:
    if isinstance(operation.gate, cirq.MatrixGate) and len(operation.qubits) == 2:
        # Cirq's own decomposition would drop rotations below 1e-8.
        return cirq.two_qubit_matrix_to_cz_operations(
            *operation.qubits, cirq.unitary(operation), True, atol=1e-12, clean_operations=False
        )
    if cirq.is_measurement(operation) or cirq.control_keys(operation):
        raise UserError("a Program takes observables, not measurements")
    parts = cirq.decompose_once(operation, None)
    if parts is None and len(operation.qubits) == 2 and cirq.has_unitary(operation):
        return _decomposition(cirq.MatrixGate(cirq.unitary(operation)).on(*operation.qubits))
    if parts is None:
        raise UserError("it is not a unitary that decomposes into one- and two-qubit gates")
    return parts


def _linear(half_turns: Any, symbols: dict[str, int]) -> list[tuple[int, float, float]]:
    """An angle as (symbol, scale, offset) parts: a rotation for each symbol, and none for zero."""
    offset, parts = 0.0, []
    if not isinstance(half_turns, sympy.Expr):
        offset = _real(half_turns * math.pi)
    else:
        angle = half_turns * sympy.pi
        for summand in sympy.Add.make_args(angle if angle.is_Symbol else angle.expand()):
            factor, symbol = summand.as_independent(sympy.Symbol, as_Add=False)
            if not summand.free_symbols:
                offset += _real(summand)
            elif not symbol.is_Symbol:
                raise UserError(f"its angle {angle} is not linear in the symbols")
            elif symbol.name not in symbols:
                raise UserError(f"{symbol} is in neither `weights` nor `inputs`")
            else:
                parts.append((symbols[symbol.name], _real(factor)))
    parts = sorted(parts) or ([(NO_SYMBOL, 0.0)] if offset else [])
    return [(symbol, scale, 0.0 if i else offset) for i, (symbol, scale) in enumerate(parts)]


def _real(number: Any) -> float:
    value = complex(number)
    if value.imag or not math.isfinite(value.real):
        raise UserError(f"{number} is not a finite real number")
    return value.real


def _amplitudes(
    gate: AmplitudeEncoding, qubits: list[int], inputs: list[str]
) -> list[tuple[int, int]]:
    columns = {name: i for i, name in enumerate(inputs)}
    if any(str(value) not in columns for value in gate.values):
        raise UserError("its values must all be input symbols, or all be numbers")
    # Cirq's first qubit is the most significant bit.
    return [
        (sum((i >> bit & 1) << q for bit, q in enumerate(reversed(qubits))), columns[str(value)])
        for i, value in enumerate(gate.values)
    ]


def _pauli_sums(observables: Iterable[Any]) -> list[cirq.PauliSum]:
    if isinstance(observables, cirq.PauliString | cirq.PauliSum):
        observables = [observables]
    sums = []
    for observable in observables:
        if not isinstance(observable, cirq.PauliString | cirq.PauliSum):
            raise UserError(f"an observable must be a Pauli string or sum, not {observable!r}")
        if cirq.is_parameterized(list(cirq.PauliSum.wrap(observable))):
            raise UserError(f"the observable {observable} has a symbol in a coefficient")
        sums.append(cirq.PauliSum.wrap(observable))
    if not sums:
        raise UserError("a Program needs at least one observable")
    return sums


def _terms(sums: list[cirq.PauliSum], number: dict[cirq.Qid, int]) -> Iterator[tuple[Any, ...]]:
    for output, pauli_sum in enumerate(sums):
        for string in list(pauli_sum) or [0 * cirq.PauliString()]:
            if complex(string.coefficient).imag:
                raise UserError(f"the observable {pauli_sum} has a coefficient that is not real")
            x = sum(1 << number[q] for q, pauli in string.items() if pauli != cirq.Z)
            z = sum(1 << number[q] for q, pauli in string.items() if pauli != cirq.X)
            yield output, x, z, _real(string.coefficient)
