"""Which trainer beats which, and how circuits fare against their controls.

Trainers meet only within one setting. Ranks need no common scale, so every environment counts.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metavqc.report import comparisons, words
from metavqc.report.cells import first, split
from metavqc.report.rl.summary import CIRCUIT, SMALL, circuits, leaders

WHOLE, EARLY = "whole budget", f"{SMALL:.0%} of the budget"
BUDGETS = {WHOLE: "ranked", EARLY: "ranked_small"}  # each with its column of returns
BEST, CLOSE, BEHIND = "Highest mean", "Not clearly behind", "Clearly behind"
_SWITCHES = "policy.entangle", "policy.encoding"  # the settings that make a control


def contestants(cells: pd.DataFrame) -> pd.DataFrame:
    """A control is no rival of the circuits in its setting."""
    return cells.loc[cells.index.isin(pd.concat(map(circuits, split(cells, "setting"))).index)]


def pairs(cells: pd.DataFrame, *within: str) -> pd.DataFrame:
    """Every two trainers among the cells that share a setting and `within`, at each budget."""
    tables = []
    for rivals in split(cells, "setting", *within):
        names = {key: first(rivals)[key] for key in ("setting", *within)}
        runs = rivals.groupby("label").runs.sum()
        for budget, scores in _scores(rivals).items():
            table = comparisons.all_pairs(scores).assign(**names, budget=budget)
            both = [runs[pair.method] + runs[pair.rival] for pair in table.itertuples()]
            tables.append(table.assign(runs=both))
    return pd.concat(tables, ignore_index=True)


def standings(cells: pd.DataFrame, tests: pd.DataFrame) -> pd.Series:
    """Each cell beside the leaders of its environment and setting, from `pairs` by environment."""
    result = pd.Series(CLOSE, cells.index)
    whole = dict(iter(tests[tests.budget == WHOLE].groupby(["setting", "environment"])))
    for key, rivals in cells.groupby(["setting", "environment"]):
        top, beaten = leaders(rivals), comparisons.beaten_by(whole.get(key, tests[:0]))
        behind = set.intersection(*(beaten[label] for label in top.label))
        result[rivals.index[rivals.label.isin(behind)]] = BEHIND
        result[top.index] = BEST
    return result


def ranking(cells: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, budget and trainer, best first, from `pairs` across environments.

    `wins` is the probability that one of its runs beats a rival's on the same environment.
    """
    rows: list[dict[str, Any]] = []
    for (setting, budget), tested in tests.groupby(["setting", "budget"], sort=False):
        rivals, beaten = cells[cells.setting == setting], comparisons.beaten_by(tested)
        scores, ranked = _scores(rivals)[budget], []
        for own in split(rivals[rivals.label.isin([*tested.method, *tested.rival])], "label"):
            name, contests = first(own).label, []
            for task, returns in scores[name].items():
                if others := [s[task] for n, s in scores.items() if n != name and task in s]:
                    contests.append((returns, np.concatenate(others)))
            found = {
                "budget": budget,
                "runs": own.runs.sum(),
                "environments": len(contests),
                "wins": comparisons.improvement(contests),
                "ahead_of": beaten[name],
                "ahead": len(beaten[name]),
                "behind": sum(name in losers for losers in beaten.values()),
            }
            ranked.append(first(own).to_dict() | found)
        marks = [round(row["wins"].value, 2) for row in ranked]
        for row, mark in zip(ranked, marks, strict=True):
            row["rank"] = 1 + sum(other > mark for other in marks)
        rows += sorted(ranked, key=lambda row: -row["wins"].value)
    return pd.DataFrame(rows, columns=None if rows else ["setting", "budget"], dtype=object)


def main_setting(cells: pd.DataFrame) -> str:
    """The one that the page leads with: the largest, of those with a user's own trainer if any."""
    tops = pd.concat(map(leaders, split(cells, "environment"))).setting

    def weight(group: pd.DataFrame) -> tuple[bool, bool, int, int]:
        own = any(":" in name for name in group.optimizer)
        leads = (tops == first(group).setting).sum()
        return group.label.nunique() > 1, own, len(group), leads

    return str(first(max(split(cells, "setting"), key=weight)).setting)


def controls(cells: pd.DataFrame, section: Mapping[str, Any]) -> pd.DataFrame:
    """Each control beside its `circuit`: that of its environment, trainer and nearest setting."""
    rows = []
    for index, control in cells[cells.model != CIRCUIT].iterrows():
        preset = section.get("presets", {}).get(control.preset, {})
        same = cells.optimizer == control.optimizer
        if control.structure != "given":  # a search's controls have trainers of their own
            same = cells.structure == "searched"
        alike = cells[same & (cells.environment == control.environment) & (cells.model == CIRCUIT)]
        for near in (
            cells.preset.isin([control.preset, preset.get("base")]),
            cells.sweep.map(_point) == _point(control.sweep),
            cells.method == control.method,
            cells.method == preset.get("default_method"),
            cells.optimizer == control.optimizer,
        ):
            alike = alike[near[alike.index]] if near[alike.index].any() else alike
        if len(alike):
            circuit = first(leaders(alike))
            runs = control.runs + circuit.runs
            rows.append({**control, "cell": index, "circuit": circuit, "runs": runs})
    table = pd.DataFrame(rows, columns=None if rows else [*cells, "cell", "circuit"], dtype=object)
    contests = [[(row["ranked"], row["circuit"].ranked)] for row in rows]
    return table.join(comparisons.tested(contests))


def _point(sweep: str) -> str:
    return str({key: value for key, value in words.swept(sweep).items() if key not in _SWITCHES})


def _scores(rivals: pd.DataFrame) -> dict[str, dict[str, dict[str, np.ndarray]]]:
    """Held-out returns by budget, trainer and environment."""
    scores: dict[str, Any] = {budget: {} for budget in BUDGETS}
    for cell in rivals.itertuples():
        for budget, column in BUDGETS.items():
            scores[budget].setdefault(cell.label, {})[cell.environment] = getattr(cell, column)
    return scores
