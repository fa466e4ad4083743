"""Circuits of native gates, for a batch of samples at once."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import cirq
import numpy as np

from metavqc.hardware.device import Device, edge

X, Y, Z = (cirq.unitary(gate) for gate in (cirq.X, cirq.Y, cirq.Z))
ENTANGLERS = {"cz": cirq.CZ, "iswap": cirq.ISWAP}


class Gate(NamedTuple):
    name: str  # Braket's: prx, rx, rz, cz or iswap
    qubits: tuple[int, ...]
    angles: np.ndarray  # [samples, parameters]

    def error(self, device: Device) -> float:
        """The chance of a random Pauli error after it. An rz is virtual, so it has none."""
        if self.name in ENTANGLERS:
            return device.edges[edge(*self.qubits)]
        return 0.0 if self.name == "rz" else device.qubits[self.qubits[0]].gate_error

    def matrices(self) -> np.ndarray:
        """A one-qubit gate's unitary for each sample."""
        if self.name == "prx":
            phase = self.angles[:, 1, None, None]
            return rotation(np.cos(phase) * X + np.sin(phase) * Y, self.angles[:, 0])
        return rotation(X if self.name == "rx" else Z, self.angles[:, 0])

    def to_cirq(self, sample: int) -> cirq.Operation:
        qubits = [cirq.LineQubit(qubit) for qubit in self.qubits]
        if self.name in ENTANGLERS:
            return ENTANGLERS[self.name].on(*qubits)
        angles = self.angles[sample].tolist()
        if self.name == "prx":
            turn, phase = (angle / np.pi for angle in angles)
            return cirq.PhasedXPowGate(exponent=turn, phase_exponent=phase).on(*qubits)
        return (cirq.rx if self.name == "rx" else cirq.rz)(angles[0]).on(*qubits)


@dataclass(frozen=True)
class NativeCircuit:
    """The same gates for every sample; only their angles differ."""

    gates: list[Gate]
    measured: tuple[int, ...]  # the physical qubit of each output

    def __len__(self) -> int:
        return len(self.gates[0].angles)

    def __getitem__(self, samples: slice) -> "NativeCircuit":
        return replace(self, gates=[g._replace(angles=g.angles[samples]) for g in self.gates])

    @property
    def qubits(self) -> list[int]:
        return sorted({qubit for gate in self.gates for qubit in gate.qubits})

    @property
    def two_qubit_gates(self) -> int:
        return sum(gate.name in ENTANGLERS for gate in self.gates)

    @property
    def depth(self) -> int:
        """Layers of gates that take time, which a virtual rz does not."""
        layers: dict[int, int] = defaultdict(int)
        for gate in self.gates:
            layer = max(layers[qubit] for qubit in gate.qubits) + (gate.name != "rz")
            layers.update(dict.fromkeys(gate.qubits, layer))
        return max(layers.values())

    def size(self) -> dict[str, int]:
        """The columns that describe the circuit in a row of results."""
        return {
            "qubits": len(self.qubits),
            "two_qubit_gates": self.two_qubit_gates,
            "depth": self.depth,
        }

    def expected_errors(self, device: Device) -> float:
        """The mean number of gate and readout errors in a shot."""
        readout = sum(sum(device.qubits[qubit].readout_error) / 2 for qubit in self.measured)
        return readout + sum(gate.error(device) for gate in self.gates)

    def to_cirq(self, sample: int) -> cirq.Circuit:
        """One sample's gates, without noise or measurement. LineQubits are physical qubits."""
        return cirq.Circuit(gate.to_cirq(sample) for gate in self.gates)

    def to_qasm(self, sample: int) -> str:
        """One sample's program in Braket's OpenQASM 3, to be run verbatim."""
        lines = [
            "OPENQASM 3.0;",
            f"bit[{len(self.measured)}] b;",
            "#pragma braket verbatim",
            "box{",
        ]
        for gate in self.gates:
            angles = ", ".join(map(repr, gate.angles[sample].tolist()))
            call = f"{gate.name}({angles})" if angles else gate.name
            lines.append(f"{call} {', '.join(f'${qubit}' for qubit in gate.qubits)};")
        lines.append("}")
        lines += [f"b[{bit}] = measure ${qubit};" for bit, qubit in enumerate(self.measured)]
        return "\n".join(lines)


def rotation(axis: np.ndarray, angles: np.ndarray | float) -> np.ndarray:
    """exp(-i angle axis / 2) for each angle."""
    half = np.asarray(angles)[..., None, None] / 2
    return np.cos(half) * np.eye(2) - 1j * np.sin(half) * axis
