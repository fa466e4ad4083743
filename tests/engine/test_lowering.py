"""Controls, measurements, observables and symbols as users write them in Cirq."""

import cirq
import numpy as np
import pytest
import sympy

from metavqc import UserError, compile_circuit
from metavqc.engine.simulators import simulate

a, b = cirq.LineQubit.range(2)
w, x = sympy.symbols("w x")
T = w * x + 0.3


def subcircuit(*qubits):
    gates = [cirq.H(qubits[0]), cirq.rz(T)(qubits[1]), cirq.CNOT(*qubits)]
    return cirq.CircuitOperation(cirq.FrozenCircuit(gates), repetitions=2)


GATES = [
    *(g**T for g in (cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.XX, cirq.YY, cirq.ZZ, cirq.CZ, cirq.CX)),
    *(g**T for g in (cirq.SWAP, cirq.ISWAP, cirq.CCX, cirq.CCZ)),
    *(g(T) for g in (cirq.rx, cirq.ry, cirq.rz, cirq.ms, cirq.givens, cirq.riswap, cirq.cphase)),
    *(g(exponent=T, global_shift=0.3) for g in (cirq.HPowGate, cirq.CZPowGate, cirq.ZZPowGate)),
    cirq.FSimGate(T, w),
    cirq.PhasedFSimGate(T, w, x, 0.2, 0.4),
    cirq.PhasedXPowGate(phase_exponent=w, exponent=T),
    cirq.PhasedXZGate(x_exponent=T, z_exponent=w, axis_phase_exponent=x),
    cirq.PhasedISwapPowGate(phase_exponent=w, exponent=T),
    cirq.PauliStringPhasorGate(cirq.DensePauliString("XY"), exponent_neg=T, exponent_pos=w),
    cirq.PauliInteractionGate(cirq.X, True, cirq.Y, False, exponent=T),
    cirq.DiagonalGate([T, w, x, 0.1]),
    cirq.TwoQubitDiagonalGate([T, w, x, 0.1]),
    cirq.PhaseGradientGate(num_qubits=2, exponent=T),
    cirq.ParallelGate(cirq.X**T, 2),
    cirq.GlobalPhaseGate(sympy.exp(sympy.I * T)),
    cirq.ControlledGate(cirq.ry(T), control_values=[0]),
    *(cirq.X, cirq.H, cirq.SWAP, cirq.I, cirq.DensePauliString("XZ", coefficient=1j)),
    *(cirq.MatrixGate(cirq.testing.random_unitary(size, random_state=0)) for size in (2, 4)),
    subcircuit,
]
CONTROLS = [None, [1], [0, (0, 1)], cirq.SumOfProducts([(0, 1), (1, 0)])]


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: type(gate).__name__)
def test_a_gate_under_any_controls_has_cirqs_unitary(gate):
    qubits = cirq.LineQubit.range(5)
    inner = gate(*qubits[2 : 2 + (2 if gate is subcircuit else cirq.num_qubits(gate))])
    for values, count in zip(CONTROLS, (0, 1, 2, 2), strict=True):
        operation = cirq.ControlledOperation(qubits[:count], inner, values) if count else inner
        circuit = cirq.Circuit(cirq.I.on_each(qubits), operation)
        program = compile_circuit(circuit, cirq.Z(qubits[2]), weights=[w], inputs=[x])
        bound = cirq.resolve_parameters(circuit, {w: 1.7, x: -1.6})
        lowered = program.to_cirq([1.7], [-1.6]).unitary(qubits, qubits)
        cirq.testing.assert_allclose_up_to_global_phase(lowered, bound.unitary(), atol=1e-9, rtol=0)
    # Verification replays such a circuit on qsim.
    bound = cirq.Circuit(cirq.ry(0.7).on_each(qubits), bound, cirq.rx(0.4).on_each(qubits))
    expected, got = (simulate(bound, [cirq.Z(q) for q in qubits], on) for on in ("cirq", "qsim"))
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_many_controls():
    *controls, target = cirq.LineQubit.range(13)

    def program(gate, count):
        start = cirq.ry(x).on_each(controls[:count])
        circuit = cirq.Circuit(start, gate(target).controlled_by(*controls[:count]))
        return compile_circuit(circuit, cirq.Z(target), weights=[w], inputs=[x])

    expected = 1 - np.sin(1.4) ** 12 * (1 - np.cos(0.7))
    assert program(cirq.ry(w), 6)([[0.7]], [[2.8]]).item() == pytest.approx(expected, abs=1e-9)
    with pytest.raises(UserError, match="12 controls on one gate are more than the limit"):
        program(cirq.ry(w), 12)


@pytest.mark.parametrize(
    ("end", "observable", "expected"),
    [
        (cirq.measure(a, b), cirq.Z(b), np.cos(0.8)),
        (cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(b), cirq.M(b))), cirq.Z(b), -np.cos(0.8)),
        ([], cirq.ProjectorString({a: 1, b: 1}), np.sin(0.4) ** 2),
        ([], cirq.ProjectorString({b: 0}, 2), 2 * np.cos(0.4) ** 2),
        ([], cirq.ProjectorSum.from_projector_strings([cirq.ProjectorString({a: 0, b: 1})]), 0),
        ([], cirq.I(a), 1),
        ([], cirq.PauliString(), 1),
    ],
)
def test_terminal_measurements_projectors_and_the_identity(end, observable, expected):
    circuit = cirq.Circuit(cirq.ry(w)(a), cirq.CNOT(a, b), end)
    for observables in (observable, [observable]):
        program = compile_circuit(circuit, observables, weights=[w])
        for backend in ("fast", "cirq", "qsim"):
            assert program([[0.8]], None, backend).item() == pytest.approx(expected, abs=1e-6)


def test_a_set_of_symbols_has_a_fixed_order():
    weights, qubits = sympy.symbols("w:12"), cirq.LineQubit.range(12)
    circuit = cirq.Circuit(cirq.ry(weight)(q) for weight, q in zip(weights, qubits, strict=True))
    for given in (cirq.parameter_symbols(circuit), cirq.parameter_names(circuit), None):
        program = compile_circuit(circuit, cirq.Z(a), weights=given)
        assert program.gates["symbol"].tolist() == list(range(12))
    backwards = dict.fromkeys(reversed(weights)).keys()
    assert compile_circuit(circuit, cirq.Z(a), weights=backwards).gates["symbol"][0] == 11
    with pytest.raises(UserError, match="observables are a set"):
        compile_circuit(circuit, {cirq.Z(a), cirq.Z(b)})
