"""The grid search for one optimizer in one environment."""

from pathlib import Path
from typing import Any

from metavqc.study.bundle import pack
from metavqc.study.tuning import run_search
from metavqc.study.tuning_files import result_files
from metavqc.study.tuning_plan import Search

RESUMES = True


def run(search: dict[str, Any], checkpoint: Path) -> bytes:
    return pack(result_files(run_search(Search.parse(search), checkpoint=checkpoint)))
