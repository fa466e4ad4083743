"""Circuits of native gates, for a batch of samples at once."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import cirq
import numpy as np

from metavqc.hardware.device import Device, edge

X, Y, Z = (cirq.unitary(gate) for gate in (cirq.X, cirq.Y, cirq.Z))
# The ion traps' gates always get the angle π/2, at which they entangle fully.
ENTANGLERS = {
    "cz": cirq.CZ,
    "iswap": cirq.ISWAP,
    "zz": cirq.ZZ**0.5,
    "xx": cirq.XX**0.5,
    "ms": cirq.XX**0.5,  # turned about Z by a phase for each qubit
}
FIXED_TILTS = {"gpi": np.pi, "gpi2": np.pi / 2}  # IonQ's pulses are prx with only the phase free


class Gate(NamedTuple):
    name: str  # Braket's: prx, rx, rz, gpi, gpi2 or an entangler
    qubits: tuple[int, ...]
    angles: np.ndarray  # [samples, parameters]

    def error(self, device: Device) -> float:
        """The chance of a random Pauli error after it. An rz is virtual, so it has none."""
        if self.name in ENTANGLERS:
            return device.edges[edge(*self.qubits)]
        return 0.0 if self.name == "rz" else device.qubits[self.qubits[0]].gate_error

    def matrices(self) -> np.ndarray:
        """The unitary for each sample, up to a phase."""
        if self.name in ENTANGLERS:
            phases = self.angles[:, :2] if self.name == "ms" else np.zeros((len(self.angles), 2))
            frame = np.exp(1j * phases @ [[0, 0, 1, 1], [0, 1, 0, 1]])
            return frame[:, :, None] * cirq.unitary(ENTANGLERS[self.name]) * frame[:, None].conj()
        if self.name in ("rx", "rz"):
            return rotation(X if self.name == "rx" else Z, self.angles[:, 0])
        phase = self.angles[:, -1, None, None]
        tilt = FIXED_TILTS.get(self.name, self.angles[:, 0])
        return rotation(np.cos(phase) * X + np.sin(phase) * Y, tilt)

    def to_cirq(self, sample: int) -> cirq.Operation:
        qubits = [cirq.LineQubit(qubit) for qubit in self.qubits]
        angles = self.angles[sample].tolist()
        if self.name == "ms":  # Cirq's own has no phases
            return cirq.MatrixGate(self.matrices()[sample], name="MS").on(*qubits)
        if self.name in ENTANGLERS:
            return ENTANGLERS[self.name].on(*qubits)
        if self.name in ("rx", "rz"):
            return (cirq.rx if self.name == "rx" else cirq.rz)(angles[0]).on(*qubits)
        turn, phase = FIXED_TILTS.get(self.name, angles[0]) / np.pi, angles[-1] / np.pi
        return cirq.PhasedXPowGate(exponent=turn, phase_exponent=phase).on(*qubits)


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
