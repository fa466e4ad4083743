"""Classification runs grouped into cells, each the seeds of one method on one data set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.report import proportions, words
from metavqc.report.classification import published
from metavqc.report.groups import Stored, group_by
from metavqc.report.statistics import Estimate
from metavqc.store.files import Arrays
from metavqc.store.runs import read_run


@dataclass(frozen=True)
class Scores:
    confusions: np.ndarray  # [seeds, true, predicted]
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate


@dataclass(frozen=True, eq=False)
class Cell:
    dataset: str
    preset: str
    method: str
    reading: str | None
    runs: list[Stored]  # by seed

    @property
    def config(self) -> dict[str, Any]:
        return self.runs[0].config

    @property
    def is_circuit(self) -> bool:
        return self.config["circuit"] is not None

    @property
    def is_majority(self) -> bool:
        return self.config["control"] == "majority"

    @property
    def name(self) -> str:
        return words.method_name(self.method)

    @property
    def label(self) -> str:
        return self.name if self.is_majority else f"{self.name} ({self.preset})"

    @property
    def class_names(self) -> list[str]:
        return self.runs[0].record["class_names"]

    @property
    def is_published_task(self) -> bool:
        """Whether this is a named set's first two classes, not a user's file or another task."""
        data = self.config["data"]
        whole = data["classes"] == "all" and len(self.class_names) == 2
        return data["dataset"] == self.dataset and (whole or data["classes"] == [0, 1])

    @cached_property
    def val(self) -> Scores:
        return self._scores("val")

    @cached_property
    def test(self) -> Scores:
        return self._scores("test")

    @cached_property
    def labels(self) -> np.ndarray:
        return predictions_of(self.runs[0])["test_y"]

    @cached_property
    def hits(self) -> np.ndarray:
        """[seeds, test samples]: whether the prediction was right."""
        return np.array([predictions_of(run)["test_predicted"] == self.labels for run in self.runs])

    def published(self, split: str) -> float | None:
        follows = self.preset == published.PRESET and self.is_published_task
        return published.ACCURACY[split].get((self.dataset, self.method)) if follows else None

    def gain_over(self, other: "Cell") -> Estimate | None:
        """The difference in test balanced accuracy; None unless both saw the same test split."""
        if self.class_names != other.class_names or not np.array_equal(self.labels, other.labels):
            return None
        return proportions.paired_gain(self.hits, other.hits, self.labels)

    def _scores(self, split: str) -> Scores:
        records = [run.record[split] for run in self.runs]
        confusions = np.array([record["confusion"] for record in records])
        aucs = [record["auc"] for record in records]
        accuracy = proportions.proportion([r["accuracy"] for r in records], records[0]["samples"])
        balanced = proportions.balanced_accuracy(confusions)
        auc = proportions.auc(aucs, confusions[0].sum(1))
        if self.is_majority:  # it scores chance on any split
            balanced, auc = balanced.point, auc.point
        return Scores(confusions, accuracy, balanced, auc)


def predictions_of(run: Stored) -> Arrays:
    return read_run(Path(run.folder)).arrays["predictions"]


def make_cells(runs: Iterable[Stored], section: Mapping[str, Any]) -> list[Cell]:
    """In the order of params.yaml: by data set, then preset, then method, then reading."""

    def key(run: Stored) -> tuple[str, str, str, str | None]:
        config = run.config
        name = Path(config["data"]["dataset"]).stem
        return name, config["preset"], config["method"], config["reading"]

    entries = section.get("datasets", ())
    datasets = [Path(e if isinstance(e, str) else e["dataset"]).stem for e in entries]
    groups = group_by(sorted(runs, key=lambda run: run.config["seed"]), key)
    return sorted(
        (Cell(*names, members) for names, members in groups.items()),
        key=lambda cell: (
            words.place(cell.dataset, datasets),
            words.place(cell.preset, section.get("presets", ())),
            words.method_order(cell.method),
            words.place(cell.reading or "", ["", *section.get("readings", ())]),
        ),
    )


def by_dataset(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    return group_by(cells, lambda cell: cell.dataset)


def chosen(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that lead on validation data: by balanced accuracy, then by AUC, as printed."""
    marks = [(round(c.val.balanced_accuracy.value, 3), round(c.val.auc.value, 3)) for c in cells]
    return [cell for cell, mark in zip(cells, marks, strict=True) if mark == max(marks)]


def circuits(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.is_circuit]


def controls(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if not cell.is_circuit]


def distinct(cells: Iterable[Cell]) -> list[Cell]:
    """Of one data set's cells, one of each label: every preset has the same majority class."""
    return [group[0] for group in group_by(cells, lambda cell: cell.label).values()]


def of_paper(cells: Iterable[Cell], *methods: str) -> list[Cell]:
    return [c for c in cells if c.preset == published.PRESET and c.method in methods]


def chosen_per_preset(cells: Iterable[Cell]) -> list[Cell]:
    """Of one data set's cells, each preset's leading circuit."""
    return [chosen(group)[0] for group in group_by(circuits(cells), lambda c: c.preset).values()]
