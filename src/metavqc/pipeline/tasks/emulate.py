"""One trained circuit on the emulated devices."""

from pathlib import Path
from typing import Any

from metavqc.store.files import read_arrays
from metavqc.store.runs import Run
from metavqc.studies.hardware import study
from metavqc.studies.hardware.settings import Config


def run(config: dict[str, Any], trained: str, features: str | None) -> Run:
    data = [read_arrays(Path(features))] if features else []
    return study.run(Config.parse(config), Path(trained), *data)
