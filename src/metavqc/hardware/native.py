"""Circuits of native gates, for a batch of samples at once."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from metavqc.hardware.device import ENTANGLERS

if TYPE_CHECKING:
    import cirq

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
# Up to a phase. The ion traps' gates always get the angle π/2, at which they entangle fully.
_XX = (np.eye(4) - 1j * np.kron(PAULIS[1], PAULIS[1])) / np.sqrt(2)
UNITARIES = {
    "cz": np.diag([1, 1, 1, -1]),
    "iswap": np.diag([1, 1j, 1j, 1])[[0, 2, 1, 3]],
    "zz": np.diag([1, 1j, 1j, 1]),
    "xx": _XX,
    "ms": _XX,  # turned about Z by a phase for each qubit
}
FIXED_TILTS = {"gpi": np.pi, "gpi2": np.pi / 2}  # IonQ's pulses are prx with only the phase free


class Gate(NamedTuple):
    name: str  # Braket's: prx, rx, rz, gpi, gpi2 or an entangler
    qubits: tuple[int, ...]
    angles: np.ndarray  # [samples, parameters]

    def to_cirq(self, sample: int) -> "cirq.Operation":
        import cirq

        qubits = [cirq.LineQubit(qubit) for qubit in self.qubits]
        angles = self.angles[sample].tolist()
        if self.name == "ms":  # Cirq's own has no phases
            frame = np.exp(1j * np.array([0, angles[1], angles[0], angles[0] + angles[1]]))
            return cirq.MatrixGate(frame[:, None] * _XX * frame.conj(), name="MS").on(*qubits)
        if self.name in ENTANGLERS:
            gates = {"cz": cirq.CZ, "iswap": cirq.ISWAP, "zz": cirq.ZZ**0.5, "xx": cirq.XX**0.5}
            return gates[self.name].on(*qubits)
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

    def angles(self) -> np.ndarray:
        """[samples, angles], gate after gate."""
        return np.hstack([gate.angles for gate in self.gates])

    def to_cirq(self, sample: int) -> "cirq.Circuit":
        """One sample's gates, without noise or measurement. LineQubits are physical qubits."""
        import cirq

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


def rotation(axis: int, angles: np.ndarray | float) -> np.ndarray:
    """exp(-i angle P / 2) for each angle, about RX, RY or RZ."""
    half = np.asarray(angles)[..., None, None] / 2
    return np.cos(half) * np.eye(2) - 1j * np.sin(half) * PAULIS[axis + 1]
