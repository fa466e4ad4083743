"""Pictures of what the classifiers learned."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from metavqc.report import figures
from metavqc.report.classification.cells import Cell, predictions_of
from metavqc.report.drawing import draw_circuits
from metavqc.report.figures import INK, short
from metavqc.store.runs import read_run
from metavqc.studies.classification.model import Classifier

IMAGES = 8
_WRONG = "#b3261e"


def circuits(cells: Sequence[Cell]) -> Figure:
    """The champion of each cell's lowest seed."""
    programs = {}
    for cell in cells:
        run = cell.runs[0]
        title = (
            f"{cell.label} on {cell.dataset}: {run.record['effective_gates']} of "
            f"{run.record['gates']} gates are effective"
        )
        if program := Classifier.from_run(read_run(Path(run.folder))).program:
            programs[title] = program
    return draw_circuits(programs)


def first_images(features: str | Path) -> np.ndarray | None:
    """The first test images that a features file keeps; None for a table."""
    with np.load(features, allow_pickle=False) as archive:  # reads that one array alone
        return archive["test_images"][:IMAGES] if "test_images" in archive else None


def samples(images: Mapping[Cell, np.ndarray]) -> Figure:
    """A row of test images for each cell, with what its lowest seed predicts."""
    figure, rows = figures.grid(len(images), 1, 1.15, left=0.1, gap=(0, 0.3))
    for axes, (cell, pictures) in zip(rows.flat, images.items(), strict=True):
        predictions, names = predictions_of(cell.runs[0]), cell.class_names
        for index, picture in enumerate(pictures):
            place = (index + 0.04, index + 0.96, 0, 0.92)
            axes.imshow(_pixels(picture), cmap="gray", extent=place, interpolation="none")
            guess, truth = predictions["test_predicted"][index], predictions["test_y"][index]
            chance = predictions["test_probabilities"][index, guess]
            verdict = "✓" if guess == truth else f"✗ is {short(names[truth], 14)}"
            text = f"{short(names[guess], 14)}\n{chance:.2f} {verdict}".replace(" ✗", "\n✗")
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
