"""The tables of the classification report."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from metavqc.report import proportions
from metavqc.report.classification import published
from metavqc.report.classification.cells import (
    Cell,
    Scores,
    by_dataset,
    chosen,
    chosen_per_preset,
    circuits,
    controls,
    distinct,
)
from metavqc.report.classification.findings import Contrasts
from metavqc.report.groups import group_by
from metavqc.report.statistics import Estimate
from metavqc.report.tables import Row, Table, Value

SUMMARY: dict[str, Callable[[Cell], Value]] = {
    "preset": lambda cell: cell.preset,
    "dataset": lambda cell: cell.dataset,
    "method": lambda cell: cell.method,
    "seeds": lambda cell: len(cell.runs),
    "val_accuracy": lambda cell: cell.val.accuracy.value,
    "test_accuracy": lambda cell: cell.test.accuracy.value,
    "test_balanced_accuracy": lambda cell: cell.test.balanced_accuracy.value,
    "test_auc": lambda cell: cell.test.auc.value,
    "test_accuracy_low": lambda cell: cell.test.accuracy.low,
    "test_accuracy_high": lambda cell: cell.test.accuracy.high,
    "val_balanced_accuracy": lambda cell: cell.val.balanced_accuracy.value,
    "val_auc": lambda cell: cell.val.auc.value,
}


def winners(cells: Sequence[Cell]) -> Table:
    rows = []
    for dataset, members in by_dataset(cells).items():
        for kind, group in ("circuit", circuits(members)), ("control", controls(members)):
            if top := chosen(group):
                tie = f", tied with {len(top) - 1} more" if top[1:] else ""
                rows.append(
                    {
                        "Data set": dataset,
                        "Kind": kind,
                        "Chosen on validation": top[0].label + tie,
                        "Validation balanced": top[0].val.balanced_accuracy.point,
                        **_scores(top[0].test, "Test "),
                    }
                )
    return Table(rows, labels=2)


def contrasts(found: Contrasts) -> Table:
    datasets = dict.fromkeys(dataset for gains in found.values() for dataset in gains)
    titles = {names: " − ".join(n.removeprefix("the ") for n in names) for names in found}
    rows = [
        {
            "Data set": dataset,
            **{titles[names]: gains.get(dataset) for names, gains in found.items()},
        }
        for dataset in datasets
    ]
    return Table(rows)


def scores(cells: Sequence[Cell], split: str) -> Table:
    several = len({cell.preset for cell in cells}) > 1
    rows = []
    for cell in cells:
        accuracy, *others = _scores(getattr(cell, split)).items()
        names = {"Data set": cell.dataset, "Method": cell.label if several else cell.name}
        beside = {"Published accuracy": cell.published(split)}
        rows.append(
            {**names, "Seeds": len(cell.runs), **dict([accuracy]), **beside, **dict(others)}
        )
    return Table(rows, labels=2)


def per_class(cells: Sequence[Cell]) -> Table:
    return Table([row for cell in cells for row in _class_rows(cell)], labels=3)


def references(cells: Sequence[Cell]) -> Table:
    rows: list[Row] = []
    for dataset, members in by_dataset(c for c in cells if c.is_published_task).items():
        others = published.REFERENCES.get(dataset, [])
        if not others:
            continue
        for cell in (*chosen_per_preset(members), *distinct(controls(members))):
            rows.append(_reference(dataset, "ours", cell.label, cell.test.accuracy, cell.test.auc))
        accuracy = published.ACCURACY["test"][dataset, published.SEARCH]
        rows.append(
            _reference(dataset, "published", "PSO 80 (Mordacci and Amoretti)", accuracy, None)
        )
        for name, source, *known in others:
            rows.append(_reference(dataset, "published", f"{name} ({source})", *known))
    return Table(rows, labels=3)


def readings(varied: Sequence[Cell], baselines: Mapping[str, Cell]) -> Table:
    cells = [*baselines.values(), *varied]
    rows = []
    for title, score in ("Accuracy", "accuracy"), ("Balanced", "balanced_accuracy"):
        for reading, group in group_by(cells, lambda cell: cell.reading).items():
            found = {cell.dataset: getattr(cell.test, score) for cell in group}
            columns = {dataset: found.get(dataset) for dataset in by_dataset(varied)}
            rows.append({"Test score": title, "Reading": reading or "(as in Table 2)", **columns})
    return Table(rows, labels=2)


def sizes(cells: Sequence[Cell]) -> Table:
    def row(cell: Cell) -> Row:
        counts = [
            (r["qubits"], r["gates"], r["effective_gates"], len(r["features_read"]))
            for r in (run.record for run in cell.runs)
        ]
        qubits, gates, live, read = (Estimate(mean, digits=1) for mean in np.mean(counts, axis=0))
        return {
            "Data set": cell.dataset,
            "Method": cell.label,
            "Qubits": round(qubits.value),
            "Gates": gates,
            "Effective gates": live,
            "Features read": read,
            "Features given": cell.config["data"]["features"],
        }

    return Table([row(cell) for cell in cells], labels=2)


def _scores(scores: Scores, prefix: str = "") -> dict[str, Value]:
    named = {"accuracy": scores.accuracy, "balanced accuracy": scores.balanced_accuracy}
    return {
        **{f"{prefix}{k}".capitalize(): v for k, v in named.items()},
        f"{prefix}AUC": scores.auc,
    }


def _reference(dataset: str, source: str, model: str, accuracy: Value, auc: Value) -> Row:
    names = {"Data set": dataset, "Source": source, "Model": model}
    return {**names, "Test accuracy": accuracy, "Test AUC": auc}


def _class_rows(cell: Cell) -> Iterator[Row]:
    confusions = cell.test.confusions
    for index, name in enumerate(cell.class_names):
        hits, called = confusions[:, index, index], confusions[:, :, index].sum(1)
        size = int(confusions[0, index].sum())
        # As in the paper and scikit-learn, a class that is never predicted has precision 0.
        precision = Estimate(0.0)
        if called.any():
            precision = proportions.proportion(hits / np.maximum(called, 1), called.mean())
        ours = {
            "Precision": precision,
            "Recall": proportions.proportion(hits / size, size),
            "F1": proportions.f1_score(hits, called + size - 2 * hits),
        }
        theirs = published.PER_CLASS.get((cell.dataset, cell.method, index))
        row: dict[str, Value] = {"Data set": cell.dataset, "Method": cell.name, "Class": name}
        for place, (title, estimate) in enumerate(ours.items()):
            row[title] = Estimate(estimate.value, estimate.low, estimate.high, 2)
            known = Estimate(theirs[place], digits=2) if theirs and cell.is_published_task else None
            row[f"Published {title.lower() if place < 2 else title}"] = known
        yield row
