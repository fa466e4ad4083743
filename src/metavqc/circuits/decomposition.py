"""One Cirq operation as rotations and CNOTs."""

import math
from collections.abc import Iterator
from typing import Any

import cirq

from metavqc.engine.gates import CNOT, RX, RY, RZ
from metavqc.errors import UserError

Step = tuple[int, cirq.Qid, cirq.Qid, Any]  # kind, target, control, angle in half turns
_AXES = {cirq.XPowGate: RX, cirq.YPowGate: RY, cirq.ZPowGate: RZ}


def steps_of(operation: cirq.Operation) -> Iterator[Step]:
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
            yield from steps_of(part)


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
