"""One trained classifier on the emulated devices."""

from pathlib import Path
from typing import Any

from metavqc.store.files import read_arrays
from metavqc.store.runs import Run
from metavqc.studies.hardware import study
from metavqc.studies.hardware.settings import Config


def run(config: dict[str, Any], classifier: str, features: str) -> Run:
    return study.run(Config.parse(config), Path(classifier), read_arrays(Path(features)))
