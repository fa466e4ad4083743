"""The kinds of figure that compare cells. Each cell has a `panel`, a `label` and a `colour`.

Every mark is labelled in place, so no figure depends on telling colours apart.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from metavqc.report.cells import first, split
from metavqc.report.figures import INK, LINE, MUTED, PANEL, Sheet, fit, label, text_width, wrap

Rules = Mapping[str, str]  # up to two columns that are drawn across each panel, with their names
Scale = Literal["linear", "log", "even"]  # even: the values that occur stand evenly apart

ROW = 0.155  # inches
MOST_ROWS, MOST_FRAMES = 40, 24  # in a panel; more continue in another
_GRAIN = 360  # places in an inch; finer ones would only swell the PDF
FEW_POINTS = 9  # a line of fewer has a dot at each
MOST_SEEDS = 20  # drawn one by one
_RULES: list[dict[str, Any]] = [
    {"color": INK, "lw": 0.7, "linestyle": (0, (1, 2))},
    {"color": MUTED, "lw": 0.6, "linestyle": (0, (6, 3))},
]
_HOLLOW: dict[str, Any] = {"marker": "o", "mfc": "white", "ms": 6, "mew": 0.7, "lw": 0}
_SEED: dict[str, Any] = {"marker": "|", "ms": 5, "mew": 0.6, "lw": 0}


def dots(
    cells: pd.DataFrame,
    score: str,
    axis: str,
    *,
    rules: Rules | None = None,
    heading: str | None = None,
    hollow: tuple[str, str] | None = None,
    seeds: str | None = None,
    limits: tuple[float, float] | None = None,
) -> Sheet:
    """A row for each cell, with its `score` and interval. Rows are grouped by the column `heading`.

    `hollow` is the column and name of a second value. The column `seeds` holds each seed's score.
    """
    key = _key(cells, rules or {})
    if hollow:
        key[hollow[1]] = Line2D([], [], color=INK, **_HOLLOW)
    if seeds:
        key["One seed"] = Line2D([], [], color=MUTED, **_SEED)
    sheet = Sheet()
    for members in split(cells, "panel"):
        groups = split(members, heading) if heading else [members]
        crowded = len(members) + len(groups) > MOST_ROWS
        for part in groups if crowded else [members]:
            for start in range(0, len(part), MOST_ROWS):
                shown = part.iloc[start : start + MOST_ROWS]
                axes, rows = _rows(sheet, shown, score, heading)
                _marks(axes, rows, shown, score, hollow and hollow[0], seeds)
                for style, value in _rule_values(shown, rules or {}):
                    axes.axvline(value, zorder=1, **style)
                axes.set(xlabel=axis, xlim=limits)
    sheet.key(key)
    return sheet


def _rows(
    sheet: Sheet, cells: pd.DataFrame, score: str, heading: str | None
) -> tuple[Axes, np.ndarray]:
    """A panel with the cells' names on its left and scores on its right, and each cell's row."""
    opens = cells[heading] != cells[heading].shift() if heading else [False] * len(cells)
    rows = np.arange(len(cells)) + 1.15 * np.cumsum(list(opens))
    names = [fit(name, 1.55) for name in cells.label]
    values = [str(estimate.point) for estimate in cells[score]]
    left, right = (max(map(text_width, texts)) + 0.22 for texts in (names, values))
    axes = sheet.panel(
        first(cells).panel, ROW * (rows[-1] + 1.2), left=left, right=right, bottom=0.5
    )
    edge, across = -(left - 0.05) / (PANEL - left - right), axes.get_yaxis_transform()
    for number, (row, is_first) in enumerate(zip(rows, opens, strict=True)):
        label(axes, -0.04, row, names[number], "right", transform=across)
        label(axes, 1.03, row, values[number], "left", transform=across, color=MUTED)
        if is_first:
            text, backing = (
                fit(cells[heading].iloc[number], 3.2),
                {"fc": "white", "lw": 0, "pad": 1},
            )
            label(axes, edge, row - 1, text, "left", transform=across, color=MUTED, bbox=backing)
    guides = _joined([np.array([(0, row), (1, row)]) for row in rows])
    axes.plot(*guides.T, transform=across, color="#ececec", lw=0.5, zorder=0, scalex=False)
    axes.set(ylim=(rows[-1] + 0.6, -0.6), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: _number(value))
    return axes, rows


def _marks(
    axes: Axes,
    rows: np.ndarray,
    cells: pd.DataFrame,
    score: str,
    hollow: str | None,
    seeds: str | None,
) -> None:
    values, colours = cells[score].map(float).to_numpy(), list(cells.colour)
    down, up = np.transpose([estimate.margins for estimate in cells[score]])
    if hollow:
        axes.plot(cells[hollow].map(float), rows, color=MUTED, clip_on=False, **_HOLLOW)
    if seeds:
        each = [
            (x, row) for row, xs in zip(rows, cells[seeds], strict=True) for x in xs[:MOST_SEEDS]
        ]
        ticks = [np.array([(x, row - 0.23), (x, row + 0.23)]) for x, row in each]
        axes.plot(*_joined(ticks).T, color=MUTED, lw=_SEED["mew"])
    axes.hlines(rows, values - down, values + up, colors=colours, lw=1.3, zorder=3, clip_on=False)
    axes.scatter(values, rows, 18, colours, lw=0, zorder=4, clip_on=False)
    axes.margins(x=0.06)


def lines(
    cells: pd.DataFrame,
    curve: str,
    x: str,
    y: str,
    *,
    scale: Scale = "linear",
    rules: Rules | None = None,
) -> Sheet:
    """Small multiples: each cell's Curve in a frame of its own, on its panel's scales."""
    sheet = Sheet()
    for members in split(cells, "panel"):
        for start in range(0, len(members), MOST_FRAMES):
            shown = members.iloc[start : start + MOST_FRAMES]
            _multiples(
                sheet, shown, list(shown[curve]), (x, y), scale, _rule_values(shown, rules or {})
            )
    sheet.key(_key(cells, rules or {}))
    return sheet


def _multiples(
    sheet: Sheet,
    cells: pd.DataFrame,
    curves: list[Any],
    titles: tuple[str, str],
    scale: Scale,
    rules: list[tuple[dict[str, Any], float]],
) -> None:
    """All frames share one Axes, since hundreds of Axes would take a minute to draw."""
    origin = [0] * (scale == "linear")
    to_x, x_ticks = _scale(np.concatenate([origin, *(curve.x for curve in curves)]), scale)
    # Bands widen the scale only a little, as one wide band would flatten every line.
    means = np.concatenate([[value for _, value in rules], *(curve.y for curve in curves)])
    ends = np.concatenate([np.r_[curve.low, curve.high] for curve in curves])
    room = 0.15 * np.ptp(means) or np.inf
    to_y, y_ticks = _scale(
        np.r_[means, ends.clip(means.min() - room, means.max() + room)], "linear"
    )
    left = 0.3 + max(map(text_width, y_ticks.values()))
    fewest = 2 if len(cells) <= 8 else 3
    for across in range(3 if len(cells) in (5, 6, 9) else min(len(cells), 4), 0, -1):
        pitch = (PANEL - left - 0.07) / across
        names = [wrap(name, pitch - 0.1) for name in cells.label]
        if across <= fewest or not any("…" in line for name in names for line in name):
            break
    width, height, head = (
        pitch - 0.08,
        min(0.8 * pitch, 0.9 if len(cells) <= 8 else 0.55),
        LINE * max(map(len, names)) + 0.07,
    )
    bottom = math.ceil(len(cells) / across) * (head + height)
    axes = sheet.canvas(first(cells).panel, bottom + 0.33)
    frames, grid, traces, bands = [], [], [], []
    marks: list[list[Any]] = [[] for _ in rules]
    for number, (name, curve) in enumerate(zip(names, curves, strict=True)):
        row, column = divmod(number, across)
        corner = np.array([left + column * pitch, (row + 1) * (head + height)])

        def place(xs: Any, ys: Any, corner: np.ndarray = corner) -> np.ndarray:
            inches = corner + np.c_[xs, np.clip(ys, 0, 1)] * [width, -height]
            return (inches * _GRAIN).round() / _GRAIN

        x, y = corner
        label(axes, x, y - height - 0.02, "\n".join(name), "left", va="bottom")
        frames.append(place([0, 1, 1, 0], [0, 0, 1, 1]))
        grid += [place([0, 1], [at, at]) for at in y_ticks] + [
            place([at, at], [0, 1]) for at in x_ticks
        ]
        for lines_, (_, value) in zip(marks, rules, strict=True):
            lines_.append(place([0, 1], [to_y(value)] * 2))
        xs = to_x(curve.x)
        traces.append(place(xs, to_y(curve.y)))
        outline = place(np.r_[xs, xs[::-1]], to_y(np.r_[curve.low, curve.high[::-1]]))
        bands.append(_corners(outline) if np.any(curve.high > curve.low) else outline[:0])
        for at, text in y_ticks.items() if column == 0 else ():
            label(axes, x - 0.04, y - at * height, text, "right", color=MUTED)
        for at, text in _spaced(x_ticks, width) if number + across >= len(cells) else ():
            label(axes, x + at * width, y + 0.09, text, color=MUTED)
    colours = list(cells.colour)
    axes.add_collection(PolyCollection(frames, fc="#f3f3f3", lw=0))
    axes.plot(*_joined(grid).T, color="white", lw=0.6, zorder=1)
    axes.add_collection(PolyCollection(bands, fc=colours, alpha=0.2, lw=0))
    for (style, _), lines_ in zip(rules, marks, strict=True):
        axes.plot(*_joined(lines_).T, **style)
    axes.add_collection(LineCollection(list(map(_corners, traces)), colors=colours, zorder=3))
    for trace, colour in zip(traces, colours, strict=True):
        if len(trace) < FEW_POINTS:
            stubs = _joined([np.array([point, point + 0.001]) for point in trace])
            axes.plot(*stubs.T, color=colour, lw=3.2, solid_capstyle="round")
    label(axes, left + across * pitch / 2, bottom + 0.25, fit(titles[0], across * pitch + 0.5))
    label(axes, 0.11, (head + bottom) / 2, fit(titles[1], bottom + 0.3), rotation=90, va="center")


def _scale(values: np.ndarray, scale: Scale) -> tuple[Callable[[Any], Any], dict[float, str]]:
    """A map from `values` into the unit interval, and the ticks' texts by their place in it."""
    known = np.unique(values)
    forward: Any = {"linear": np.asarray, "log": np.log10, "even": known.searchsorted}[scale]
    low, high = forward(known[[0, -1]])
    pad = (0.12 if scale == "even" else 0.06) * (high - low) or 0.05 * abs(high) or 0.5
    low, high = low - pad, high + pad
    ticks = known
    if scale == "linear":
        ticks = np.asarray(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    elif scale == "log":
        ticks = 10.0 ** np.arange(math.ceil(low), high)
        ticks = ticks if len(ticks) > 1 else np.array([float(f"{v:.2g}") for v in known[[0, -1]]])

    def to_unit(value: Any) -> Any:
        return (forward(value) - low) / (high - low)

    name = "{:zg}".format if scale == "even" else _number
    return to_unit, {float(to_unit(t)): name(t) for t in ticks if 0 <= to_unit(t) <= 1}


def _spaced(ticks: Mapping[float, str], width: float) -> list[tuple[float, str]]:
    """Every nth tick, so that no label touches the next, nor the next frame's first."""
    items = list(ticks.items())
    for step in range(1, len(items)):
        kept = items[(len(items) - 1) % step :: step]
        places = np.array([*(at * width for at, _ in kept), (kept[0][0] + 1) * width + 0.08])
        widths = np.array([text_width(text) for _, text in [*kept, kept[0]]])
        if (np.diff(places) > (widths[1:] + widths[:-1]) / 2 + 0.05).all():
            return kept
    return items[-1:]


def _corners(points: np.ndarray) -> np.ndarray:
    """Without the inner points of level stretches, which are most of a learning curve."""
    level = np.abs(np.diff(points[:, 1])) < 1e-4
    return points[~(np.r_[False, level] & np.r_[level, False])]


def _joined(segments: list[np.ndarray]) -> np.ndarray:
    """As one broken line, which is one element of an SVG."""
    return np.concatenate([np.r_[segment, [[np.nan, np.nan]]] for segment in segments])


def _number(value: float) -> str:
    text = f"{value:z.6g}" if abs(value) < 1000 else EngFormatter(sep="")(float(f"{value:.4g}"))
    return text.replace("-", "−")


def _rule_values(cells: pd.DataFrame, rules: Rules) -> list[tuple[dict[str, Any], float]]:
    known = zip(_RULES, (cells[column].dropna() for column in rules), strict=False)
    return [(style, float(values.iloc[0])) for style, values in known if len(values)]


def _key(cells: pd.DataFrame, rules: Rules) -> dict[str, Artist]:
    styled = zip(_RULES, rules.items(), strict=False)
    return {name: Line2D([], [], **style) for style, (c, name) in styled if cells[c].notna().any()}
