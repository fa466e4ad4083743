"""One run of the RL study."""

from pathlib import Path
from typing import Any

from metavqc.store.files import read_arrays
from metavqc.store.runs import Run
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.train import train

RESUMES = CONTINUES = True


def run(config: dict[str, Any], compiled: str, **resuming: Any) -> Run:
    return train(Config.parse(config), read_arrays(Path(compiled)), **resuming)
