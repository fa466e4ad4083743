"""The engine against Cirq's double-precision simulator, on random circuits."""

import dataclasses
import itertools

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from metavqc import AmplitudeEncoding, compile_circuit
from metavqc.engine import evaluation
from metavqc.engine.statevector import quadratic_forms

W, X = sympy.symbols("w:3"), sympy.symbols("x:3")
FIXED_1 = [cirq.H, cirq.S, cirq.T, cirq.X, cirq.Y, cirq.Z, cirq.X**0.5, cirq.Y**-0.5, cirq.I]
FIXED_2 = [
    cirq.CNOT,
    cirq.CNOT,
    cirq.CZ,
    cirq.SWAP,
    cirq.ISWAP,
    cirq.SQRT_ISWAP,
    cirq.Y.controlled(),
]
TURNS_1 = [
    *[cirq.rx, cirq.ry, cirq.rz] * 2,
    lambda t: cirq.H**t,
    lambda t: cirq.Z**t,
    lambda t: cirq.PhasedXPowGate(phase_exponent=t, exponent=0.3),
    lambda t: cirq.PhasedXZGate(x_exponent=t, z_exponent=0.2, axis_phase_exponent=0.7),
]
TURNS_2 = [
    *(
        lambda t, g=g: g**t
        for g in (cirq.XX, cirq.YY, cirq.ZZ, cirq.CZ, cirq.CX, cirq.SWAP, cirq.ISWAP)
    ),
    *(lambda t, g=g: g(t).controlled() for g in (cirq.rx, cirq.ry, cirq.rz)),
    lambda t: cirq.ry(t).controlled(control_values=[0]),
    lambda t: cirq.FSimGate(t, 0.4),
    lambda t: cirq.PhasedISwapPowGate(phase_exponent=0.2, exponent=t),
    cirq.givens,
    cirq.cphase,
    cirq.ms,
]
TERMS = [
    *[lambda s, t: s] * 4,
    *[lambda s, t: s * t] * 2,
    lambda s, t: s * sympy.atan(t),
    lambda s, t: (np.pi - s) * (1 - t),
    lambda s, t: sympy.tanh(s * t + s) / (2 + sympy.cos(t)),
]
seeds = st.integers(0, 2**32 - 1)


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_term(rng, symbols):
    return pick(rng, TERMS)(pick(rng, symbols), pick(rng, symbols))


def random_gates(rng, qubits, count, symbols, entangle=True):
    for _ in range(count):
        size = 2 if entangle and len(qubits) > 1 and rng.random() < 0.4 else 1
        parts = (random_term(rng, symbols) for _ in range(rng.integers(3)))
        angle = sum(rng.normal() * part for part in parts) + rng.normal()
        draw = rng.random()
        if draw < 0.1:
            gate = cirq.MatrixGate(
                cirq.testing.random_unitary(2**size, random_state=int(rng.integers(99)))
            )
        elif draw < 0.5:
            gate = pick(rng, FIXED_2 if size == 2 else FIXED_1)
        else:
            gate = pick(rng, TURNS_2 if size == 2 else TURNS_1)(angle)
        yield gate.on(*(qubits[i] for i in rng.permutation(len(qubits))[:size]))


def random_observables(rng, qubits):
    def string():
        paulis = {q: pick(rng, [cirq.X, cirq.Y, cirq.Z, cirq.I]) for q in qubits}
        return cirq.PauliString(paulis, coefficient=rng.normal())

    if rng.random() < 0.3:  # many strings of Z alone are measured in a way of their own
        return [
            rng.normal() * cirq.Z(pick(rng, qubits)) * cirq.Z(pick(rng, qubits)) + cirq.Z(q)
            for q in qubits
        ]
    return [cirq.Z(pick(rng, qubits)), string(), string() + string() + 0.5]


def reference(circuit, observables, qubits, w, x):
    bound = cirq.resolve_parameters(circuit, dict(zip([*W, *X], [*w, *x], strict=True)))
    state = bound.final_state_vector(qubit_order=qubits, dtype=np.complex128)
    return [np.vdot(state, cirq.PauliSum.wrap(o).matrix(qubits) @ state).real for o in observables]


def check(circuit, qubits, rng, own_inputs=False):
    observables = random_observables(rng, qubits)
    program = compile_circuit(circuit, observables, weights=W, inputs=X)
    weights, inputs = rng.normal(size=(3, 3)), rng.normal(size=(3, 70, 3))
    inputs = inputs if own_inputs else inputs[:1].repeat(3, axis=0)
    got = program(weights, inputs if own_inputs else inputs[0])
    for c, s in [(0, 0), (2, 69)]:
        expected = reference(circuit, observables, qubits, weights[c], inputs[c, s])
        np.testing.assert_allclose(got[c, s], expected, rtol=0, atol=1e-9)
    np.testing.assert_allclose(program.pruned()(weights, inputs), got, rtol=0, atol=1e-12)
    exported = program(weights[:1], inputs[0, :1], backend="cirq")
    np.testing.assert_allclose(exported[0, 0], got[0, 0], rtol=0, atol=1e-9)

    cotangent = rng.normal(size=got.shape[1:])
    values, by_w, by_x = program.vjp(weights[2], inputs[2], cotangent, inputs=True)
    np.testing.assert_allclose(values, got[2], rtol=0, atol=1e-12)
    jacobian = program.gradient(weights[2], inputs[2])[1]
    np.testing.assert_allclose(by_w, (jacobian * cotangent).sum(axis=(1, 2)), rtol=0, atol=1e-9)
    # Cirq's own derivative, along one random direction through the weights and the inputs.
    point, step = np.array([weights[2], inputs[2, 69]]), 1e-6 * rng.normal(size=(2, 3))
    ahead, behind = (reference(circuit, observables, qubits, *point + s) for s in (step, -step))
    by_w = program.vjp(weights[2], inputs[2, 69:], cotangent[69:])[1]
    change = by_w @ step[0] + by_x[69] @ step[1]
    assert change == pytest.approx(np.subtract(ahead, behind) @ cotangent[69] / 2, abs=1e-11)
    return program


@given(seeds, st.integers(1, 5), st.booleans())
def test_reuploading_circuits(seed, width, own_inputs):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    check(cirq.Circuit(random_gates(rng, qubits, 12, W + X)), qubits, rng, own_inputs)


@given(seeds, st.integers(1, 6), st.booleans())
def test_circuits_that_start_from_a_product_state(seed, width, own_inputs):
    rng, qubits = np.random.default_rng(seed), cirq.GridQubit.rect(1, width)
    start = cirq.Circuit(random_gates(rng, qubits, 2 * width, W + X, entangle=False))
    check(start + cirq.Circuit(random_gates(rng, qubits, 6, W)), qubits, rng, own_inputs)


@given(seeds, st.integers(2, 4), st.booleans())
def test_circuits_that_start_from_amplitudes(seed, width, own_inputs):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    start = AmplitudeEncoding(X).on(*(qubits[i] for i in rng.permutation(width)[:2]))
    circuit = cirq.Circuit(start, random_gates(rng, qubits, 6, W))
    program = check(circuit, qubits, rng, own_inputs)
    weights, x = rng.normal(size=(11, 3)), rng.normal(size=3)
    if len(program.formulas):
        assert program.as_quadratic() is None
        program, weights = program.bound(weights[0]), weights[:, :0]
    forms = quadratic_forms(*program.as_quadratic(), weights, 0) @ x @ x / (x @ x)
    np.testing.assert_allclose(forms, program(weights, [x])[:, 0], rtol=0, atol=1e-12)


@given(seeds)
def test_gradient_matches_finite_differences(seed):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(3)
    circuit = cirq.Circuit(random_gates(rng, qubits, 8, W + X))
    program = compile_circuit(circuit, random_observables(rng, qubits), weights=W, inputs=X)
    w, inputs, step = rng.normal(size=3), rng.normal(size=(4, 3)), 1e-6 * np.eye(3)
    values, jacobian = program.gradient(w, inputs)
    np.testing.assert_allclose(values, program([w], inputs)[0], atol=1e-12)
    slopes = (program(w + step, inputs) - program(w - step, inputs)) / 2e-6
    np.testing.assert_allclose(jacobian, slopes, atol=1e-6)


@pytest.mark.parametrize("gate", [cirq.TOFFOLI, cirq.CSWAP, cirq.CCZ**0.3])
def test_wider_gates_that_decompose(gate):
    rng, qubits = np.random.default_rng(0), cirq.LineQubit.range(3)
    check(cirq.Circuit(random_gates(rng, qubits, 9, W + X), gate(*qubits)), qubits, rng)


def test_the_gradient_of_a_deep_circuit_with_half_turns():
    """A half turn's quaternion has no real part, by which the adjoint pass divides."""
    rng, qubits = np.random.default_rng(0), cirq.LineQubit.range(2)
    circuit = cirq.Circuit(random_gates(rng, qubits, 9, W + X))
    for a, b in [qubits, qubits[::-1]] * 20:
        circuit.append([cirq.CNOT(a, b), cirq.X(a), cirq.ry(np.pi + 1e-9 * X[0] * W[0])(b)])
    check(circuit + cirq.Circuit(random_gates(rng, qubits, 9, W + X)), qubits, rng)


def test_chains_of_cz_share_their_changes_of_basis():
    rng, qubits = np.random.default_rng(0), cirq.LineQubit.range(5)
    turns = [list(random_gates(rng, qubits, 9, W + X, entangle=False)) for _ in "ab"]
    chain = [cirq.CZ(a, b) for a, b in itertools.pairwise(qubits)]
    check(cirq.Circuit(turns[0], chain, turns[1], chain), qubits, rng)
    assert len(compile_circuit(cirq.Circuit(chain), [cirq.Z(qubits[0])]).gates) == 4 + 2 * 2


def test_qsim_agrees_on_angles_of_many_turns():
    rng, qubits = np.random.default_rng(0), cirq.LineQubit.range(3)
    circuit = cirq.Circuit(random_gates(rng, qubits, 20, W + X))
    program = compile_circuit(circuit, random_observables(rng, qubits), weights=W, inputs=X)
    values = rng.normal(size=(1, 3)) * 1e4, rng.normal(size=(2, 3))
    np.testing.assert_allclose(program(*values, "qsim"), program(*values), atol=1e-4)


@pytest.mark.parametrize(("seed", "width"), [(0, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 6)])
def test_one_state_at_a_time(monkeypatch, seed, width):
    monkeypatch.setattr(evaluation, "WIDEST_BATCH", 0)
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    start = [AmplitudeEncoding(X).on(qubits[-1], qubits[0])] * (seed % 2)
    circuit = cirq.Circuit(start, random_gates(rng, qubits, 6 * width, W + X))
    program = check(circuit, qubits, rng, own_inputs=seed > 2)
    assert len(program._routes.lone)
    batch = dataclasses.replace(program, gates=np.stack([program.gates, program.gates[::-1]]))
    weights, inputs = rng.normal(size=(2, 3)), rng.normal(size=(2, 5, 3))
    apart = [batch[i](weights[i : i + 1], inputs[i])[0] for i in range(2)]
    np.testing.assert_array_equal(batch(weights, inputs), apart)


@pytest.mark.parametrize("width", [16, 21])
def test_a_wide_circuit(width):
    qubits = cirq.LineQubit.range(width)
    chain = [cirq.CNOT(a, b) for a, b in itertools.pairwise(qubits)]
    circuit = cirq.Circuit(cirq.ry(W[0]).on_each(qubits), chain, cirq.ry(X[0])(qubits[-1]))
    program = compile_circuit(circuit, [cirq.Z(qubits[-1])], weights=W[:1], inputs=X[:1])
    expected = np.cos(0.2) ** width * np.cos(0.3) - np.sin(0.2) * np.sin(0.3)
    assert len(program.wide) == (width == 21)
    assert 2.0**width * 1e-10 < program.seconds < 2.0**width * 1e-7
    tolerance = 1e-4 if len(program.wide) else 1e-12
    assert program([[0.2]], [[0.3]]).item() == pytest.approx(expected, abs=tolerance)
    batch_of_one = dataclasses.replace(program, gates=program.gates[None])
    np.testing.assert_allclose(batch_of_one([[0.2]] * 2, [[0.3]]), expected, atol=1e-4)


def test_the_gradient_of_many_gates_comes_in_parts():
    weights = sympy.symarray("w", (150, 2))
    circuit = cirq.Circuit(cirq.rx(w)(cirq.q(0)) for w in weights.ravel())
    program = compile_circuit(circuit, cirq.Z(cirq.q(0)), weights=weights)
    np.testing.assert_allclose(
        program.gradient(np.full(300, 0.01), None)[1], -np.sin(3), atol=1e-12
    )
