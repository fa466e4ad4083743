"""The figures that compare classifiers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from metavqc.report import figures
from metavqc.report.classification.cells import Cell, by_dataset, distinct, predictions_of
from metavqc.report.figures import FAINT, INK, short
from metavqc.report.groups import group_by

ACROSS = 5
MOST_COUNTED_CLASSES = 6  # a larger confusion matrix is shown by colour alone
_TILT = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}

Looks = Mapping[str, Mapping[str, Any]]


def looks(cells: Sequence[Cell]) -> Looks:
    """A style for each label. Methods that share an optimizer share its colour."""
    styles: dict[str, Mapping[str, Any]] = {}
    families = group_by(distinct(cells), lambda c: c.config["control"] or c.config["optimizer"])
    for family, members in families.items():
        # The largest search takes the plain style.
        members.sort(key=lambda cell: -(cell.config["search"] or {}).get("gates", 0))
        styles |= {cell.label: figures.look(family, i) for i, cell in enumerate(members)}
    return styles


def scores(cells: Sequence[Cell], styles: Looks) -> Figure:
    datasets = by_dataset(cells)
    order = sorted(distinct(cells), key=lambda cell: (not cell.is_circuit, cell.is_majority))
    labels = [cell.label for cell in order]
    lowest = min(cell.test.balanced_accuracy.low or 1 for cell in cells)
    height = max(0.17 * len(labels), 0.7)
    figure, panels = figures.panels([len(datasets)], ACROSS, height, left=1.45, gap=(0.14, 0.7))
    for axes, (dataset, members) in zip(panels, datasets.items(), strict=True):
        for cell in distinct(members):
            place, score = labels.index(cell.label), cell.test.balanced_accuracy
            figures.dot(axes, place, score, styles[cell.label], across=True)
        chance = 1 / len(members[0].class_names)
        axes.axvline(chance, color=INK, lw=0.7, linestyle=(0, (1, 2)))
        first = figures.is_leftmost(axes)
        axes.set_yticks(range(len(labels)), [short(label, 30) * first for label in labels])
        axes.set(xlim=(min(lowest, chance) - 0.05, 1.04), ylim=(len(labels) - 0.4, -0.6))
        figures.small_title(axes, dataset)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[2, 5, 10]))
        axes.tick_params(axis="y", length=0)
        axes.grid()
    figures.label_below(figure, "Test balanced accuracy")
    return figure


def convergence(cells: Sequence[Cell], styles: Looks) -> Figure:
    """A row for each preset and fitness, because only equal fitnesses can share an axis."""
    rows = {key: by_dataset(group) for key, group in group_by(cells, _measure).items()}
    figure, panels = figures.panels([len(r) for r in rows.values()], ACROSS, 1.1, gap=(0.42, 0.7))
    flat = [(key, *item) for key, row in rows.items() for item in row.items()]
    entries: dict[str, Artist] = {}
    for axes, (measure, dataset, members) in zip(panels, flat, strict=True):
        for cell in members:
            entries[cell.label] = figures.band(axes, *curve(cell), styles[cell.label])
        figures.fit_to_lines(axes)
        figures.log_axis(axes)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_xlabel("Evaluations")
        figures.small_title(axes, dataset)
        if figures.is_leftmost(axes):
            axes.set_ylabel(measure)
    figures.legend(figure, entries, 4 if len(panels) > 2 else 2)
    return figure


def curve(cell: Cell) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    curves = [run.curve() for run in cell.runs]
    return figures.best_so_far([(curve["evaluations"], curve["best"]) for curve in curves])


def roc(cells: Sequence[Cell], styles: Looks) -> Figure:
    datasets = by_dataset(cells)
    figure, panels = figures.panels([len(datasets)], ACROSS, 1.1, gap=(0.2, 0.7))
    rates = np.linspace(0, 1, 41) ** 2  # denser where the curves bend
    entries: dict[str, Artist] = {}
    for axes, (dataset, members) in zip(panels, datasets.items(), strict=True):
        for cell in members:
            found = np.r_[0, mean_roc(cell, rates)]
            entries[cell.label] = figures.band(
                axes, np.r_[0, rates], found, 0 * found, styles[cell.label]
            )
        axes.set_box_aspect(1)
        axes.plot([0, 1], [0, 1], color=FAINT, lw=0.6, zorder=0)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"] if figures.is_leftmost(axes) else [])
        axes.set_xlabel("False positive rate")
        figures.small_title(axes, dataset)
        if figures.is_leftmost(axes):
            axes.set_ylabel("True positive rate")
    figures.legend(figure, entries, 4 if len(panels) > 1 else 2)
    return figure


def mean_roc(cell: Cell, rates: np.ndarray) -> np.ndarray:
    """True positive rates at the false positive `rates`, averaged over seeds and classes."""
    curves = []
    for predictions in map(predictions_of, cell.runs):
        labels, probabilities = predictions["test_y"], predictions["test_probabilities"]
        for positive in [1] if len(cell.class_names) == 2 else np.unique(labels):
            false, true, _ = roc_curve(labels == positive, probabilities[:, positive])
            curves.append(np.interp(rates, false, true))
    return np.mean(curves, axis=0)


def confusions(cells: Sequence[Cell]) -> Figure:
    """A row for each data set."""
    counts = [len(members) for members in by_dataset(cells).values()]
    height = 0.62 if max(len(cell.class_names) for cell in cells) < 4 else 1.35
    figure, panels = figures.panels(counts, 4, height, left=1.25, gap=(0.2, 0.5 + 0.3 * height))
    for axes, cell in zip(panels, cells, strict=True):
        _confusion(axes, cell)
    figures.label_below(figure, "Predicted class")
    return figure


def _confusion(axes: Axes, cell: Cell) -> None:
    counts, names = cell.test.confusions.mean(0), cell.class_names
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.5)
    for row, column in np.ndindex(counts.shape if len(names) <= MOST_COUNTED_CLASSES else (0, 0)):
        ink = "white" if shares[row, column] > 0.6 else INK
        text = f"{counts[row, column]:,.{int(len(cell.runs) > 1 and len(names) < 4)}f}"
        axes.text(column + 0.5, row + 0.5, text, color=ink, size=7, ha="center", va="center")
    ticks = range(0, len(names), -(-len(names) // 12))
    shown = [short(names[tick], 15) for tick in ticks]
    tilted = max(map(len, shown)) * len(shown) > 30
    tilt: dict[str, Any] = _TILT if tilted else {}
    axes.set_xticks(np.add(ticks, 0.5), shown, size=6.5, **tilt)
    axes.set_yticks([])
    if figures.is_leftmost(axes):
        axes.set_yticks(np.add(ticks, 0.5), shown, size=6.5)
        axes.set_ylabel(f"{short(cell.dataset, 15)}\ntrue class")
    axes.invert_yaxis()
    axes.set_title(short(cell.label, 24), size=7.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _measure(cell: Cell) -> str:
    fitness = cell.config["fitness"].replace("_", " ")
    sign, weighted = "−" * (fitness != "accuracy"), "weighted " * cell.config["class_weights"]
    return f"{short(cell.preset, 14)}: training\n{sign}{weighted}{fitness}"
