"""Builds one study's part of the report."""

import importlib
from pathlib import Path
from typing import Any

from metavqc.report import runs
from metavqc.report.writer import Writer


def build_study(study: str, inputs: dict[str, Any], out: Path) -> None:
    """Fills `out` with the study's summary, metrics, plots, tables, figures and page content.

    `inputs` holds "section" (the study's parameters) and "table" (the path of its runs.csv). Where
    they apply, it also holds "verdicts" and "features" (by run folder), "absent" (the command that
    gets each missing data set), "live" (hardware results) and "provenance" ("versions" and
    "checksums").
    """
    # Only this study's code is imported, so only that code decides when its figures are stale.
    chapter = importlib.import_module(f"metavqc.report.{study}.chapter")
    table = runs.read(study, inputs["table"])
    writer = Writer(study, table.run, out)
    chapter.build(writer, table, inputs)
    writer.finish(chapter.TITLE, inputs)
