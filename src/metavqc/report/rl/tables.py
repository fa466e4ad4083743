"""The tables of the RL report."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from metavqc.report import statistics
from metavqc.report.rl.cells import Cell, chances, scores
from metavqc.report.statistics import Estimate
from metavqc.report.tables import Row, Table, Value
from metavqc.report.words import method_name

Presets = Mapping[str, Mapping[str, list[Cell]]]


SUMMARY: dict[str, Callable[[Cell], Value]] = {
    "preset": lambda cell: cell.preset,
    "environment": lambda cell: cell.environment.name,
    "optimizer": lambda cell: cell.optimizer,
    "seeds": lambda cell: len(cell.runs),
    "p_max": lambda cell: float(cell.p_max.mean()),
    "stability": lambda cell: cell.stability,
    "learning_speed": lambda cell: cell.learning_speed,
    "held_out": lambda cell: cell.mean(cell.held_out).value,
    "held_out_low": lambda cell: cell.mean(cell.held_out).low,
    "held_out_high": lambda cell: cell.mean(cell.held_out).high,
    "held_out_median": lambda cell: float(np.median(cell.held_out)),
    "random_actions": lambda cell: cell.random_actions,
    "level": lambda cell: cell.environment.level,
    "seeds_reached": lambda cell: cell.reached,
    "seeds_solved": lambda cell: cell.solved,
    "steps_to_level": lambda cell: cell.cost_to_level("steps"),
}


def held_out(cells: Sequence[Cell]) -> Table:
    def row(cell: Cell) -> Row:
        digits = cell.environment.digits
        return {
            **_names(cell),
            "P_max": cell.mean(cell.p_max).point,
            "Held-out mean": cell.mean(cell.held_out),
            "Held-out IQM": statistics.interquartile_mean([cell.held_out], digits),
            "Seeds": len(cell.runs),
            "Reached": cell.reached,
            "Solved": cell.solved,
            "Steps to level": _number(cell.cost_to_level("steps"), 0),
        }

    return Table([row(cell) for cell in _by_environment(cells)], labels=3)


def table_ii(cells: Sequence[Cell]) -> Table:
    def row(cell: Cell) -> Row:
        digits = cell.environment.digits
        speed, stability, p_max = cell.published or (None, None, None)
        return {
            "Environment": cell.environment.name,
            "Optimizer": cell.name,
            "Learning speed": _number(cell.learning_speed, 1),
            "Published speed": _number(speed, 4 if speed and speed < 1 else 2),
            "Stability": _number(cell.stability if len(cell.runs) > 1 else None, max(digits, 2)),
            "Published stability": _number(stability, max(digits, 2)),
            "P_max": cell.mean(cell.p_max),
            "Published P_max": _number(p_max, digits),
            "Held-out return": cell.mean(cell.held_out),
        }

    return Table([row(cell) for cell in cells], labels=2)


def seconds(cells: Sequence[Cell]) -> Table:
    rows = [
        {
            **_names(cell),
            "Seconds to level": _number(cell.cost_to_level("seconds"), 4),
            "Seconds per run": float(np.mean([curve["seconds"][-1] for curve in cell.curves])),
        }
        for cell in _by_environment(cells)
    ]
    return Table(rows, labels=3)


def adaptability(presets: Presets) -> Table:
    def row(cells: list[Cell]) -> Row:
        means = [float(score.mean()) for score in scores(cells)]
        return {
            "Preset": cells[0].preset,
            "Optimizer": cells[0].name,
            "Environments": len(cells),
            "Adaptability by P_max": float(np.mean([c.normalised(c.p_max).mean() for c in cells])),
            "Adaptability held out": float(np.mean(means)),
            "Worst environment": min(means),
            "Held-out IQM": statistics.interquartile_mean(scores(cells)),
        }

    return Table([row(cells) for preset in presets.values() for cells in preset.values()], labels=2)


def improvement(presets: Presets) -> Table:
    rivals = dict.fromkeys(name for optimizers in presets.values() for name in optimizers)
    rows = []
    for preset, optimizers in presets.items():
        for name, line in zip(optimizers, chances(optimizers).tolist(), strict=True):
            known = {o: p for o, p in zip(optimizers, line, strict=True) if not np.isnan(p)}
            cells = {method_name(rival): _number(known.get(rival), 2) for rival in rivals}
            rows.append({"Preset": preset, "Optimizer": method_name(name), **cells})
    return Table(rows, labels=2)


def _names(cell: Cell) -> Row:
    return {"Environment": cell.environment.name, "Preset": cell.preset, "Optimizer": cell.name}


def _by_environment(cells: Sequence[Cell]) -> list[Cell]:
    order = list(dict.fromkeys(cell.environment for cell in cells))
    return sorted(cells, key=lambda cell: order.index(cell.environment))


def _number(value: float | None, digits: int) -> Estimate | None:
    return None if value is None else Estimate(value, digits=digits)
