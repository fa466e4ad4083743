"""The policies' circuits. The first two are Figures 2 and 1 of Kölle et al. 2024."""

from collections.abc import Iterator

import cirq
import sympy

from metavqc.circuits.amplitude import AmplitudeEncoding
from metavqc.circuits.templates import Qubits, Symbols, cnot_ring


def amplitude(qubits: Qubits, x: Symbols, layers: int) -> cirq.Circuit:
    encoding, weights = AmplitudeEncoding(x), sympy.numbered_symbols("w")
    circuit = cirq.Circuit(encoding.on(*qubits[: encoding.num_qubits()]))
    circuit.append([cnot_ring(qubits), *_rot_each(qubits, weights)] for _ in range(layers))
    return circuit


def variational(qubits: Qubits, x: Symbols, layers: int) -> cirq.Circuit:
    """x holds each qubit's Ry angle, then each qubit's Rz angle."""
    weights, circuit = sympy.numbered_symbols("w"), cirq.Circuit()
    for qubit, first, second in zip(qubits, x, x[len(qubits) :], strict=False):
        circuit.append([cirq.H(qubit), cirq.ry(first)(qubit), cirq.rz(second)(qubit)])
    circuit.append([cnot_ring(qubits), *_rot_each(qubits, weights)] for _ in range(layers))
    return circuit


def reuploading(qubits: Qubits, x: Symbols, layers: int) -> cirq.Circuit:
    """x holds the features once for each layer (Pérez-Salinas et al. 2020).

    Spare qubits repeat features. Spare features share a qubit, on alternating axes.
    """
    weights, features = sympy.numbered_symbols("w"), len(x) // layers
    # On the equator, ⟨Z⟩ starts at zero and is most sensitive to every angle.
    circuit = cirq.Circuit(cirq.H.on_each(qubits))
    for layer in range(layers):
        for slot in range(max(features, len(qubits))):
            turn = cirq.rz if slot // len(qubits) % 2 else cirq.ry
            circuit.append(turn(x[layer * features + slot % features])(qubits[slot % len(qubits)]))
        circuit.append([*_rot_each(qubits, weights), cnot_ring(qubits)])
    circuit.append(_rot_each(qubits, weights))
    return circuit


def real_layers(qubits: Qubits, x: Symbols, layers: int) -> cirq.Circuit:
    """Ry on each qubit, with a ring of CZ between layers, read in X. x holds every angle."""
    circuit, angles = cirq.Circuit(), iter(x)
    for layer in range(layers):
        circuit.append(cirq.CZ(*cnot.qubits) for cnot in cnot_ring(qubits) if layer)
        circuit.append(cirq.ry(next(angles))(qubit) for qubit in qubits)
    circuit.append(cirq.H.on_each(qubits))
    return circuit


def _rot_each(qubits: Qubits, weights: Iterator[sympy.Symbol]) -> list[cirq.Operation]:
    """Rot(α, β, γ) on each qubit: Rz(α), then Ry(β), then Rz(γ)."""
    return [turn(next(weights))(qubit) for qubit in qubits for turn in (cirq.rz, cirq.ry, cirq.rz)]
