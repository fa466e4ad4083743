"""The figures that compare optimizers."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from metavqc.report import figures, statistics
from metavqc.report.figures import INK, MUTED, short
from metavqc.report.groups import group_by
from metavqc.report.rl.cells import Cell, scores
from metavqc.report.rl.tables import Presets

MOST_DOTS = 20  # seeds drawn one by one
_RANDOM: dict[str, Any] = {"color": INK, "lw": 0.8, "linestyle": (0, (1, 2)), "zorder": 1}
_BEST: dict[str, Any] = {"color": MUTED, "lw": 0.6, "linestyle": (0, (6, 3)), "zorder": 1}


def held_out(cells: Sequence[Cell]) -> Figure:
    """A panel per environment, in which presets stand side by side."""
    environments = group_by(cells, lambda cell: cell.environment.name)
    columns = {(cell.preset, cell.optimizer): cell for cell in cells}
    presets = list(dict.fromkeys(preset for preset, _ in columns))
    columns = dict(sorted(columns.items(), key=lambda item: presets.index(item[0][0])))
    places = {key: i + 0.6 * presets.index(key[0]) for i, key in enumerate(columns)}
    width = min(figures.WIDTH, 3.5 + 0.3 * len(places))
    labels = [_tick(cell.name) for cell in columns.values()]
    gap = 0, 0.62 + 0.035 * max(map(len, labels))
    figure, grid = figures.grid(len(environments), 1, 1.65, gap=gap, width=width)
    for axes, (name, members) in zip(grid.flat, environments.items(), strict=True):
        for cell in members:
            _dumbbell(axes, places[cell.preset, cell.optimizer], cell)
        for index, (preset, keys) in enumerate(group_by(places, lambda key: key[0]).items()):
            low, high = places[keys[0]] - 0.8, places[keys[-1]] + 0.8
            title = "classical" if columns[keys[0]].is_classical else f"{short(preset, 16)} preset"
            where = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
            axes.text((low + high) / 2, 1.01, title, size=7.5, **where)
            if index % 2:
                axes.axvspan(low, high, color="#f3f3f3", lw=0, zorder=0)
        _reference_lines(axes, members[0])
        axes.set_xticks(
            list(places.values()), labels, rotation=35, ha="right", rotation_mode="anchor"
        )
        axes.set(xlim=(-0.8, max(places.values()) + 0.8), ylabel="Return")
        axes.set_title(short(name, 60), pad=15)
    key = {
        "Held out (mean, 95% CI)": Line2D([], [], color=INK, marker="o"),
        "One seed": Line2D([], [], color=MUTED, marker=".", ms=3, lw=0),
        "P_max, in training": Line2D([], [], color=INK, marker="o", ms=8, mfc="white", lw=0),
        **_reference_key(cells),
    }
    figures.legend(figure, key, columns=5 if width > 6.5 else 3)
    return figure


def learning(cells: Sequence[Cell], unit: str) -> Figure:
    """The best training score so far over `unit`: presets down, environments across."""
    circuits = [cell.preset for cell in cells if not cell.is_classical]
    panels = group_by(
        sorted(cells, key=lambda cell: cell.is_classical),
        # The classical control shares the last preset's panels.
        lambda c: (circuits[-1] if c.is_classical and circuits else c.preset, c.environment.name),
    )
    counts = [len(keys) for keys in group_by(panels, lambda key: key[0]).values()]
    figure, axes_list = figures.panels(counts, 2, 1.75, gap=(0.6, 0.7))
    entries: dict[str, Artist] = {}
    for axes, ((preset, name), members) in zip(axes_list, panels.items(), strict=True):
        for cell in members:
            entries[_label(cell)] = figures.band(axes, *curve(cell, unit), _look(cell))
        _reference_lines(axes, members[0])
        figures.fit_to_lines(axes)
        axes.set_ylabel("Best training return")
        axes.set_xlabel("Environment steps" if unit == "steps" else "Seconds")
        axes.set_title(f"{short(name)}, {short(preset, 14)}")
        figures.log_axis(axes)
    figures.legend(figure, {**entries, **_reference_key(cells)}, 5 if len(panels) > 1 else 3)
    return figure


def curve(cell: Cell, unit: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return figures.best_so_far([(curve[unit], curve["best"]) for curve in cell.curves])


def aggregate(presets: Presets) -> Figure:
    """For each preset, interquartile means on the left and performance profiles on the right."""
    groups = {name: list(optimizers.values()) for name, optimizers in presets.items()}
    circuits = [name for name, group in groups.items() if not group[0][0].is_classical]
    for name in [name for name in groups if circuits and name not in circuits]:
        groups[circuits[-1]] += groups.pop(name)
    height = max(1.3, 0.16 * max(map(len, groups.values())))
    figure, grid = figures.grid(len(groups), 2, height, left=1.0, gap=(0.7, 0.7))
    everything = np.concatenate([s for g in groups.values() for c in g for s in scores(c)])
    thresholds = np.linspace(min(everything.min(), 0), max(everything.max(), 1), 50).round(9)
    limits = thresholds[0] - 0.04, thresholds[-1] + 0.04
    entries: dict[str, Artist] = {}
    for (left, right), (preset, group) in zip(grid, groups.items(), strict=True):
        for place, cells in enumerate(group):
            style, strata = _look(cells[0]), [score.round(9) for score in scores(cells)]
            figures.dot(left, place, statistics.interquartile_mean(strata), style, across=True)
            shares = statistics.profile(strata, thresholds)
            entries[_label(cells[0])] = figures.band(right, thresholds, shares, 0 * shares, style)
        left.set_yticks(range(len(group)), [short(_label(cells[0]), 22) for cells in group])
        left.set(xlim=limits, ylim=(len(group) - 0.4, -0.6), xlabel="Normalised held-out return")
        left.set_title(f"Interquartile mean, {short(preset, 14)}")
        left.grid(axis="x")
        right.set(xlim=limits, ylim=(-0.04, 1.04), xlabel="Normalised held-out return τ")
        right.set(ylabel="Share of runs ≥ τ", title=f"Performance profile, {short(preset, 14)}")
    figures.legend(figure, entries)
    return figure


def _dumbbell(axes: Axes, place: float, cell: Cell) -> None:
    style, estimate = _look(cell), cell.mean(cell.held_out)
    p_max, colour = cell.p_max.mean(), style["color"]
    axes.plot(
        [place] * 2, [estimate.value, p_max], color=colour, lw=5, alpha=0.16, solid_capstyle="butt"
    )
    axes.plot(place, p_max, "o", color=colour, mfc="white", mew=0.9, ms=8)
    seeds = cell.held_out[:MOST_DOTS]
    spread = place + 0.27 + np.fromiter(itertools.cycle((0, 0.07, 0.14)), float, len(seeds))
    axes.plot(spread, seeds, ".", color=style["color"], ms=3.5, mew=0)
    figures.dot(axes, place, estimate, {**style, "ms": 4.5})


def _reference_lines(axes: Axes, cell: Cell) -> None:
    axes.axhline(cell.random_actions, **_RANDOM)
    if cell.best_possible is not None:
        axes.axhline(cell.best_possible, **_BEST)


def _reference_key(cells: Sequence[Cell]) -> dict[str, Artist]:
    key: dict[str, Artist] = {"Random actions": Line2D([], [], **_RANDOM)}
    if any(cell.best_possible is not None for cell in cells):
        key["Best possible"] = Line2D([], [], **_BEST)
    return key


def _look(cell: Cell) -> dict[str, Any]:
    return figures.look("classical" if cell.is_classical else cell.optimizer)


def _label(cell: Cell) -> str:
    return f"Classical, {cell.name}" if cell.is_classical else cell.name


def _tick(name: str) -> str:
    return short(name.removesuffix(" search").rpartition(":")[2], 16)
