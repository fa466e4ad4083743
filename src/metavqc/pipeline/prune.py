"""Finds what earlier parameters and earlier code left behind."""

import contextlib
from pathlib import Path

from metavqc.errors import UserError
from metavqc.layout import CHECKPOINTS, FEATURES, LOGS, RUNS, TUNING
from metavqc.params import STUDIES
from metavqc.pipeline.jobs import HASHED
from metavqc.pipeline.plan import Plan


def unplanned(plan: Plan) -> list[Path]:
    """Outputs, checkpoints and logs with a job's name that the plan does not have."""
    with contextlib.suppress(UserError):  # not every study can be tuned
        plan.tuning()
    folders = [FEATURES, TUNING, CHECKPOINTS, RUNS / "page", *LOGS.glob("*/")]
    for study in STUDIES:
        folders += [RUNS / study / part for part in ("", "compiled", "verified", "drawn")]
    return sorted(
        path
        for folder in folders
        for path in folder.glob("*")
        if HASHED.fullmatch(path.stem) and path.stem not in plan.jobs.by_name
    )
