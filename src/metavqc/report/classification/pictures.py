"""Pictures of what the classifiers learned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from metavqc.report import figures
from metavqc.report.cells import split
from metavqc.report.drawing import draw_circuits
from metavqc.report.figures import INK, short
from metavqc.report.statistics import Curve
from metavqc.store.files import Arrays
from metavqc.store.runs import read_run
from metavqc.studies.classification.model import Classifier

IMAGES = 8
MOST_COUNTED_CLASSES = 6  # a larger confusion matrix is shown by colour alone
_TILT = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_WRONG = "#b3261e"


def circuits(cells: pd.DataFrame) -> Figure:
    """The champion of each cell's lowest seed."""
    programs = {}
    for cell in cells.itertuples():
        run = read_run(Path(cell.run))
        title = (
            f"{cell.label} on {cell.dataset}: {run.record['effective_gates']} of "
            f"{run.record['gates']} gates are effective"
        )
        if program := Classifier.from_run(run).program:
            programs[title] = program
    return draw_circuits(programs)


def mean_roc(seeds: Sequence[Arrays]) -> Curve:
    """From each seed's predictions, averaged over seeds and classes."""
    rates, curves = np.linspace(0, 1, 41) ** 2, []  # denser where the curves bend
    for predictions in seeds:
        labels, probabilities = predictions["test_y"], predictions["test_probabilities"]
        for positive in [1] if probabilities.shape[1] == 2 else np.unique(labels):
            false, true, _ = roc_curve(labels == positive, probabilities[:, positive])
            curves.append(np.interp(rates, false, true))
    return Curve(np.r_[0, rates], np.r_[0, np.mean(curves, axis=0)], np.zeros(len(rates) + 1))


def confusions(cells: pd.DataFrame) -> Figure:
    """A row for each data set."""
    counts = [len(members) for members in split(cells, "dataset")]
    height = 0.62 if cells.class_names.map(len).max() < 4 else 1.35
    figure, panels = figures.panels(counts, 4, height, left=1.25, gap=(0.2, 0.5 + 0.3 * height))
    for axes, cell in zip(panels, cells.itertuples(), strict=True):
        _confusion(axes, cell)
    figures.label_below(figure, "Predicted class")
    return figure


def _confusion(axes: Axes, cell: Any) -> None:
    counts, names = cell.test_confusions.mean(0), cell.class_names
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


def first_images(features: str | Path) -> np.ndarray | None:
    """The first test images that a features file keeps; None for a table."""
    with np.load(features, allow_pickle=False) as archive:  # reads that one array alone
        return archive["test_images"][:IMAGES] if "test_images" in archive else None


def samples(cells: pd.DataFrame) -> Figure:
    """A row of test images for each cell, with what its lowest seed predicts."""
    figure, rows = figures.grid(len(cells), 1, 1.15, left=0.1, gap=(0, 0.3))
    for axes, cell in zip(rows.flat, cells.itertuples(), strict=True):
        predictions, names = cell.predictions[0], cell.class_names
        for index, picture in enumerate(cell.images):
            place = (index + 0.04, index + 0.96, 0, 0.92)
            axes.imshow(_pixels(picture), cmap="gray", extent=place, interpolation="none")
            guess, truth = predictions["test_predicted"][index], predictions["test_y"][index]
            probability = predictions["test_probabilities"][index, guess]
            verdict = "✓" if guess == truth else f"✗ is {short(names[truth], 14)}"
            text = f"{short(names[guess], 14)}\n{probability:.2f} {verdict}".replace(" ✗", "\n✗")
            ink = INK if guess == truth else _WRONG
            axes.text(index + 0.5, -0.04, text, size=6.3, color=ink, ha="center", va="top")
        axes.set(
            xlim=(0, IMAGES),
            ylim=(-0.42, 0.94),
            title=f"{short(cell.dataset)}: {short(cell.label, 40)}",
        )
        axes.set_axis_off()
    return figure


def _pixels(picture: np.ndarray) -> np.ndarray:
    """Grey or RGB values in [0, 1], whatever the user's range and number of channels."""
    values = picture.astype(float)
    if values.ndim > 2 and values.shape[2:] != (3,):
        values = values.reshape(*values.shape[:2], -1).mean(2)
    return (values - values.min()) / (np.ptp(values) or 1)
