"""Angles that are not linear, and the edits and derivatives of Programs that have them."""

import dataclasses
import io

import cirq
import numpy as np
import pytest
import sympy

from metavqc import AmplitudeEncoding, UserError, compile_circuit
from metavqc.circuits.angles import _IN_OTHER_TERMS
from metavqc.engine import edits
from metavqc.engine.formulas import FUNCTIONS
from metavqc.engine.program import Program

a, b, c = cirq.LineQubit.range(3)
W, X = sympy.symbols("w:3"), sympy.symbols("x:3")
(w0, w1, w2), (x0, x1, x2) = W, X
RNG = np.random.default_rng(0)
WEIGHTS, INPUTS = RNG.normal(size=(4, 3)), RNG.normal(size=(70, 3))


def lone(angle):
    return compile_circuit(cirq.Circuit(cirq.ry(angle)(a)), cirq.Z(a), weights=W, inputs=X)


def mixed(reupload=True, amplitudes=False):
    """Every kind of angle, on a state vector or, with no later upload, on the Pauli route."""
    first = [w0 * x0 + w1, 2 * x1, sympy.atan(x2), (np.pi - x1) * (np.pi - x2), w1 * w2, 0.3]
    first += [sympy.tanh(w0 * x0 + w2 * x1), w2**2 * sympy.sin(x0), w1 * sympy.cos(w0 * x0)]
    circuit = cirq.Circuit([AmplitudeEncoding([x0, x2, x0])(c, a)] * amplitudes)
    circuit.append((cirq.ry, cirq.rx)[i // 2 % 2](t)((a, b)[i % 2]) for i, t in enumerate(first))
    circuit.append([cirq.CNOT(a, b), cirq.rx(w2 * x1 if reupload else sympy.exp(w2))(b)])
    circuit.append([cirq.CNOT(b, c), cirq.ry(w0)(c), cirq.rx(0.4)(c)])
    observables = [cirq.Z(c), cirq.X(a) * cirq.Y(b) + 0.5 * cirq.Z(b)]
    return circuit, observables, compile_circuit(circuit, observables, weights=W, inputs=X)


KINDS = pytest.mark.parametrize("kind", [(True, False), (False, False), (True, True)])


@pytest.mark.parametrize(
    ("angle", "radians"),
    [
        (w0 * x0 + 0.25, 0.67),
        (sympy.atan(x0), np.arctan(0.6)),
        (2 * (sympy.pi - x0) * (sympy.pi - x1), 2 * (np.pi - 0.6) * (np.pi - 1.3)),
        (x0**w0 / (1 + 2**x1), 0.6**0.7 / (1 + 2**1.3)),
    ],
)
def test_known_angles(angle, radians):
    assert lone(angle)([[0.7, 0, 0]], [[0.6, 1.3, 0]]).item() == pytest.approx(np.cos(radians))


@pytest.mark.parametrize("name", [*FUNCTIONS, *_IN_OTHER_TERMS])
def test_each_function_and_its_derivative_match_sympy(name):
    shift = name in ("acosh", "asec", "acsc", "acoth")
    binary = name in FUNCTIONS and len(FUNCTIONS[name].slopes) == 2
    angle = getattr(sympy, name)(*([w0, x0] if binary else [w0 * x0 + int(shift)]))

    def exact(w, x):
        return float(sympy.cos(angle).subs({w0: w, x0: x}))

    values, by_w, by_x = lone(angle).vjp([0.7, 0, 0], [[0.6, 0, 0]], [[1]], inputs=True)
    assert values.item() == pytest.approx(exact(0.7, 0.6), abs=1e-12)
    slopes = (
        exact(0.7 + 1e-6, 0.6) - exact(0.7 - 1e-6, 0.6),
        exact(0.7, 0.6 + 1e-6) - exact(0.7, 0.6 - 1e-6),
    )
    np.testing.assert_allclose([by_w[0], by_x[0, 0]], np.divide(slopes, 2e-6), atol=1e-8)


@KINDS
def test_every_kind_of_angle_matches_cirq(kind, monkeypatch):
    circuit, observables, program = mixed(*kind)
    values = dict(zip([*W, *X], [*WEIGHTS[3], *INPUTS[69]], strict=True))
    simulator = cirq.Simulator(dtype=np.complex128)
    expected = np.real(simulator.simulate_expectation_values(circuit, observables, values))
    got = program(WEIGHTS, INPUTS)
    np.testing.assert_allclose(got[3, 69], expected, atol=1e-9)
    np.testing.assert_allclose(program(WEIGHTS[3:], INPUTS[69:], "cirq")[0, 0], expected, atol=1e-9)
    symbolic = program.to_cirq(x=INPUTS[69])
    exported = simulator.simulate_expectation_values(symbolic, observables, values)
    np.testing.assert_allclose(exported, expected, atol=1e-9)
    monkeypatch.setattr("metavqc.engine.program._FORMULA_VALUES", 1)
    np.testing.assert_array_equal(program(WEIGHTS, INPUTS), got)
    batch = dataclasses.replace(program, gates=np.stack([program.gates] * 4))
    np.testing.assert_array_equal(batch(WEIGHTS, np.stack([INPUTS] * 4)), got)


@KINDS
@pytest.mark.parametrize(("backend", "samples"), [("fast", 70), ("cirq", 1)])
def test_vjp_matches_finite_differences(kind, backend, samples):
    program, w, inputs = mixed(*kind)[2], WEIGHTS[0], INPUTS[:samples]
    cotangent, step = np.random.default_rng(1).normal(size=(samples, 2)), 1e-6 * np.eye(3)
    values, by_w, by_x = program.vjp(w, inputs, cotangent, backend, inputs=True)
    np.testing.assert_allclose(values, program([w], inputs)[0], atol=1e-12)
    slopes = (program(w + step, inputs) - program(w - step, inputs)) / 2e-6
    np.testing.assert_allclose(by_w, (slopes * cotangent).sum(axis=(1, 2)), atol=1e-7)
    np.testing.assert_allclose(program.vjp(w, inputs, cotangent)[1], by_w, atol=1e-12)
    np.testing.assert_allclose(program.gradient(w, inputs)[1], slopes, atol=1e-7)
    ahead, behind = (program([w] * 3, inputs + sign * step[:, None]) for sign in (1, -1))
    np.testing.assert_allclose(by_x.T, ((ahead - behind) * cotangent).sum(axis=2) / 2e-6, atol=1e-7)


@KINDS
def test_edits_keep_the_outputs(kind):
    program, w = mixed(*kind)[2], WEIGHTS[0]
    expected = program([w], INPUTS)

    def same(edited, weights):
        np.testing.assert_allclose(edited([weights], INPUTS), expected, atol=1e-12)

    same(program.bound(w), [])
    np.testing.assert_allclose(program.bound(w).angles(None, INPUTS), program.angles(w, INPUTS))
    still = INPUTS * [0, 0, 1] + [0, 0.4, 0]
    shorter = edits.without_constants(program, still)
    assert len(shorter.gates) < len(program.gates)
    np.testing.assert_allclose(shorter([w], still), program([w], still), atol=1e-12)
    if not len(program.amplitudes):
        assert shorter.inputs_read() == [2]
        both = edits.side_by_side([lone(w1 * sympy.sin(x1)), program])([[1, 2, 3, *w]], INPUTS)
        np.testing.assert_allclose(both[..., 1:], expected, atol=1e-12)
        np.testing.assert_allclose(both[0, :, 0], np.cos(2 * np.sin(INPUTS[:, 1])), atol=1e-12)


def test_a_bound_product_is_a_scaled_input():
    program = lone(w0 * x1 + w2)
    assert [program.symbol_names()[s] for s in program.symbols] == ["w2", "w0*x1"]
    assert (program.uploads().tolist(), program.trained().tolist()) == ([0, 1], [1, 1])
    bound = program.bound([2, 0, 0.5])
    assert bound.gates[["symbol", "scale", "offset"]].tolist() == [(-1, 0, 0.5), (1, 2, 0)]
    assert not len(bound.formulas)


def test_formulas_are_stored_as_plain_arrays():
    program, file = mixed()[2], io.BytesIO()
    np.savez(file, **program.to_arrays())
    loaded = Program.from_arrays(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
    np.testing.assert_array_equal(loaded(WEIGHTS, INPUTS), program(WEIGHTS, INPUTS))
    assert loaded.two_qubit_gates == 2


def test_an_angle_outside_its_domain_is_named():
    with pytest.raises(UserError, match=r"the angle asin\(x1\) is not finite"):
        lone(sympy.asin(x1))(WEIGHTS, INPUTS)
