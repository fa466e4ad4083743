"""Hardware results grouped into cells, each one classifier's seeds on one device and setting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metavqc.report import proportions, words
from metavqc.report.groups import Stored, group_by
from metavqc.report.statistics import Estimate

KINDS = ("ideal", "emulated", "live")


class Key(NamedTuple):
    dataset: str
    preset: str
    method: str
    device: str
    kind: str
    shots: int | None  # None: exact expectations
    samples: int
    noise_scale: float | None
    sweep: str | None


@dataclass(frozen=True, eq=False)
class Cell:
    key: Key
    rows: list[dict[str, Any]]
    runs: list[Stored]  # none for live results

    @property
    def classifier(self) -> str:
        return f"{words.method_name(self.key.method)} ({self.key.preset})"

    @property
    def device(self) -> str:
        """The device with its kind, so that an emulation never passes for the real thing."""
        return "ideal" if self.key.kind == "ideal" else f"{self.key.device} ({self.key.kind})"

    @property
    def champions(self) -> int:
        return len({row["seed"] for row in self.rows})

    @cached_property
    def accuracy(self) -> Estimate:
        return proportions.proportion([row["accuracy"] for row in self.rows], self.key.samples)

    @property
    def change(self) -> float:
        """The accuracy, less the ideal one on the same samples."""
        return self.mean("accuracy") - self.mean("ideal_accuracy")

    def mean(self, name: str) -> float:
        return float(np.mean([row[name] for row in self.rows]))

    def count(self, name: str) -> Estimate | None:
        """The mean of a size that only a circuit compiled for a device has."""
        if any(row.get(name) is None for row in self.rows):
            return None
        return Estimate(self.mean(name), digits=int(len(self.rows) > 1))


def make_cells(runs: Iterable[Stored], live: Sequence[Mapping[str, Any]]) -> list[Cell]:
    found: list[tuple[dict[str, Any], Stored | None]] = [
        ({**run.record, **row}, run) for run in runs for row in run.record["results"]
    ]
    found += [(dict(row), None) for row in live]

    def key(pair: tuple[dict[str, Any], Stored | None]) -> Key:
        return Key._make(pair[0].get(name) for name in Key._fields)

    cells = [
        Cell(names, [row for row, _ in group], [run for _, run in group if run])
        for names, group in group_by(found, key).items()
    ]
    # The sort is stable, so devices stay in the order of params.yaml.
    return sorted(
        cells,
        key=lambda cell: (
            cell.key.dataset,
            cell.key.preset,
            words.method_order(cell.key.method),
            KINDS.index(cell.key.kind),
        ),
    )
