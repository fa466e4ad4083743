"""Hardware results as cells, each one classifier's seeds on one device and setting."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metavqc.report import figures, proportions, words
from metavqc.report.cells import Order, first, ordered, summarise
from metavqc.report.statistics import Curve, Estimate

KINDS = ("ideal", "emulated", "live")
MEANS = "ideal_accuracy", "majority_accuracy", "agreement", "expectation_error"


def make_cells(runs: pd.DataFrame, live: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Devices stay in the order of params.yaml."""
    results = pd.concat([runs, pd.DataFrame(live).assign(sweep="")], ignore_index=True)
    if results.empty:
        return results
    order: Order = {
        "dataset": str,
        "preset": str,
        "method": words.method_order,
        "kind": KINDS.index,
    }
    keys = [*order, "device", "shots", "samples", "noise_scale", "sweep"]
    cells = summarise(ordered(results, order), keys, _describe)
    return cells.assign(style=list(map(figures.spare_style, cells.label.factorize()[0])))


def _describe(seeds: pd.DataFrame) -> dict[str, Any]:
    row = first(seeds)
    classifier = f"{words.method_name(row.method)} ({row.preset})"
    sizes = seeds[["two_qubit_gates", "depth"]].dropna(axis=1).mean()
    return {
        "classifier": classifier,
        "panel": f"{row.dataset}, {classifier}",
        # With its kind, so that an emulation never passes for the real thing.
        "label": "ideal" if row.kind == "ideal" else f"{row.device} ({row.kind})",
        "seeds": seeds.seed.nunique(),
        "shots": None if pd.isna(row.shots) else int(row.shots),
        "samples": int(row.samples),
        "failed": int(seeds.filter(["missing"]).sum().sum()) or None,
        "calibration": list(seeds.calibration.unique()),
        "accuracy": proportions.proportion(seeds.accuracy, row.samples),
        "baseline": seeds.majority_accuracy.mean(),
        "change": seeds.accuracy.mean() - seeds.ideal_accuracy.mean(),
        **seeds[list(MEANS)].mean(),
        **{name: Estimate(size, digits=int(len(seeds) > 1)) for name, size in sizes.items()},
    }


def along(cells: pd.DataFrame, setting: str) -> pd.DataFrame:
    """A row for each classifier and device, with the `curve` of its accuracy against `setting`."""

    def describe(line: pd.DataFrame) -> dict[str, Any]:
        x, y = line.sort_values(setting)[[setting, "accuracy"]].map(float).to_numpy().T
        return {"runs": line.runs.sum(), "curve": Curve(x, y, np.zeros(len(x)))}

    return cells if cells.empty else summarise(cells, ["panel", "label"], describe)
