"""Draws Programs as circuit diagrams, with the gates outside the light cone greyed."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from metavqc.engine.program import CNOT, IDLE, RX, RY, RZ, Program
from metavqc.report.figures import FAINT, INK, MUTED, WIDTH, legend, short

MOST_WIRES = 20  # a long circuit wraps until it has taken up this many, and is cut there
_COLUMN, _WIRE = 0.3, 0.25  # inches
_ACROSS = int(WIDTH / _COLUMN) - 3  # columns before a circuit wraps
_NAMES = {RX: "Rx", RY: "Ry", RZ: "Rz"}
_FILLS = {
    "Reads an input": "#fbe3b0",
    "Rotation": "#cfe3f3",
    "Cannot reach a measurement": "#f6f6f6",
}
_INPUT, _ROTATION, _DEAD = _FILLS.values()
_DEAD_INK = "#a3a3a3"


def draw_circuits(programs: Mapping[str, Program]) -> Figure:
    """The circuits under one another, each below its title."""
    figure = Figure()
    canvas, top = _Canvas(figure.add_axes((0, 0, 1, 1))), 0.0
    for title, program in programs.items():
        top = canvas.circuit(short(title, 90), program, top) + 1
    canvas.finish(top - 1)
    figure.set_size_inches((canvas.right + 2) * _COLUMN, (top + 0.2) * _WIRE)
    used = {box[1] for box in canvas.boxes}
    patches = {name: Patch(fc=fill, ec=_ink(fill), lw=0.6) for name, fill in _FILLS.items()}
    legend(figure, {name: patch for name, patch in patches.items() if _FILLS[name] in used})
    return figure


def columns_of(gates: np.ndarray, qubits: int) -> list[int]:
    """The earliest column of each gate. A CNOT also takes up the wires that it crosses."""
    free, columns = np.zeros(qubits, dtype=int), []
    for gate in gates:
        ends = gate["target"], gate["control" if gate["kind"] == CNOT else "target"]
        wires = slice(min(ends), max(ends) + 1)
        columns.append(int(free[wires].max()))
        free[wires] = columns[-1] + 1
    return columns


class _Canvas:
    """Gathers shapes, in units of columns and wires, and draws each kind in one call."""

    def __init__(self, axes: Axes) -> None:
        self.axes, self.right = axes, 0.0
        self.boxes: list[tuple[np.ndarray, str]] = []
        self.lines: list[tuple[Any, str]] = []
        self.cnots: list[tuple[float, float, float, str]] = []

    def circuit(self, title: str, program: Program, top: float) -> float:
        """Adds a circuit below `top`, and returns where it ends."""
        present = program.gates["kind"] != IDLE
        gates, live = program.gates[present], program.live()[present]
        start = int(len(program.amplitudes) > 0)
        columns = [start + column for column in columns_of(gates, program.qubits)]
        needed, pitch = max(columns, default=0) + 1, program.qubits + 0.6
        length = min(needed, _ACROSS * max(1, MOST_WIRES // program.qubits))
        if cut := length < needed:
            title += f" (the first {length} of {needed:,} columns)"
        self.axes.text(-1.4, top, title, weight="bold", size=8.5, va="center")
        for stave in range(math.ceil(length / _ACROSS)):
            end, first = min(length - stave * _ACROSS, _ACROSS), top + 1 + stave * pitch
            for qubit in range(program.qubits):
                self.lines.append(([(-0.7, first + qubit), (end, first + qubit)], MUTED))
                self._text(-1.1, first + qubit, f"q{qubit}", MUTED, size=6.5)
            self.right = max(self.right, end + 0.5)
        if start:
            self._box(0, top + (program.qubits + 1) / 2, _INPUT, wires=program.qubits)
            self._text(0, top + (program.qubits + 1) / 2, "Input", INK, rotation=90)
        for gate, column, alive in zip(gates, columns, live, strict=True):
            if column < length:
                stave, x = divmod(column, _ACROSS)
                self._gate(gate, x, top + 1 + stave * pitch, alive, program.weights)
        measured = np.bitwise_or.reduce(program.terms["x"] | program.terms["z"])
        for qubit in range(0 if cut else program.qubits):
            if measured >> qubit & 1:
                self._meter(end, first + qubit)
        return first + program.qubits - 0.5

    def finish(self, bottom: float) -> None:
        segments, inks = zip(*self.lines, strict=True)
        wires = np.array(inks) == MUTED
        for chosen, order in (wires, 0), (~wires, 3):
            lines = [segment for segment, keep in zip(segments, chosen, strict=True) if keep]
            colours = np.array(inks)[chosen].tolist()
            self.axes.add_collection(LineCollection(lines, colors=colours, lw=0.6, zorder=order))
        corners, fills = zip(*self.boxes, strict=True)
        edges = [_ink(fill) for fill in fills]
        self.axes.add_collection(PolyCollection(corners, fc=fills, ec=edges, lw=0.5))
        for ink in INK, _DEAD_INK:
            x, control, target = np.reshape([c[:3] for c in self.cnots if c[3] == ink], (-1, 3)).T
            self.axes.plot(x, control, "o", color=ink, ms=3.5)
            self.axes.plot(x, target, "o", color=ink, ms=8, mfc="white", mew=0.7)
            self.axes.plot(x, target, "+", color=ink, ms=8, mew=0.7)
        self.axes.set(xlim=(-1.5, self.right + 0.5), ylim=(bottom + 0.6, -0.6))
        self.axes.set_axis_off()

    def _gate(self, gate: np.void, x: float, first: float, alive: bool, weights: int) -> None:
        y, ink, symbol = first + gate["target"], INK if alive else _DEAD_INK, gate["symbol"]
        if gate["kind"] == CNOT:
            self.lines.append(([(x, first + gate["control"]), (x, y)], ink))
            self.cnots.append((x, first + gate["control"], y, ink))
            return
        if symbol < 0:
            angle = f"{gate['offset'] % math.tau:.2f}"
        else:
            angle = f"w{symbol}" if symbol < weights else f"x{symbol - weights}"
        self._box(x, y, _DEAD if not alive else _INPUT if symbol >= weights else _ROTATION)
        self._text(x, y, f"{_NAMES[int(gate['kind'])]}\n{angle}", ink, linespacing=1.0)

    def _meter(self, x: float, y: float) -> None:
        self._box(x, y, "white")
        turn = np.linspace(0, math.pi, 9)
        self.lines.append((np.c_[x + 0.28 * np.cos(turn), y + 0.2 - 0.34 * np.sin(turn)], INK))
        self.lines.append(([(x, y + 0.2), (x + 0.22, y - 0.28)], INK))

    def _box(self, x: float, y: float, fill: str, wires: int = 1) -> None:
        half = np.array([0.42, wires / 2 - 0.07])
        self.boxes.append(([x, y] + half * [(-1, -1), (1, -1), (1, 1), (-1, 1)], fill))

    def _text(
        self, x: float, y: float, text: str, ink: str, size: float = 5.8, **more: Any
    ) -> None:
        label = self.axes.text(x, y, text, color=ink, size=size, ha="center", va="center", **more)
        label.set_in_layout(False)  # it lies inside the axes, so cropping need not measure it


def _ink(fill: str) -> str:
    return FAINT if fill == _DEAD else INK
