"""RL runs grouped into cells, each the seeds of one preset, environment and optimizer."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.report import statistics, words
from metavqc.report.groups import Stored, group_by
from metavqc.report.rl import published
from metavqc.report.statistics import Estimate
from metavqc.store.runs import read_times


@dataclass(frozen=True)
class Environment:
    name: str
    level: float | None  # the return that counts as solved
    top: float  # the return that is normalised to 1
    digits: int


@dataclass(frozen=True, eq=False)
class Cell:
    preset: str
    environment: Environment
    optimizer: str
    runs: list[Stored]  # by seed

    @property
    def is_classical(self) -> bool:
        return self.runs[0].config["task"]["policy"]["encoding"] == "classical"

    @property
    def name(self) -> str:
        return words.method_name(self.optimizer)

    @property
    def published(self) -> published.Published | None:
        table = published.TABLE_II.get(self.environment.name, {})
        return table.get(self.optimizer) if self.preset == published.PRESET else None

    @cached_property
    def p_max(self) -> np.ndarray:
        return self._column("train_best")

    @cached_property
    def held_out(self) -> np.ndarray:
        return self._column("held_out")

    @property
    def random_actions(self) -> float:
        return float(self._column("random_actions").mean())

    @property
    def best_possible(self) -> float | None:
        return self.runs[0].record["best_possible"]

    @property
    def ranked(self) -> np.ndarray:
        """Held-out returns as they are printed, so that an invisible difference is a tie."""
        return self.held_out.round(self.environment.digits)

    @property
    def stability(self) -> float:
        """Eq. 9 of the paper, which divides by N."""
        return float(self.p_max.std())

    @property
    def solved(self) -> int | None:
        level = self.environment.level
        return None if level is None else int((self.held_out >= level).sum())

    @property
    def reached(self) -> int | None:
        """The seeds whose training score reached the level."""
        level = self.environment.level
        return None if level is None else int((self.p_max >= level).sum())

    @property
    def learning_speed(self) -> float | None:
        """Eq. 8: episodes / level. It means nothing for a level that is not positive."""
        episodes, level = self.cost_to_level("episodes"), self.environment.level
        return episodes / level if episodes is not None and level and level > 0 else None

    @property
    def has_scale(self) -> bool:
        return self.environment.top > self.random_actions

    @cached_property
    def curves(self) -> list[dict[str, list[float]]]:
        """Each run's curve, with a column of seconds."""
        return [
            {**run.curve(), "seconds": read_times(Path(run.folder))["curve"]} for run in self.runs
        ]

    def mean(self, returns: np.ndarray) -> Estimate:
        lowest = 0 if self.environment.name in published.TABLE_II else None
        return statistics.mean(returns, self.environment.digits).within(lowest, self.best_possible)

    def normalised(self, returns: np.ndarray) -> np.ndarray:
        """0 for random actions, 1 for the environment's top return."""
        return (returns - self.random_actions) / (self.environment.top - self.random_actions)

    def cost_to_level(self, unit: str) -> float | None:
        """The episodes, steps or seconds that it takes the training score to reach the level."""
        level = self.environment.level
        if level is None or not self.reached:
            return None
        costs = [
            np.take(curve[unit], np.searchsorted(curve["best"], level), mode="clip")
            for curve in self.curves
        ]
        return statistics.cost_to_succeed(costs, self.reached)

    def _column(self, key: str) -> np.ndarray:
        return np.array([run.record[key] for run in self.runs], dtype=float)


def make_cells(runs: Iterable[Stored], section: Mapping[str, Any]) -> list[Cell]:
    """In the order of params.yaml: by preset, then environment, then optimizer."""
    cells = []
    for name, members in group_by(runs, lambda run: run.config["task"]["environment"]).items():
        environment = _environment(name, members, section.get("levels", {}).get(name))
        members.sort(key=lambda run: run.config["seed"])
        groups = group_by(members, lambda run: (run.config["preset"], run.config["optimizer"]))
        cells += [Cell(key[0], environment, key[1], seeds) for key, seeds in groups.items()]
    return sorted(
        cells,
        key=lambda cell: (
            words.place(cell.preset, section.get("presets", ())),
            words.place(cell.environment.name, section.get("environments", ())),
            words.method_order(cell.optimizer),
        ),
    )


def leaders(cells: Sequence[Cell]) -> list[Cell]:
    """The cells of one environment that share the highest mean held-out return, as printed."""
    means = [round(float(cell.held_out.mean()), cell.environment.digits) for cell in cells]
    return [cell for cell, mean in zip(cells, means, strict=True) if mean == max(means)]


def across_environments(cells: Iterable[Cell]) -> dict[str, dict[str, list[Cell]]]:
    """By preset and optimizer, the cells whose returns can be normalised."""
    presets = group_by((cell for cell in cells if cell.has_scale), lambda cell: cell.preset)
    return {name: group_by(group, lambda cell: cell.optimizer) for name, group in presets.items()}


def scores(cells: Iterable[Cell]) -> list[np.ndarray]:
    return [cell.normalised(cell.held_out) for cell in cells]


def chances(optimizers: Mapping[str, list[Cell]]) -> np.ndarray:
    """[i, j]: the chance that optimizer i beats j, averaged over the environments they share."""
    returns = [{c.environment: c.ranked for c in cells} for cells in optimizers.values()]
    matrix = np.full((len(returns), len(returns)), np.nan)
    for i, j in np.ndindex(matrix.shape):
        shared = [name for name in returns[i] if name in returns[j]]
        if i != j and shared:
            each = [statistics.chance_of_beating(returns[i][e], returns[j][e]) for e in shared]
            matrix[i, j] = np.mean(each)
    return matrix


def _environment(name: str, runs: Sequence[Stored], level: float | None) -> Environment:
    records = [run.record for run in runs]
    limits = [r["best_possible"] for r in records if r["best_possible"] is not None]
    seen = [r["held_out"] for r in records] + ([] if level is None else [level])
    size = max(abs(r[key]) for r in records for key in ("train_best", "held_out", "random_actions"))
    digits = min(max(3 - math.floor(math.log10(size or 1)), 0), 3)
    return Environment(name, level, max(limits or seen), digits)
