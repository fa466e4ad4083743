"""RL runs as cells, each the seeds of one preset, environment and optimizer."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metavqc.report import figures, statistics, words
from metavqc.report.cells import Order, first, ordered, split, summarise
from metavqc.report.rl import published
from metavqc.report.runs import curve
from metavqc.report.statistics import Curve, Estimate
from metavqc.store.runs import read_times


def make_cells(runs: pd.DataFrame, section: Mapping[str, Any]) -> pd.DataFrame:
    """In the order of params.yaml: by preset, then environment, then optimizer."""
    runs = runs.assign(level=runs.environment.map(section.get("levels", {})).astype(float))
    most = runs.groupby("environment")[["best_possible", "held_out", "level"]].transform("max")
    sizes = runs[["p_max", "held_out", "random_actions"]].abs().max(axis=1)
    size = sizes.groupby(runs.environment).transform("max").replace(0, 1)
    runs["digits"] = (3 - np.floor(np.log10(size))).clip(0, 3).astype(int)
    runs["top"] = most.best_possible.fillna(most[["held_out", "level"]].max(axis=1))
    order: Order = {
        "preset": partial(words.place, order=section.get("presets", ())),
        "environment": partial(words.place, order=section.get("environments", ())),
        "optimizer": words.method_order,
    }
    return summarise(ordered(runs, {**order, "seed": int}), list(order), _describe)


def _describe(seeds: pd.DataFrame) -> dict[str, Any]:
    run, bests, returns = first(seeds), seeds.p_max.to_numpy(), seeds.held_out.to_numpy()
    digits, level, random = int(run.digits), float(run.level), float(seeds.random_actions.mean())
    limits = 0 if run.environment in published.TABLE_II else -math.inf, run.best_possible
    curves = [{**curve(f), "seconds": read_times(Path(f))["curve"]} for f in seeds.run]
    reached = int((bests >= level).sum())

    def cost(unit: str, digits: int, per: float = 1) -> Estimate | None:
        """The expected cost of a success when failed runs are restarted (Hansen et al., COCO)."""
        spent = [np.take(c[unit], np.searchsorted(c["best"], level), mode="clip") for c in curves]
        return Estimate(math.fsum(spent) / reached / per, digits=digits) if reached else None

    def normalised(values: np.ndarray) -> np.ndarray | None:
        """0 for random actions, 1 for the environment's top return."""
        return (values - random) / (run.top - random) if run.top > random else None

    is_classical = run.encoding == "classical"
    return {
        "label": words.method_name(run.optimizer),
        "style": figures.style("classical" if is_classical else run.optimizer),
        "panel": f"{run.environment}, {run.preset}",
        "seeds": len(seeds),
        "digits": digits,
        "bests": bests,
        "returns": returns,
        "ranked": returns.round(digits),  # as printed, so that an invisible difference is a tie
        "normalised": normalised(returns),
        "normalised_bests": normalised(bests),
        "p_max": statistics.mean(bests, digits).within(*limits),
        "held_out": statistics.mean(returns, digits).within(*limits),
        "held_out_median": float(np.median(returns)),
        "held_out_iqm": statistics.interquartile_mean([returns], digits),
        "random_actions": random,
        "stability": Estimate(float(bests.std()), digits=max(digits, 2)),  # Eq. 9 divides by N
        "learning_speed": cost("episodes", 1, level) if level > 0 else None,  # Eq. 8
        "seeds_reached": None if math.isnan(level) else reached,
        "seeds_solved": None if math.isnan(level) else int((returns >= level).sum()),
        "steps_to_level": cost("steps", 0),
        "seconds_to_level": cost("seconds", 4),
        "seconds_per_run": float(np.mean([c["seconds"][-1] for c in curves])),
        "by_steps": statistics.mean_curve([(c["steps"], c["best"]) for c in curves]),
        "by_seconds": statistics.mean_curve([(c["seconds"], c["best"]) for c in curves]),
        **published.beside(run.preset, run.environment, run.optimizer, digits),
    }


def leaders(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells of one environment that share the highest mean held-out return, as printed."""
    means = cells.held_out.map(lambda mean: round(mean.value, mean.digits))
    return cells[means == means.max()]


def across_environments(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each preset and optimizer, from the cells whose returns can be normalised."""
    cells = cells[cells.normalised.notna()]
    everything = np.concatenate([[0, 1], *cells.normalised])
    thresholds = np.linspace(everything.min(), everything.max(), 50).round(9)

    def describe(group: pd.DataFrame) -> dict[str, Any]:
        means = group.normalised.map(np.mean)
        shares = statistics.profile([scores.round(9) for scores in group.normalised], thresholds)
        return {
            "runs": group.runs.sum(),
            "panel": first(group).preset,
            "environments": len(group),
            "by_p_max": float(group.normalised_bests.map(np.mean).mean()),
            "adaptability": float(means.mean()),
            "worst": float(means.min()),
            "iqm": statistics.interquartile_mean(list(group.normalised)),
            "profile": Curve(thresholds, shares, 0 * shares),
            "ranked": dict(zip(group.environment, group.ranked, strict=True)),
            "random_actions": None,
            "best_possible": None,
        }

    return summarise(cells, ["preset", "optimizer"], describe)


def improvement(optimizers: pd.DataFrame) -> pd.DataFrame:
    """Each row with a column for each rival: the probability of beating it, over environments."""
    rows = []
    for rivals in split(optimizers, "preset"):
        for _, own in rivals.iterrows() if len(rivals) > 1 else ():
            rows.append(dict(own))
            for rival in rivals.drop(own.name).itertuples():
                pairs = [(own.ranked[e], rival.ranked[e]) for e in own.ranked if e in rival.ranked]
                each = [statistics.probability_of_improvement(*pair) for pair in pairs]
                rows[-1][f"over {rival.label}"] = (
                    Estimate(float(np.mean(each)), digits=2) if each else None
                )
    return pd.DataFrame(rows)
