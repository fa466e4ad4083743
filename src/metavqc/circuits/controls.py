"""Gates with any number and pattern of controls, which Cirq cannot decompose with symbols."""

import cmath
import math
from collections.abc import Iterator, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from metavqc.engine.export import uniformly_controlled
from metavqc.engine.tape import require_size

_CONTROLLED = {
    cirq.CXPowGate: cirq.X,
    cirq.CCXPowGate: cirq.X,
    cirq.CZPowGate: cirq.Z,
    cirq.CCZPowGate: cirq.Z,
}
_ROTATIONS = cirq.XPowGate | cirq.YPowGate | cirq.ZPowGate


def as_controlled(operation: cirq.Operation) -> cirq.ControlledOperation | None:
    """The operation as controls on another one, if it is that, with its global phase."""
    gate: Any = operation.gate
    qubits = operation.qubits
    if isinstance(operation, cirq.ControlledOperation):
        return operation
    if isinstance(gate, cirq.ControlledGate):
        inner = gate.sub_gate.on(*qubits[gate.num_controls() :])
        return cirq.ControlledOperation(qubits[: gate.num_controls()], inner, gate.control_values)
    if type(gate) in _CONTROLLED and not gate.global_shift:
        inner = _CONTROLLED[type(gate)](qubits[-1]) ** gate.exponent
        return cirq.ControlledOperation(qubits[:-1], inner)
    return None


def exact_parts(operation: cirq.Operation) -> list[cirq.Operation] | None:
    """For the gates that Cirq cannot decompose with symbols and their global phase."""
    gate: Any = operation.gate
    if isinstance(gate, cirq.ZZPowGate):
        link = cirq.CNOT(*operation.qubits)
        turn = cirq.ZPowGate(exponent=gate.exponent, global_shift=gate.global_shift)
        return [link, turn.on(operation.qubits[1]), link]
    if type(gate) in _CONTROLLED and gate.global_shift:
        phase = sympy.exp(sympy.I * sympy.pi * gate.global_shift * gate.exponent)
        plain = type(gate)(exponent=gate.exponent).on(*operation.qubits)
        return [plain, cirq.global_phase_operation(phase if phase.free_symbols else complex(phase))]
    return None


def is_elementary(operation: cirq.Operation) -> bool:
    return isinstance(operation.gate, _ROTATIONS | cirq.GlobalPhaseGate)


def without_controls(operation: cirq.ControlledOperation) -> Iterator[cirq.Operation]:
    """An elementary gate under controls, as rotations and CNOTs, up to a global phase."""
    controls, gate = operation.controls, operation.sub_operation.gate
    require_size("controls on one gate", len(controls))
    active = np.zeros([2] * len(controls))
    for values in operation.control_values.expand():
        active[values] = 1
    if isinstance(gate, cirq.GlobalPhaseGate):
        yield from _phase(controls, active, _half_turns(gate.coefficient))
        return
    assert isinstance(gate, _ROTATIONS)
    yield from _phase(controls, active, gate.exponent * (gate.global_shift + 0.5))
    # A CNOT reverses Ry and Rz, so an X rotation is made as a Z rotation in a turned basis.
    axis = cirq.Y if isinstance(gate, cirq.YPowGate) else cirq.Z
    target, turn = operation.qubits[-1], 0.5 * isinstance(gate, cirq.XPowGate)
    yield cirq.Y(target) ** -turn
    yield from _rotation(controls, axis(target), active, gate.exponent)
    yield cirq.Y(target) ** turn


def _rotation(
    controls: Sequence[cirq.Qid], pauli: Any, shares: np.ndarray, half_turns: Any
) -> Iterator[cirq.Operation]:
    for share, control in uniformly_controlled(shares.ravel()):
        yield pauli ** (share * half_turns)
        if controls:
            yield cirq.CNOT(controls[control], *pauli.qubits)


def _phase(
    qubits: Sequence[cirq.Qid], shares: np.ndarray, half_turns: Any
) -> Iterator[cirq.Operation]:
    """A phase of shares[state of the qubits] * half_turns: an Rz on each, from the last."""
    for i in reversed(range(len(qubits) if half_turns != 0 else 0)):
        yield from _rotation(qubits[:i], cirq.Z(qubits[i]), np.diff(shares), half_turns)
        shares = shares.mean(axis=-1)


def _half_turns(phase: Any) -> Any:
    """The t of exp(iπt), from a number or from the products and powers that Cirq writes."""
    if not isinstance(phase, sympy.Expr) or not phase.free_symbols:
        return cmath.phase(complex(phase)) / math.pi
    if phase.is_Mul:
        return sum(map(_half_turns, phase.args))
    if phase.is_Pow:
        return _half_turns(phase.base) * phase.exp
    exponent = phase.args[0] if isinstance(phase, sympy.exp) else sympy.log(phase)
    return sympy.expand_mul(exponent / (sympy.I * sympy.pi))
