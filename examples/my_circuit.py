"""A policy circuit of your own: `policy: {circuit: examples.my_circuit:circuit}`."""

import itertools

import cirq
import sympy


def circuit(qubits: list[cirq.LineQubit], inputs: list[sympy.Symbol], layers=2) -> cirq.Circuit:
    """Every symbol that is not an input is a weight. Action a reads Z on qubit a."""
    weights = sympy.numbered_symbols("theta")
    gates = []
    for _ in range(layers):
        gates += [cirq.rx(x)(qubit) for x, qubit in zip(inputs, itertools.cycle(qubits))]
        gates += [cirq.XX(a, b) ** next(weights) for a, b in itertools.pairwise(qubits)]
        gates += [cirq.rx(next(weights))(qubit) for qubit in qubits]
        gates += [cirq.CZ(a, b) for a, b in itertools.pairwise(qubits)]
        gates += [cirq.ry(next(weights))(qubit) for qubit in qubits]
    return cirq.Circuit(gates)
