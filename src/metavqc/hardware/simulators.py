"""The reference backends for a noisy native circuit: qsim, and Cirq's density matrix simulator."""

from functools import reduce

import cirq
import numpy as np
import qsimcirq

from metavqc.engine import density
from metavqc.errors import UserError
from metavqc.hardware.device import Device
from metavqc.hardware.native import Gate, NativeCircuit
from metavqc.hardware.noise import own_channels, with_errors
from metavqc.hardware.planning import plan_native

CIRQ_MAX_QUBITS = 10
CHUNK = 100  # samples whose matrices are in memory at once


def noisy_circuit(circuit: NativeCircuit, sample: int, device: Device) -> cirq.Circuit:
    """One sample's gates and channels, without the readout."""
    order = own_channels(circuit, sample, device)
    items = [circuit.gates[n] if isinstance(n, int) else n for n in order]
    return cirq.Circuit(
        item.to_cirq(sample)
        if isinstance(item, Gate)
        else [gate.on(*map(cirq.LineQubit, item.qubits)) for gate in item.to_cirq()]
        for item in with_errors(items, circuit.measured, device)
    )


def on_cirq(circuit: NativeCircuit, device: Device) -> np.ndarray:
    """Gate by gate: slow, and plain enough to check the others by."""
    if len(circuit.qubits) > CIRQ_MAX_QUBITS:
        raise UserError(
            f"the circuit has {len(circuit.qubits)} qubits, and the cirq backend emulates at most "
            f"{CIRQ_MAX_QUBITS}; use fast"
        )
    order = cirq.QubitOrder.explicit(map(cirq.LineQubit, circuit.measured), cirq.QubitOrder.DEFAULT)
    errors = [device.qubits[qubit].readout_error for qubit in circuit.measured]
    confusion = reduce(np.kron, [np.array([[1 - up, up], [down, 1 - down]]) for up, down in errors])
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    rows = []
    for sample in range(len(circuit)):
        result = simulator.simulate(noisy_circuit(circuit, sample, device), qubit_order=order)
        populations = result.final_density_matrix.diagonal().real
        rows.append(populations.reshape(len(confusion), -1).sum(axis=1) @ confusion)
    return np.array(rows)


def on_qsim(circuit: NativeCircuit, device: Device) -> np.ndarray:
    """qsim's own noise is by trajectories, a simulation for each shot. Instead we give it the
    density matrix as a vector, and each noisy gate as its transfer matrix.
    """
    plan, rotations = plan_native(circuit, device)
    angles = circuit.angles()[:, rotations["symbol"]] * rotations["scale"] + rotations["offset"]
    # One thread, so that the rounding does not depend on the machine's cores.
    simulator = qsimcirq.QSimSimulator(qsimcirq.QSimOptions(cpu_threads=1))
    rows = []
    for start in range(0, len(circuit), CHUNK):
        gates = _qsim_gates(plan, rotations["kind"], angles[start : start + CHUNK])
        for sample in range(len(gates[0][1])):
            moments = [
                cirq.Moment.from_ops(cirq.MatrixGate(matrices[sample], unitary_check=False).on(*on))
                for on, matrices in gates
            ]
            _, state, _ = simulator.simulate_into_1d_array(cirq.Circuit.from_moments(*moments))
            rows.append(state[plan.outcomes].real.clip(0).astype(float))
    return rows / np.sum(rows, axis=1, keepdims=True)  # single precision leaves sums near 1


def _qsim_gates(
    plan: density.Plan, axes: np.ndarray, angles: np.ndarray
) -> list[tuple[list[cirq.LineQubit], np.ndarray]]:
    """Wires, and a matrix for each sample. A qubit that leaves play returns its wires to 0."""
    identity = np.broadcast_to(np.eye(4), (len(angles), 4, 4))
    gates, waiting, matrix = [], {}, identity
    for kind, index, _, low, high, second_low, second_high in plan.steps.tolist():
        bits = [bit for bit in (high, low, second_high, second_low) if bit]
        wires = [cirq.LineQubit(-bit) for bit in bits]  # Cirq's first qubit is the highest bit
        if kind == density.ROTATE:
            a, b = 1 + (axes[index] + 1) % 3, 1 + (axes[index] + 2) % 3
            cos, sin, turn = np.cos(angles[:, index]), np.sin(angles[:, index]), identity.copy()
            turn[:, [a, a, b, b], [a, b, a, b]] = np.transpose([cos, -sin, sin, cos])
            matrix = turn @ matrix
        elif kind == density.FIXED:
            matrix = plan.singles[index] @ matrix
        elif kind in (density.OPEN, density.APPLY):
            start = np.outer([1, 0, 0, 1], [1, 0, 0, 0]) if kind == density.OPEN else np.eye(4)
            waiting[low], matrix = matrix @ start, identity
        elif kind == density.PAIR:
            sides = (waiting.pop(bit, identity) for bit in (low, second_low))
            both = np.einsum("sac,sbd->sabcd", *sides).reshape(-1, 16, 16)
            gates.append((wires, plan.pairs[index] @ both))
        else:
            end = matrix if kind == density.MEASURE else np.diag([1, 0, 0, 0])
            gates.append((wires, end @ waiting.pop(low, identity)))
            matrix = identity
    return gates
