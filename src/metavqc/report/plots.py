"""The two kinds of figure that compare cells. Each cell has a `panel`, a `label` and a `style`."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from metavqc.report import figures
from metavqc.report.cells import first, split
from metavqc.report.figures import INK, MUTED, short

# The columns that are drawn as a rule across each panel, where the cells have them.
_RULES: dict[str, dict[str, Any]] = {
    "random_actions": {"label": "Random actions", "color": INK, "linestyle": (0, (1, 2))},
    "baseline": {"label": "Majority class", "color": INK, "linestyle": (0, (1, 2))},
    "best_possible": {"label": "Best possible", "color": MUTED, "linestyle": (0, (6, 3))},
}


def dots(cells: pd.DataFrame, score: str, axis: str, beside: str | None = None) -> Figure:
    """A row for each cell: its `score` with the interval, and a hollow dot for `beside`."""
    panels = split(cells, "panel")
    entries: dict[str, Artist] = {}
    height = max(0.7, 0.16 * max(map(len, panels)))
    figure, grid = figures.panels([len(panels)], 2, height, left=1.6, gap=(1.7, 0.7))
    for axes, members in zip(grid, panels, strict=True):
        for row, (_, cell) in enumerate(members.iterrows()):
            if beside:
                axes.plot(float(cell[beside]), row, "o", color=cell["style"]["color"], mfc="white")
            figures.dot(axes, row, cell[score], cell["style"])
        entries |= _rules(axes.axvline, first(members))
        axes.set_yticks(range(len(members)), [short(label) for label in members.label])
        axes.set(ylim=(len(members) - 0.4, -0.6), xlabel=axis, title=short(first(members).panel))
    figures.legend(figure, entries)
    return figure


def lines(cells: pd.DataFrame, curve: str, x: str, y: str, log: bool = False) -> Figure:
    """A line for each cell, from the Curve in its column `curve`."""
    panels = split(cells, "panel")
    entries: dict[str, Artist] = {}
    figure, grid = figures.panels([len(panels)], 2, 1.75, gap=(0.6, 0.7))
    for axes, members in zip(grid, panels, strict=True):
        for _, cell in members.iterrows():
            entries[cell.label] = figures.band(axes, cell[curve], cell["style"])
        entries |= _rules(axes.axhline, first(members))
        figures.fit_to_lines(axes)
        axes.set(xlabel=x, ylabel=y, title=short(first(members).panel, 40))
        if log:
            figures.log_axis(axes)
    figures.legend(figure, entries)
    return figure


def _rules(draw: Callable[..., Artist], cell: pd.Series) -> dict[str, Artist]:
    known = {column: rule for column, rule in _RULES.items() if cell.get(column) is not None}
    return {rule["label"]: draw(cell[column], lw=0.7, **rule) for column, rule in known.items()}
