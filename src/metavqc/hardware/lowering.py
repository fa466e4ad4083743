"""Writes rotations, CNOTs and swaps as a device's native gates, in two stages.

The skeleton says which gates there are, and depends on no angle. Binding then works out the angles
of all samples in one pass of array arithmetic. Cirq has no gate set for most of these devices, and
its one-qubit merging needs bound angles, which would mean compiling each sample again.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from metavqc.engine.gates import RX, RY, RZ
from metavqc.hardware.device import ENTANGLERS, Device, edge
from metavqc.hardware.native import Gate, NativeCircuit, rotation

TOLERANCE = 1e-9
# For each kind of pulse, gates that do nothing.
IDLE: dict[str, list[tuple[str, list[float]]]] = {
    "prx": [("prx", [0, 0])],
    "rx": [("rz", [0])],
    "gpi2": [("gpi", [0]), ("gpi", [0])],
}


class Turn(NamedTuple):
    """A rotation by the circuit's angle of this index or, with None, by so many quarter turns."""

    axis: int
    angle: int | None
    quarters: int = 0


H = Turn(RZ, None, 2), Turn(RY, None, 1)
S, S_INVERSE = Turn(RZ, None, 1), Turn(RZ, None, 3)


class Tilt(Enum):
    """How far a run of rotations moves the Z axis, whatever their angles."""

    NONE = auto()
    QUARTER = auto()
    HALF = auto()
    ANY = auto()
    IDLE = auto()  # none, on a qubit that no gate names, as a verbatim program must


class Piece(NamedTuple):
    """An entangler, a run of rotations named "turns", or one of the pulses that a run takes."""

    name: str
    qubits: tuple[int, ...]
    turns: tuple[Turn, ...] = ()
    tilt: Tilt = Tilt.NONE


@dataclass(frozen=True, eq=False)
class Skeleton:
    pieces: list[Piece]
    measured: tuple[int, ...]
    pulse: str

    def bind(self, angles: np.ndarray) -> NativeCircuit:
        """The native circuit for each row of angles[sample, index]."""
        binding = _Binding(self.pulse, angles)
        for piece in self.pieces:
            if piece.name in ENTANGLERS:
                binding.entangle(piece.name, piece.qubits)
            elif piece.name == "turns":
                binding.turn(piece)
        return NativeCircuit(binding.gates, self.measured)


class Lowering:
    """Builds a skeleton on physical qubits. All rotations between two entanglers become one run."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._pieces: list[Piece] = []
        self._pending: dict[int, list[Turn]] = defaultdict(list)
        self._entangled: set[int] = set()

    def turn(self, qubit: int, *turns: Turn) -> None:
        self._pending[qubit] += turns

    def cnot(self, control: int, target: int, *, swap: bool = False) -> None:
        """A CNOT, then a swap if asked."""
        self.turn(target, *H)
        (self._cz_swap if swap else self._cz)(control, target)
        self.turn(control if swap else target, *H)

    def swap(self, a: int, b: int) -> None:
        self._cz(a, b)
        self._cz_swap(a, b)

    def measure(self, qubits: Sequence[int]) -> Skeleton:
        """The finished skeleton. What no measurement can see is left out."""
        for qubit in qubits:
            self._flush(qubit)
        return Skeleton(self._pieces, tuple(qubits), self._device.pulse)

    def _cz(self, a: int, b: int) -> None:
        if self._device.entangler == "cz":
            self._entangle(a, b)
        elif self._device.entangler == "iswap":
            # Two CZs around Rx(-π/2) give exp(iπ/4 XZ), and the two swaps cancel.
            self.turn(a, *H)
            self._cz_swap(a, b)
            self.turn(b, Turn(RX, None, 3))
            self._cz_swap(a, b)
            self.turn(a, *H, S)
            self.turn(b, S)
        else:
            # ZZ(π/2) = CZ · (S ⊗ S), and XX is ZZ between Hadamards.
            basis = () if self._device.entangler == "zz" else H
            self.turn(a, S_INVERSE, *basis)
            self.turn(b, S_INVERSE, *basis)
            self._entangle(a, b)
            self.turn(a, *basis)
            self.turn(b, *basis)

    def _cz_swap(self, a: int, b: int) -> None:
        if self._device.entangler != "iswap":
            self.turn(b, *H)
            self.cnot(b, a)
            self.cnot(a, b)
            self.turn(a, *H)
            return
        # iSWAP = SWAP · CZ · (S ⊗ S)
        self.turn(a, S_INVERSE)
        self.turn(b, S_INVERSE)
        self._entangle(a, b)

    def _entangle(self, a: int, b: int) -> None:
        self._entangled |= {a, b}
        self._flush(a)
        self._flush(b)
        # Every entangler is symmetric, and some calibrations list only this direction.
        self._pieces.append(Piece(self._device.entangler, edge(a, b)))

    def _flush(self, qubit: int) -> None:
        turns, pulse = tuple(self._pending.pop(qubit, ())), self._device.pulse
        tilt = _tilt(turns)
        pulses = 0 if tilt == Tilt.NONE else 2 if tilt == Tilt.ANY and pulse != "prx" else 1
        if tilt == Tilt.NONE and qubit not in self._entangled:
            tilt, pulses = Tilt.IDLE, {"prx": 1, "rx": 0, "gpi2": 2}[pulse]
        self._pieces += [Piece("turns", (qubit,), turns, tilt), *[Piece(pulse, (qubit,))] * pulses]


def _tilt(turns: Sequence[Turn]) -> Tilt:
    """Found by turning the Z axis, with unrelated numbers for the circuit's own angles."""
    vector = [0.0, 0.0, 1.0]
    for axis, index, quarters in turns:
        angle = quarters * math.pi / 2 if index is None else math.sqrt(index + 1.37)
        cos, sin, a, b = math.cos(angle), math.sin(angle), (axis + 1) % 3, (axis + 2) % 3
        vector[a], vector[b] = cos * vector[a] - sin * vector[b], sin * vector[a] + cos * vector[b]
    if math.hypot(*vector[:2]) < TOLERANCE:
        return Tilt.NONE if vector[2] > 0 else Tilt.HALF
    return Tilt.QUARTER if abs(vector[2]) < TOLERANCE else Tilt.ANY


class _Binding:
    """Each run of rotations ends in an Rz that no measurement sees. It is owed to the next run."""

    def __init__(self, pulse: str, angles: np.ndarray) -> None:
        self._pulse, self._angles = pulse, angles
        self._owed: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(angles)))
        self.gates: list[Gate] = []

    def entangle(self, name: str, pair: tuple[int, ...]) -> None:
        # The owed Rz passes through the others, but ms needs it as a phase and xx as a gate.
        phases = [_phase(-self._owed[qubit]) for qubit in pair] if name == "ms" else []
        if name == "xx":
            for qubit in pair:
                self._emit("rz", (qubit,), _wrapped(self._owed.pop(qubit)))
        elif name == "iswap":
            a, b = pair
            self._owed[a], self._owed[b] = self._owed[b], self._owed[a]
        strength = [] if name in ("cz", "iswap") else [np.pi / 2]
        self._emit(name, pair, *phases, *strength)

    def turn(self, piece: Piece) -> None:
        """Emits the run as Rz(after) Rx(tilt) Rz(before), except for a last Rz."""
        on = piece.qubits
        unitaries = rotation(RZ, self._owed[on[0]])
        for axis, index, quarters in piece.turns:
            angles = quarters * np.pi / 2 if index is None else self._angles[:, index]
            unitaries = rotation(axis, angles) @ unitaries
        before, tilt, after = _euler_angles(unitaries)
        if piece.tilt == Tilt.NONE:
            after = after + before
        elif piece.tilt == Tilt.IDLE:
            for name, zeros in IDLE[self._pulse]:
                self._emit(name, on, *zeros)
        elif self._pulse == "prx":
            self._emit("prx", on, tilt, _phase(-before))
            after = after + before
        elif self._pulse == "gpi2":
            if piece.tilt != Tilt.ANY:
                self._emit("gpi" if piece.tilt == Tilt.HALF else "gpi2", on, _phase(-before))
            else:
                # The two rx below, with each rz absorbed into the later phases.
                self._emit("gpi2", on, _phase(-before - np.pi / 2))
                self._emit("gpi2", on, _phase(np.pi / 2 - before - tilt))
                after = after + tilt
            after = after + before
        elif piece.tilt == Tilt.HALF:
            self._emit("rx", on, np.pi)
            after = after - before
        elif piece.tilt == Tilt.QUARTER:
            self._emit("rz", on, _wrapped(before))
            self._emit("rx", on, np.pi / 2)
        else:
            # Rigetti has only rx(±π/2) and rx(±π).
            self._emit("rz", on, _wrapped(before + np.pi / 2))
            self._emit("rx", on, np.pi / 2)
            self._emit("rz", on, tilt)
            self._emit("rx", on, -np.pi / 2)
            after = after - np.pi / 2
        self._owed[on[0]] = after

    def _emit(self, name: str, qubits: tuple[int, ...], *angles: np.ndarray | float) -> None:
        table = np.empty((len(self._angles), len(angles)))
        for column, values in enumerate(angles):
            table[:, column] = values
        self.gates.append(Gate(name, qubits, table))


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
