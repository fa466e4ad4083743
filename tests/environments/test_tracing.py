"""Traced arithmetic against NumPy, and traced circuits against Cirq."""

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from metavqc.circuits.lowering import compile_circuit
from metavqc.environments import machine
from metavqc.environments.circuit_tracing import expectations
from metavqc.environments.tracing import Trace

UNARY = [np.cos, np.sin, np.arctan, np.tanh, np.floor, np.rint, np.sign, np.square, np.negative]
UNARY += [lambda a: np.exp(a.clip(-5, 2) if isinstance(a, np.ndarray) else np.clip(a, -5, 2))]
UNARY += [lambda a: np.sqrt(abs(a)), lambda a: (abs(a) + 1) ** -1.5, lambda a: np.tan(np.sin(a))]
BINARY = [np.add, np.subtract, np.multiply, np.maximum, np.minimum, lambda a, b: a / (b * b + 1)]
BINARY += [lambda a, b: a % 0.77 + 0 * b, lambda a, b: np.where((a > b) | ~(b <= 0.3), a, 2 - b)]
BINARY += [lambda a, b: 1.0 * ((a >= 0) & (b != a)), lambda a, b: np.where(a, b, 1)]


@given(st.integers(0, 2**32))
def test_compiled_code_computes_what_numpy_does(seed):
    rng, trace = np.random.default_rng(seed), Trace()
    X, inputs = rng.normal(size=(rng.integers(1, 150), 4)), trace.inputs(4)
    traced, plain = list(inputs), list(X.T)
    for _ in range(25):
        arity = rng.integers(1, 3)
        function, of = rng.choice([UNARY, BINARY][arity - 1]), rng.permutation(len(plain))[:arity]
        for values in (traced, plain):
            values.append(function(*(values[i] for i in of)))
    chosen = rng.integers(len(plain), size=6)
    outputs = [traced[i] for i in chosen]
    fixed = trace.frontier(inputs[:2], outputs)
    folded = machine.evaluate(*trace.compile(inputs[:2], fixed), X[:, :2].copy())
    got = machine.evaluate(
        *trace.compile(fixed + inputs[2:], outputs), np.hstack([folded, X[:, 2:]])
    )
    assert np.isclose(got, np.transpose(plain)[:, chosen], 1e-9, 1e-9).mean() > 0.99  # but for ties


@given(st.integers(0, 2**32))
def test_a_traced_circuit_gives_cirqs_expectations(seed):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(3)
    w, x = sympy.symbols("w:2"), sympy.symbols("x:2")
    angles = [*w, x[0], w[0] * x[1] + w[1], sympy.atan(x[0]) ** 2, 0.3, np.pi / 2, -np.pi]
    circuit = cirq.Circuit(cirq.I.on_each(qubits))
    for _ in range(16):
        a, b = (qubits[i] for i in rng.permutation(3)[:2])
        turn = rng.choice([cirq.rx, cirq.ry, cirq.rz])(angles[rng.integers(len(angles))])(a)
        fixed = [cirq.H(a), cirq.S(a), cirq.CZ(a, b), cirq.CNOT(a, b)]
        circuit.append(turn if rng.random() < 0.6 else fixed[rng.integers(4)])
    a, b, c = qubits
    observables = [cirq.X(a) * 1, cirq.Y(b) * cirq.Z(c), 0.5 * cirq.Z(a) - cirq.Y(a) * cirq.Y(c)]
    program, trace = compile_circuit(circuit, observables, weights=w, inputs=x), Trace()
    leaves, numbers = trace.inputs(4), rng.normal(size=(1, 4))
    code = trace.compile(leaves, expectations(trace, program, leaves[:2], leaves[2:]))
    expected = cirq.Simulator(dtype=np.complex128).simulate_expectation_values(
        circuit, observables, dict(zip(w + x, numbers[0], strict=True))
    )
    assert machine.evaluate(*code, numbers)[0] == pytest.approx(np.real(expected), abs=1e-10)
