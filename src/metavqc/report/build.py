"""Builds one study's part of the report."""

import importlib
from pathlib import Path
from typing import Any

from metavqc.report import runs


def build_study(study: str, inputs: dict[str, Any], out: Path) -> None:
    """Fills `out` with the study's summary, metrics, plots, tables, figures and page content.

    `inputs` holds "section" (the study's parameters) and "runs" (folders). Where they apply, it
    also holds "verdicts" and "features" (by run folder), "absent" (the command that gets each
    missing data set), "live" (hardware results) and "provenance" ("versions" and "checksums").
    """
    if "table" in inputs:
        inputs = {**inputs, "runs": runs.read(study, inputs["table"])["run"].unique()}
    # Only this study's code is imported, so only that code decides when its figures are stale.
    importlib.import_module(f"metavqc.report.{study}.chapter").build(inputs, out)
