"""Emulates a device: depolarising noise after each gate, readout error, then seeded shots."""

from functools import reduce

import cirq
import numpy as np

from metavqc.errors import UserError
from metavqc.hardware import density
from metavqc.hardware.device import Device
from metavqc.hardware.native import NativeCircuit

CHUNK = 100  # samples whose matrices are in memory at once
CIRQ_MAX_QUBITS = 10


def distributions(circuit: NativeCircuit, device: Device, backend: str = "qsim") -> np.ndarray:
    """[samples, outcomes]: exact chances under noise. An outcome's highest bit is output 0."""
    simulate = density.distributions if backend == "qsim" else _on_cirq
    chunks = [simulate(circuit[i : i + CHUNK], device) for i in range(0, len(circuit), CHUNK)]
    # qsim's single precision leaves sums that are not quite 1.
    chances = np.maximum(np.concatenate(chunks), 0)
    return chances / chances.sum(axis=1, keepdims=True)


def expectations(weights: np.ndarray) -> np.ndarray:
    """⟨Z⟩ of each output, from the outcomes' chances or counts."""
    outputs = weights.shape[1].bit_length() - 1
    bits = np.arange(2**outputs)[:, None] >> np.arange(outputs)[::-1] & 1
    return np.einsum("so,oq->sq", weights, 1 - 2 * bits) / weights.sum(axis=1, keepdims=True)


def measure(chances: np.ndarray, shots: int, seed: int, device: str) -> np.ndarray:
    """⟨Z⟩ of each output as `shots` shots estimate it. Devices draw independently."""
    rng = np.random.default_rng([seed, shots, *device.encode()])
    return expectations(rng.multinomial(shots, chances))


def _on_cirq(circuit: NativeCircuit, device: Device) -> np.ndarray:
    """Gate by gate on Cirq's density matrix simulator: slow, and plain enough to check qsim by."""
    if len(circuit.qubits) > CIRQ_MAX_QUBITS:
        raise UserError(
            f"the circuit has {len(circuit.qubits)} qubits, and the cirq backend emulates at most "
            f"{CIRQ_MAX_QUBITS}; use qsim"
        )
    others = [qubit for qubit in circuit.qubits if qubit not in circuit.measured]
    order = [cirq.LineQubit(qubit) for qubit in (*circuit.measured, *others)]
    errors = [device.qubits[qubit].readout_error for qubit in circuit.measured]
    confusion = reduce(np.kron, [np.array([[1 - up, up], [down, 1 - down]]) for up, down in errors])
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    rows = []
    for sample in range(len(circuit)):
        noisy = cirq.Circuit()
        for gate in circuit.gates:
            noisy.append(operation := gate.to_cirq(sample))
            if error := gate.error(device):
                noisy.append(cirq.depolarize(error, len(gate.qubits)).on(*operation.qubits))
        state = simulator.simulate(noisy, qubit_order=order).final_density_matrix
        rows.append(state.diagonal().real.reshape(len(confusion), -1).sum(axis=1) @ confusion)
    return np.array(rows)
