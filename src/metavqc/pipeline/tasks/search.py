"""The grid search for one optimizer in one environment."""

from pathlib import Path
from typing import Any

from metavqc.pipeline.bundle import pack
from metavqc.tuning.files import result_files
from metavqc.tuning.plan import Search
from metavqc.tuning.search import run_search

RESUMES = True


def run(search: dict[str, Any], checkpoint: Path) -> bytes:
    return pack(result_files(run_search(Search.parse(search), checkpoint=checkpoint)))
