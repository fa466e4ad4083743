"""The figures of the hardware report: a row for each classifier, a panel for each data set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from metavqc.report import figures
from metavqc.report.figures import INK, MUTED, short
from metavqc.report.groups import group_by
from metavqc.report.hardware.cells import Cell

ACROSS = 5
_MAJORITY: dict[str, Any] = {"color": MUTED, "lw": 0.8, "linestyle": (0, (1, 2)), "zorder": 1}

Looks = Mapping[str, Mapping[str, Any]]


def looks(cells: Sequence[Cell]) -> Looks:
    devices = dict.fromkeys(cell.device for cell in cells if cell.key.kind != "ideal")
    styles = {device: figures.spare_look(index) for index, device in enumerate(devices)}
    return {"ideal": {"color": INK, "marker": "o", "mfc": "white", "linestyle": "-"}, **styles}


def accuracy(cells: Sequence[Cell], styles: Looks) -> Figure:
    figure, panels = _panels(cells, gap=0.4)
    entries: dict[str, Artist] = {}
    for axes, members in panels:
        for place, cell in enumerate(members):
            entries[cell.device] = figures.dot(axes, place, cell.accuracy, styles[cell.device])
        axes.set(xticks=[], xlim=(-0.7, len(members) - 0.3))
    figures.legend(figure, {**entries, "Majority class": Line2D([], [], **_MAJORITY)})
    return figure


def sweep(cells: Sequence[Cell], styles: Looks, setting: str, label: str) -> Figure:
    """Accuracy against `setting`, whose values stand evenly apart."""
    figure, panels = _panels(cells, gap=0.7)
    entries: dict[str, Artist] = {}
    values = sorted({getattr(cell.key, setting) for cell in cells})
    ticks = [
        f"{value:g}" if value < 1000 else EngFormatter(places=0, sep="")(value) for value in values
    ]
    for axes, members in panels:
        for device, line in group_by(members, lambda cell: cell.device).items():
            x, y = curve(line, setting)
            entries[device] = axes.plot(
                np.searchsorted(values, x), y, **styles[device], ms=3.2, lw=1
            )[0]
        step = -(-len(values) // 6)
        axes.set_xticks(range(0, len(values), step), ticks[::step])
        axes.set_xlabel(label)
    figures.legend(figure, {**entries, "Majority class": Line2D([], [], **_MAJORITY)})
    return figure


def curve(cells: Sequence[Cell], setting: str) -> np.ndarray:
    """The values of `setting` in order, and the accuracy at each."""
    return np.transpose(sorted((getattr(cell.key, setting), cell.accuracy.value) for cell in cells))


def _panels(cells: Sequence[Cell], gap: float) -> tuple[Figure, list[tuple[Axes, list[Cell]]]]:
    rows = [
        group_by(group, lambda cell: cell.key.dataset)
        for group in group_by(cells, lambda cell: cell.classifier).values()
    ]
    figure, panels = figures.panels([len(row) for row in rows], ACROSS, 1.1, gap=(0.12, gap))
    groups = [members for row in rows for members in row.values()]
    lowest = min(min(cell.accuracy.low or 0, cell.mean("majority_accuracy")) for cell in cells)
    for axes, members in zip(panels, groups, strict=True):
        axes.axhline(members[0].mean("majority_accuracy"), **_MAJORITY)
        axes.set_ylim(lowest - 0.03, 1.03)
        figures.small_title(axes, members[0].key.dataset)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        if figures.is_leftmost(axes):
            axes.set_ylabel(f"{short(members[0].classifier, 22)}\naccuracy")
        else:
            axes.tick_params(labelleft=False)
    return figure, list(zip(panels, groups, strict=True))
