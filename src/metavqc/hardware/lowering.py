"""Writes one-qubit unitaries, CNOTs and swaps as a device's native gates.

Cirq has no gate set for most of these devices, and its one-qubit merging needs bound angles, which
would mean compiling each sample again. Here one pass of array arithmetic serves every sample.
"""

from collections import defaultdict
from collections.abc import Sequence

import cirq
import numpy as np

from metavqc.hardware.device import Device, edge
from metavqc.hardware.native import Gate, NativeCircuit, X, Z, rotation

H, S = cirq.unitary(cirq.H), cirq.unitary(cirq.S)
PROBES = 3  # the first rows, of generic inputs: a tilt equal in all of them never varies
TOLERANCE = 1e-11
# For each kind of pulse, gates that do nothing.
IDLE: dict[str, list[tuple[str, list[float]]]] = {
    "prx": [("prx", [0, 0])],
    "rx": [("rz", [0])],
    "gpi2": [("gpi", [0]), ("gpi", [0])],
}


class Lowering:
    """Collects gates on physical qubits. All one-qubit gates between two entanglers become one."""

    def __init__(self, device: Device, rows: int) -> None:
        self._device, self._rows = device, rows
        self._gates: list[Gate] = []
        self._pending: dict[int, np.ndarray] = defaultdict(
            lambda: np.broadcast_to(np.eye(2, dtype=complex), (rows, 2, 2))
        )

    def turn(self, qubit: int, unitary: np.ndarray) -> None:
        self._pending[qubit] = unitary @ self._pending[qubit]

    def cnot(self, control: int, target: int, *, swap: bool = False) -> None:
        """A CNOT, then a swap if asked."""
        self.turn(target, H)
        (self._cz_swap if swap else self._cz)(control, target)
        self.turn(control if swap else target, H)

    def swap(self, a: int, b: int) -> None:
        self._cz(a, b)
        self._cz_swap(a, b)

    def measure(self, qubits: Sequence[int]) -> NativeCircuit:
        """The finished circuit, without the probes. What no measurement can see is left out."""
        for qubit in qubits:
            self._flush(qubit)
            if not any(qubit in gate.qubits for gate in self._gates):
                # A verbatim program must name each qubit that it measures.
                for name, angles in IDLE[self._device.pulse]:
                    self._emit(name, (qubit,), *angles)
        return NativeCircuit(self._gates, tuple(qubits))[PROBES:]

    def _cz(self, a: int, b: int) -> None:
        if self._device.entangler == "cz":
            self._entangle(a, b)
        elif self._device.entangler == "iswap":
            # Two CZs around Rx(-π/2) give exp(iπ/4 XZ), and the two swaps cancel.
            self.turn(a, H)
            self._cz_swap(a, b)
            self.turn(b, rotation(X, -np.pi / 2))
            self._cz_swap(a, b)
            self.turn(a, S @ H)
            self.turn(b, S)
        else:
            # ZZ(π/2) = CZ · (S ⊗ S), and XX is ZZ between Hadamards.
            basis = np.eye(2) if self._device.entangler == "zz" else H
            self.turn(a, basis @ S.conj())
            self.turn(b, basis @ S.conj())
            self._entangle(a, b)
            self.turn(a, basis)
            self.turn(b, basis)

    def _cz_swap(self, a: int, b: int) -> None:
        if self._device.entangler != "iswap":
            self.turn(b, H)
            self.cnot(b, a)
            self.cnot(a, b)
            self.turn(a, H)
            return
        # iSWAP = SWAP · CZ · (S ⊗ S)
        self.turn(a, S.conj())
        self.turn(b, S.conj())
        self._entangle(a, b)
        self._pending[a], self._pending[b] = self._pending[b], self._pending[a]

    def _entangle(self, a: int, b: int) -> None:
        # Every entangler is symmetric, and some calibrations list only this direction.
        name, pair = self._device.entangler, edge(a, b)
        turns = {qubit: self._flush(qubit) for qubit in (a, b)}
        # The pending Rz passes through the others, but ms needs it as a phase and xx as a gate.
        phases = [_phase(-turns[qubit]) for qubit in pair] if name == "ms" else []
        if name == "xx":
            for qubit in pair:
                self._emit("rz", (qubit,), _wrapped(turns[qubit]))
                del self._pending[qubit]
        strength = [] if name in ("cz", "iswap") else [np.pi / 2]
        self._emit(name, pair, *phases, *strength)

    def _flush(self, qubit: int) -> np.ndarray:
        """Emits the pending Rz(after) Rx(tilt) Rz(before), except for a last Rz.

        That one, which no measurement sees, stays pending. Its angle is returned.
        """
        before, tilt, after = _euler_angles(self._pending[qubit])
        on = (qubit,)
        if _always(tilt, 0):
            after = after + before
        elif self._device.pulse == "prx":
            self._emit("prx", on, tilt, _phase(-before))
            after = after + before
        elif self._device.pulse == "gpi2":
            if _always(tilt, np.pi) or _always(tilt, np.pi / 2):
                self._emit("gpi" if _always(tilt, np.pi) else "gpi2", on, _phase(-before))
            else:
                # The two rx below, with each rz folded into the later phases.
                self._emit("gpi2", on, _phase(-before - np.pi / 2))
                self._emit("gpi2", on, _phase(np.pi / 2 - before - tilt))
                after = after + tilt
            after = after + before
        elif _always(tilt, np.pi):
            self._emit("rx", on, np.pi)
            after = after - before
        elif _always(tilt, np.pi / 2):
            self._emit("rz", on, _wrapped(before))
            self._emit("rx", on, np.pi / 2)
        else:
            # Rigetti has only rx(±π/2) and rx(±π).
            self._emit("rz", on, _wrapped(before + np.pi / 2))
            self._emit("rx", on, np.pi / 2)
            self._emit("rz", on, tilt)
            self._emit("rx", on, -np.pi / 2)
            after = after - np.pi / 2
        self._pending[qubit] = rotation(Z, after)
        return after

    def _emit(self, name: str, qubits: tuple[int, ...], *angles: np.ndarray | float) -> None:
        table = np.empty((self._rows, len(angles)))
        for column, values in enumerate(angles):
            table[:, column] = values
        self._gates.append(Gate(name, qubits, table))


def _euler_angles(unitaries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(before, tilt, after) such that each unitary is Rz(after) Rx(tilt) Rz(before) and a phase."""
    (a, b), (c, d) = unitaries.transpose(1, 2, 0)
    phase = np.sqrt(a * d - b * c)
    half_sum, half_difference = np.angle(d / phase), np.angle(1j * c / phase)
    return half_sum - half_difference, 2 * np.arctan2(abs(c), abs(d)), half_sum + half_difference


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _phase(angles: np.ndarray) -> np.ndarray:
    return angles % (2 * np.pi)


def _always(angles: np.ndarray, value: float) -> bool:
    return bool(np.all(abs(angles[:PROBES] - value) < TOLERANCE))
