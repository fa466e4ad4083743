"""The classifiers' circuits. Each takes qubits and a symbol for each feature, as a user's does.

Every other symbol in a circuit is a trainable angle.
"""

import math

import cirq
import sympy

from metavqc.circuits.templates import Qubits, Symbols, cnot_ring


def encoding(qubits: Qubits, inputs: Symbols) -> cirq.Circuit:
    """One Ry for each feature. Further features wrap round, by Rx and Ry in turn.

    Further qubits repeat the features, so that none is left blank.
    """
    circuit = cirq.Circuit()
    for i in range(max(len(qubits), len(inputs))):
        lap, qubit = divmod(i, len(qubits))
        circuit.append((cirq.rx if lap % 2 else cirq.ry)(inputs[i % len(inputs)])(qubits[qubit]))
    return circuit


def ring(qubits: Qubits, inputs: Symbols, layers: int) -> cirq.Circuit:
    """Mordacci and Amoretti's baseline: the encoding, then layers of Ry and a ring of CNOTs."""
    circuit, angles = encoding(qubits, inputs), sympy.numbered_symbols("w")
    for _ in range(layers):
        circuit.append(cirq.ry(next(angles))(qubit) for qubit in qubits)
        circuit.append(cnot_ring(qubits))
    return circuit


def reupload(qubits: Qubits, inputs: Symbols, layers: int) -> cirq.Circuit:
    """Data re-uploading (Pérez-Salinas et al., Quantum 4, 2020), gathered on the first qubit.

    In each layer every qubit takes every feature. Each other qubit then turns the first one by a
    trainable angle, whose sign is its own state. All data enters before the first CNOT, so the
    engine needs no state vector.
    """
    readout, angles = qubits[0], sympy.numbered_symbols("w")
    # On the equator, ⟨Z⟩ responds most to a small turn.
    circuit = cirq.Circuit(cirq.ry(math.pi / 2).on_each(qubits))
    for qubit in qubits:
        for layer in range(layers):
            if layer:
                circuit.append(cirq.rz(next(angles))(qubit))
            circuit.append(cirq.ry(angle)(qubit) for angle in (*inputs, next(angles)))
    for qubit in qubits[1:]:
        link = cirq.CNOT(qubit, readout)
        circuit.append([link, cirq.ry(next(angles))(readout), link])
    return circuit
