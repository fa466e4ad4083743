"""The exact outcome probabilities of a noisy native circuit, on qsim.

qsim's own noise is by trajectories: a simulation for each shot. Instead we give it the density
matrix as a vector, with a ket wire and a bra wire for each qubit, and each noisy gate as its
superoperator. One simulation then gives a sample's exact distribution, for any number of shots.
"""

from collections import defaultdict
from functools import lru_cache

import cirq
import numpy as np
import qsimcirq

from metavqc.errors import UserError
from metavqc.hardware.device import Device
from metavqc.hardware.native import NativeCircuit
from metavqc.hardware.schedule import narrow_order

MAX_QUBITS = 12  # in play at once; the state then takes 128 MB

Block = tuple[tuple[int, ...], np.ndarray]  # qubits, and a superoperator on them for each sample


def distributions(circuit: NativeCircuit, device: Device) -> np.ndarray:
    """[samples, outcomes]. An outcome's highest bit is the first output."""
    blocks = _blocks(circuit, device)
    order = narrow_order(tuple(qubits for qubits, _ in blocks), circuit.measured)
    width = -(-order.peak // 2)
    if width > MAX_QUBITS:
        raise UserError(
            f"the routed circuit keeps {width} qubits in play at once, and emulation holds at "
            f"most {MAX_QUBITS}; train it with fewer features or layers"
        )
    wires = cirq.LineQubit.range(order.peak)
    placed, bits = _assign_wires([blocks[index] for index in order.blocks], circuit.measured, wires)
    outcomes = np.zeros(1, dtype=int)
    for wire in bits:
        outcomes = np.add.outer(outcomes, [0, 1 << (order.peak - 1 - wire.x)]).ravel()

    # One thread, so that the rounding does not depend on the machine's cores.
    simulator = qsimcirq.QSimSimulator(qsimcirq.QSimOptions(cpu_threads=1))
    result = np.empty((len(circuit), len(outcomes)))
    for sample in range(len(circuit)):
        moments = [
            cirq.Moment.from_ops(cirq.MatrixGate(matrices[sample], unitary_check=False).on(*on))
            for on, matrices in placed
        ]
        _, state, _ = simulator.simulate_into_1d_array(cirq.Circuit.from_moments(*moments))
        result[sample] = state[outcomes].real
    return result


def _blocks(circuit: NativeCircuit, device: Device) -> list[Block]:
    """The circuit as one superoperator for each run of gates on a pair of qubits.

    A qubit's last block also measures or discards it, which returns its wires to 0.
    """
    identity = np.broadcast_to(np.eye(4), (len(circuit), 4, 4))
    pending: dict[int, np.ndarray] = defaultdict(lambda: identity)
    blocks: list[Block] = []
    latest: dict[int, int] = {}
    for gate in circuit.gates:
        unitaries = gate.matrices()
        noise = _depolarising(gate.error(device), len(gate.qubits))
        noisy = noise @ _kron(unitaries, unitaries.conj())
        if len(gate.qubits) == 1:
            pending[gate.qubits[0]] = noisy @ pending[gate.qubits[0]]
            continue
        a, b = gate.qubits
        block = _by_qubit(noisy) @ _kron(pending[a], pending[b])
        pending[a] = pending[b] = identity
        if a in latest and latest[a] == latest.get(b):
            blocks[latest[a]] = gate.qubits, block @ blocks[latest[a]][1]
        else:
            latest[a] = latest[b] = len(blocks)
            blocks.append((gate.qubits, block))
    for qubit in circuit.qubits:
        up, down = device.qubits[qubit].readout_error if qubit in circuit.measured else (0, 1)
        # From the populations ρ00 and ρ11 to the bit that is read, on the ket wire.
        end = np.zeros((4, 4))
        end[np.ix_([0, 2], [0, 3])] = [[1 - up, down], [up, 1 - down]]
        end = end @ pending[qubit]
        if qubit not in latest:
            blocks.append(((qubit,), end))
            continue
        pair, block = blocks[latest[qubit]]
        both = _kron(end, identity) if qubit == pair[0] else _kron(identity, end)
        blocks[latest[qubit]] = pair, both @ block
    return blocks


def _assign_wires(
    blocks: list[Block], measured: tuple[int, ...], wires: list[cirq.LineQubit]
) -> tuple[list[tuple[list[cirq.LineQubit], np.ndarray]], list[cirq.LineQubit]]:
    """Each block's wires and matrices, and the wire on which each output ends."""
    last = {qubit: index for index, (qubits, _) in enumerate(blocks) for qubit in qubits}
    free, held, placed = list(wires), {}, []
    for index, (qubits, matrices) in enumerate(blocks):
        for qubit in qubits:
            if qubit not in held:
                held[qubit] = free.pop(), free.pop()
        placed.append(([wire for qubit in qubits for wire in held[qubit]], matrices))
        for qubit in qubits:
            if last[qubit] == index:
                free += held[qubit][1:] if qubit in measured else held[qubit]
    return placed, [held[qubit][0] for qubit in measured]


def _kron(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    size = left.shape[1] * right.shape[1]
    return (left[:, :, None, :, None] * right[:, None, :, None, :]).reshape(-1, size, size)


@lru_cache
def _depolarising(error: float, qubits: int) -> np.ndarray:
    return cirq.kraus_to_superoperator(cirq.kraus(cirq.depolarize(error, n_qubits=qubits)))


def _by_qubit(superoperators: np.ndarray) -> np.ndarray:
    """From both kets first, as Cirq has them, to each qubit's ket and bra side by side."""
    wires = superoperators.reshape(-1, *(2,) * 8)
    return wires.transpose(0, 1, 3, 2, 4, 5, 7, 6, 8).reshape(-1, 16, 16)
