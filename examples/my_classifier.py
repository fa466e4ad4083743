"""A classifier circuit of your own. In params.yaml: `ansatz: examples.my_classifier:circuit`."""

import itertools

import cirq
import sympy


def circuit(qubits: list[cirq.LineQubit], inputs: list[sympy.Symbol]) -> cirq.Circuit:
    """Every symbol that is not an input is a weight. The class is read from Z on qubit 0."""
    weights = sympy.numbered_symbols("theta")
    gates = [cirq.ry(x)(qubit) for x, qubit in zip(inputs, itertools.cycle(qubits))]
    # A tree: each round folds every second qubit into its neighbour.
    while len(qubits) > 1:
        gates += [cirq.ry(next(weights))(qubit) for qubit in qubits]
        gates += map(cirq.CNOT, qubits[1::2], qubits[::2])
        qubits = qubits[::2]
    return cirq.Circuit(gates, cirq.ry(next(weights))(qubits[0]))
