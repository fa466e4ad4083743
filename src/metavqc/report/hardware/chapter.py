"""What the hardware report holds, in the order of the page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from metavqc.report import plots
from metavqc.report.hardware import findings, published, summary
from metavqc.report.words import span
from metavqc.report.writer import Writer

TITLE = "Hardware"
SUMMARY = (
    *("dataset", "device", "kind", "shots", "samples", "accuracy", "accuracy_low", "accuracy_high"),
    *("preset", "method", "seeds", "ideal_accuracy", "two_qubit_gates", "depth"),
)
EMULATED = "An emulated device is a noise model on a simulator, not the device itself."
INTERVALS = (
    "The 95% intervals cover sampling error, and the spread over seeds if there are several."
)
# Each sweep's setting, axis label and title.
SWEEPS = {
    "shots": ("shots", "Shots", "Accuracy against shots, emulated"),
    "noise": ("noise_scale", "Factor on errors", "Accuracy against noise strength, emulated"),
}


def build(writer: Writer, runs: pd.DataFrame, inputs: Mapping[str, Any]) -> None:
    everything = summary.make_cells(runs, inputs.get("live", []))
    cells = everything[everything.sweep == ""]
    if len(cells):
        _results(writer, cells)
        writer.part = "papers"
        _table_4(writer, cells.query("preset == @published.PRESET and method == @published.METHOD"))
    writer.part = "results"
    for name, (setting, label, title) in SWEEPS.items():
        swept = summary.along(everything[everything.sweep == name], setting)
        writer.figure(
            name,
            title,
            "Each point is one seeded draw of shots on the same test samples, so a step of a "
            f"sample or two is chance. {EMULATED}",
            swept,
            partial(plots.lines, curve="curve", x=label, y="Accuracy", log=name == "shots"),
            collapsed=name == "shots",
        )
        curves = ((line.panel, line.label, line.curve) for line in swept.itertuples())
        writer.curves(name, setting, "accuracy", curves)
    names = "dataset", "preset", "method", "kind", "device"
    writer.summary(cells, SUMMARY, names, ["accuracy"], bars="accuracy")


def _results(writer: Writer, cells: pd.DataFrame) -> None:
    writer.headlines += findings.headlines(cells)
    on_devices = cells[cells.kind != "ideal"]
    writer.figure(
        "accuracy",
        "The ideal circuit against each device",
        f"{_sizes(cells)} {INTERVALS} {EMULATED}",
        cells,
        partial(plots.dots, score="accuracy", axis="Accuracy"),
    )
    for name, members in on_devices.groupby("classifier", sort=False):
        writer.text(name, findings.classifier_verdict(members))
    columns = {
        "dataset": "Data set",
        "classifier": "Classifier",
        "label": "Device",
        "shots": "Shots",
        "samples": "Samples",
        "failed": "Failed samples",
        "accuracy": "Accuracy",
        "ideal_accuracy": "Its circuit, ideal",
        "majority_accuracy": "Majority class",
        "agreement": "Same as ideal",
        "expectation_error": "Mean Z error",
        "two_qubit_gates": "Two-qubit gates",
        "depth": "Depth",
    }
    writer.table(
        "devices",
        "Accuracy, native two-qubit gates and depth on each device",
        "Ideal rows use exact expectations, and count the CNOTs in the light cone. The Z error is "
        f"the mean distance of a measured expectation from the ideal one. {INTERVALS} {EMULATED}",
        cells,
        columns,
        labels=3,
        collapsed=True,
    )
    writer.part = "making"
    writer.table(
        "calibrations",
        "Where each device's errors come from",
        EMULATED,
        on_devices.explode("calibration").drop_duplicates(["label", "calibration"]),
        {"label": "Device", "calibration": "Errors from"},
        labels=1,
    )


def _table_4(writer: Writer, cells: pd.DataFrame) -> None:
    if cells.empty:
        return
    writer.text("Mordacci and Amoretti", findings.against_published(cells))
    table = published.beside(cells)
    writer.table(
        "table_4",
        "Accuracy of PSO 80 on devices, beside the paper's Table 4",
        f"Ours: {_sizes(cells)} Published: {published.SAMPLES} test samples and "
        f"{published.SHOTS:,} shots. {INTERVALS} {EMULATED}",
        table,
        {c: c for c in table.columns.drop("runs")} | {"source": "Source", "dataset": "Data set"},
    )


def _sizes(cells: pd.DataFrame) -> str:
    shots, champions = span(cells.shots.dropna(), "shot"), span(cells.seeds, "champion")
    return f"{span(cells.samples, 'test sample')}, {shots} and {champions} each."
