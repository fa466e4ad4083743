"""Classification runs as cells, each the seeds of one method on one data set."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metavqc.report import figures, proportions, statistics, words
from metavqc.report.cells import Order, first, ordered, split, summarise
from metavqc.report.classification import published
from metavqc.report.statistics import Estimate
from metavqc.store.runs import read_run

SIZES = "gates", "effective_gates", "features_read"


def make_cells(runs: pd.DataFrame, section: Mapping[str, Any]) -> pd.DataFrame:
    """In the order of params.yaml: by data set, then preset, then method, then reading."""
    entries = section.get("datasets", ())
    datasets = [Path(e if isinstance(e, str) else e["dataset"]).stem for e in entries]
    order: Order = {
        "dataset": partial(words.place, order=datasets),
        "preset": partial(words.place, order=section.get("presets", ())),
        "method": words.method_order,
        "reading": partial(words.place, order=["", *section.get("readings", ())]),
    }
    cells = summarise(ordered(runs, {**order, "seed": int}), list(order), _describe)
    # Methods that share an optimizer share its colour.
    families = cells.control.fillna(cells.optimizer)
    variants = cells.label.groupby(families).transform(lambda labels: labels.factorize()[0])
    return cells.assign(style=list(map(figures.style, families, variants)))


def _describe(seeds: pd.DataFrame) -> dict[str, Any]:
    run, stored = first(seeds), [read_run(Path(folder)) for folder in seeds.run]
    data, class_names = stored[0].record["config"]["data"], stored[0].record["class_names"]
    predictions = [one.arrays["predictions"] for one in stored]
    is_majority, name = run.control == "majority", words.method_name(run.method)
    # A named set's first two classes, not a user's file or another task.
    classes = [0, 1] if data["classes"] == "all" and len(class_names) == 2 else data["classes"]
    cell = {
        "trainer": name,
        "label": name if is_majority else f"{name} ({run.preset})",
        "panel": run.dataset,
        "seeds": len(seeds),
        "config": stored[0].record["config"],
        "class_names": class_names,
        "is_published_task": data["dataset"] == run.dataset and classes == [0, 1],
        "predictions": predictions,
        "labels": predictions[0]["test_y"],
        "hits": np.array([p["test_predicted"] == p["test_y"] for p in predictions]),
    }
    for part in "val", "test":
        confusions = np.array([one.record[part]["confusion"] for one in stored])
        balanced = proportions.balanced_accuracy(confusions)
        auc = proportions.auc(seeds[f"{part}_auc"], confusions[0].sum(1))
        known = published.ACCURACY[part].get((run.dataset, run.method))
        follows = run.preset == published.PRESET and cell["is_published_task"]
        cell |= {
            f"{part}_confusions": confusions,
            f"{part}_accuracy": proportions.proportion(
                seeds[f"{part}_accuracy"], confusions[0].sum()
            ),
            # The majority class scores the same on any split.
            f"{part}_balanced_accuracy": balanced.point if is_majority else balanced,
            f"{part}_auc": auc.point if is_majority else auc,
            f"{part}_published": known if follows else None,
        }
    if pd.isna(run.control):
        curves = [(one.curve["evaluations"], one.curve["best"]) for one in stored]
        cell |= {size: Estimate(seeds[size].mean(), digits=1) for size in SIZES}
        cell |= {"qubits": round(seeds.qubits.mean()), "features": data["features"]}
        cell["curve"] = statistics.mean_curve(curves)
    return cell


def gain(cell: pd.Series, other: pd.Series) -> Estimate | None:
    """The difference in test balanced accuracy; None unless both saw the same test split."""
    if cell.class_names != other.class_names or not np.array_equal(cell.labels, other.labels):
        return None
    return proportions.paired_gain(cell.hits, other.hits, cell.labels)


def leaders(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells that lead on validation data: by balanced accuracy, then by AUC, as printed."""
    for score in "val_balanced_accuracy", "val_auc":
        marks = cells[score].map(lambda mean: round(mean.value, 3))
        cells = cells[marks == marks.max()]
    return cells


def chosen(cells: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The first of the leaders among the cells that share `keys`, and how many it `ties` with."""
    tops = [leaders(rivals) for rivals in split(cells, *keys)]
    return cells.loc[[top.index[0] for top in tops]].assign(ties=[len(top) - 1 for top in tops])


def circuits(cells: pd.DataFrame) -> pd.DataFrame:
    return cells[cells.control.isna()]


def controls(cells: pd.DataFrame) -> pd.DataFrame:
    """Each once, since every preset has the same majority class."""
    return cells[cells.control.notna()].drop_duplicates(["dataset", "label"])


def of_paper(cells: pd.DataFrame, *methods: str) -> pd.DataFrame:
    return cells[(cells.preset == published.PRESET) & cells.method.isin(methods)]


def per_class(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell once for each class, with that class's test scores."""
    rows = []
    for _, cell in cells.iterrows():
        confusions = cell.test_confusions
        for index, name in enumerate(cell.class_names):
            hits, called = confusions[:, index, index], confusions[:, :, index].sum(1)
            size = int(confusions[0, index].sum())
            # As in the paper and scikit-learn, a class that is never predicted has precision 0.
            precision = Estimate(0.0)
            if called.any():
                precision = proportions.proportion(hits / np.maximum(called, 1), called.mean())
            ours = {
                "precision": precision,
                "recall": proportions.proportion(hits / size, size),
                "f1": proportions.f1_score(hits, called + size - 2 * hits),
            }
            theirs = published.PER_CLASS.get((cell.dataset, cell.method, index))
            theirs = theirs if cell.is_published_task else None
            rows.append({**cell, "class": name})
            for place, (score, estimate) in enumerate(ours.items()):
                rows[-1][score] = Estimate(estimate.value, estimate.low, estimate.high, 2)
                rows[-1][f"published_{score}"] = (
                    Estimate(theirs[place], digits=2) if theirs else None
                )
    return pd.DataFrame(rows)


def beside_references(cells: pd.DataFrame) -> pd.DataFrame:
    """Our leading circuits and our controls, each data set's followed by the published models."""
    rows: list[Mapping[str, Any]] = []
    for dataset, members in cells[cells.is_published_task.astype(bool)].groupby(
        "dataset", sort=False
    ):
        if dataset in published.REFERENCES:
            ours = pd.concat([chosen(circuits(members), "preset"), controls(members)])
            rows += ours.assign(source="ours").to_dict("records")
            paper = published.ACCURACY["test"][dataset, published.SEARCH]
            others = [
                ("PSO 80", "Mordacci and Amoretti", paper, None),
                *published.REFERENCES[dataset],
            ]
            for name, source, accuracy, auc in others:
                names = {"dataset": dataset, "source": "published", "label": f"{name} ({source})"}
                rows.append({**names, "test_accuracy": accuracy, "test_auc": auc})
    return pd.DataFrame(rows)
