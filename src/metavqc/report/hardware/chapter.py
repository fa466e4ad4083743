"""What the hardware report holds, in the order of the page."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from metavqc.report.groups import group_by, runs_of
from metavqc.report.hardware import figures, findings, published, tables
from metavqc.report.hardware.cells import Cell, make_cells
from metavqc.report.words import span
from metavqc.report.writer import Writer

EMULATED = "An emulated device is a noise model on a simulator, not the device itself."
INTERVALS = (
    "The 95% intervals cover sampling error, and the spread over seeds if there are several."
)
# Each sweep's setting, axis label and title.
SWEEPS = {
    "shots": ("shots", "Shots", "Accuracy against shots, emulated"),
    "noise": ("noise_scale", "Factor on errors", "Accuracy against noise strength, emulated"),
}


def build(inputs: Mapping[str, Any], out: Path) -> None:
    writer = Writer("hardware", "Hardware", inputs, out)
    everything = make_cells(writer.runs, inputs.get("live", []))
    sweeps, styles = group_by(everything, lambda cell: cell.key.sweep), figures.looks(everything)
    cells = sweeps.get(None, [])
    if cells:
        _results(writer, cells, styles)
        _table_4(writer, cells)
    for name, (setting, label, title) in SWEEPS.items():
        swept = sweeps.get(name, [])
        if swept:
            writer.figure(
                "results",
                name,
                title,
                "Each point is one seeded draw of shots on the same test samples, so a step of a "
                f"sample or two is chance. {EMULATED}",
                partial(figures.sweep, swept, styles, setting, label),
                runs_of(swept),
                folded=name == "shots",
            )
        lines = group_by(
            swept, lambda cell: (f"{cell.key.dataset}, {cell.classifier}", cell.device)
        )
        curves = {key: figures.curve(line, setting).tolist() for key, line in lines.items()}
        writer.curves(name, (setting, "accuracy"), curves)
    names = "dataset", "preset", "method", "kind", "device"
    writer.summary(cells, tables.SUMMARY, names, ["accuracy"], bars="accuracy")
    writer.finish()


def _results(writer: Writer, cells: Sequence[Cell], styles: figures.Looks) -> None:
    writer.headlines(findings.headlines(cells))
    on_devices = [cell for cell in cells if cell.key.kind != "ideal"]
    writer.figure(
        "results",
        "accuracy",
        "The ideal circuit against each device",
        f"{_sizes(cells)} {INTERVALS} {EMULATED}",
        lambda: figures.accuracy(cells, styles),
        runs_of(cells),
    )
    for name, members in group_by(on_devices, lambda cell: cell.classifier).items():
        writer.text("results", findings.classifier_verdict(members), name)
    writer.table(
        "results",
        "devices",
        "Accuracy, native two-qubit gates and depth on each device",
        "Ideal rows use exact expectations, and count the CNOTs in the light cone. The Z error is "
        f"the mean distance of a measured expectation from the ideal one. {INTERVALS} {EMULATED}",
        tables.devices(cells),
        runs_of(cells),
        folded=True,
    )
    writer.table(
        "making",
        "calibrations",
        "Where each device's errors come from",
        EMULATED,
        tables.calibrations(on_devices),
        runs_of(on_devices),
    )


def _table_4(writer: Writer, cells: Sequence[Cell]) -> None:
    theirs = [
        c for c in cells if (c.key.preset, c.key.method) == (published.PRESET, published.METHOD)
    ]
    if theirs:
        writer.text("papers", findings.against_published(theirs), "Mordacci and Amoretti")
        writer.table(
            "papers",
            "table_4",
            "Accuracy of PSO 80 on devices, beside the paper's Table 4",
            f"Ours: {_sizes(theirs)} Published: {published.SAMPLES} test samples and "
            f"{published.SHOTS:,} shots. {INTERVALS} {EMULATED}",
            tables.table_4(theirs),
            runs_of(theirs),
        )


def _sizes(cells: Sequence[Cell]) -> str:
    shots = span((cell.key.shots for cell in cells if cell.key.shots), "shot")
    champions = span((cell.champions for cell in cells), "champion")
    return f"{span((c.key.samples for c in cells), 'test sample')}, {shots} and {champions} each."
