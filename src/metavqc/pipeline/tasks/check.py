"""What every target does: checks its runs for damage, and readies its folders for DVC."""

import os
from pathlib import Path

from metavqc.layout import FEATURES, RUNS
from metavqc.pipeline import unsaved
from metavqc.store.runs import check_run


def run(target: str, runs: list[str]) -> None:
    for folder in runs:
        check_run(Path(folder))
    outputs = {"all": [RUNS / "page"], "classification": [RUNS / target, FEATURES]}
    for output in outputs.get(target, [RUNS / target]):
        output.mkdir(parents=True, exist_ok=True)
        if os.environ.get("DVC_STAGE") == target:
            unsaved.release(output)
