"""One study's tables and figures."""

import tempfile
from pathlib import Path
from typing import Any

from metavqc.pipeline.bundle import pack
from metavqc.report.build import build_study
from metavqc.store.files import read_json


def run(study: str, inputs: dict[str, Any], verdicts: str | None) -> bytes:
    if verdicts:
        inputs = {**inputs, "verdicts": read_json(Path(verdicts))}
    with tempfile.TemporaryDirectory() as folder:
        build_study(study, inputs, Path(folder))
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        return pack({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})
