"""The tables of the hardware report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from metavqc.report.groups import group_by
from metavqc.report.hardware import published
from metavqc.report.hardware.cells import Cell
from metavqc.report.statistics import Estimate
from metavqc.report.tables import Row, Table, Value

SUMMARY: dict[str, Callable[[Cell], Value]] = {
    "dataset": lambda cell: cell.key.dataset,
    "device": lambda cell: cell.key.device,
    "kind": lambda cell: cell.key.kind,
    "shots": lambda cell: cell.key.shots,
    "samples": lambda cell: cell.key.samples,
    "accuracy": lambda cell: cell.accuracy.value,
    "accuracy_low": lambda cell: cell.accuracy.low,
    "accuracy_high": lambda cell: cell.accuracy.high,
    "preset": lambda cell: cell.key.preset,
    "method": lambda cell: cell.key.method,
    "seeds": lambda cell: cell.champions,
    "ideal_accuracy": lambda cell: cell.mean("ideal_accuracy"),
    "two_qubit_gates": lambda cell: getattr(cell.count("two_qubit_gates"), "value", None),
    "depth": lambda cell: getattr(cell.count("depth"), "value", None),
}


def devices(cells: Sequence[Cell]) -> Table:
    def row(cell: Cell) -> Row:
        return {
            "Data set": cell.key.dataset,
            "Classifier": cell.classifier,
            "Device": cell.device,
            "Shots": cell.key.shots,
            "Samples": cell.key.samples,
            "Failed samples": sum(row.get("missing", 0) for row in cell.rows) or None,
            "Accuracy": cell.accuracy,
            "Its circuit, ideal": cell.mean("ideal_accuracy"),
            "Majority class": cell.mean("majority_accuracy"),
            "Same as ideal": cell.mean("agreement"),
            "Mean Z error": cell.mean("expectation_error"),
            "Two-qubit gates": cell.count("two_qubit_gates"),
            "Depth": cell.count("depth"),
        }

    return Table([row(cell) for cell in cells], labels=3)


def table_4(cells: Sequence[Cell]) -> Table:
    """A column for each device. The published row has columns of its own: it is not emulated."""
    theirs = {
        "ideal" if device == "ideal" else f"{device} (live)": Estimate(value, digits=2)
        for device, value in published.ACCURACY.items()
    }
    columns = dict.fromkeys([*(cell.device for cell in cells), *theirs])
    rows: list[Row] = []
    for dataset, members in group_by(cells, lambda cell: cell.key.dataset).items():
        # Of several live jobs on one device, the largest.
        by_size = sorted(members, key=lambda cell: (cell.key.samples, cell.key.shots or 0))
        ours = {cell.device: replace(cell.accuracy, digits=2) for cell in by_size}
        # A live job may have run another champion, or other samples, than the study did.
        live = {cell.device: cell for cell in by_size if cell.key.kind == "live"}
        lines = [{device: ours[device] for device in ours if device not in live}]
        for device, cell in live.items():
            ideal = Estimate(cell.mean("ideal_accuracy"), digits=2)
            lines.append({"ideal": ideal, device: ours[device]})
        for line in filter(None, lines):
            rows.append({"Source": "ours", "Data set": dataset} | {c: line.get(c) for c in columns})
    names = {"Source": "published", "Data set": published.DATASET}
    return Table([*rows, {**names, **{column: theirs.get(column) for column in columns}}], labels=2)


def calibrations(cells: Sequence[Cell]) -> Table:
    pairs = dict.fromkeys((cell.device, row["calibration"]) for cell in cells for row in cell.rows)
    return Table([{"Device": device, "Errors from": source} for device, source in pairs])
