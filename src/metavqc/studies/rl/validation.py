"""The score on which an RL run's settings are chosen."""

from pathlib import Path

from metavqc.store.files import Arrays
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.train import train


class Validator:
    """Trains, and gives the champion's return on fresh episodes.

    Those follow from the run's seed, so they are not any reporting run's held-out episodes.
    """

    def __init__(self, raw: Path) -> None:
        self._prepared: dict[str, Arrays] = {}

    def __call__(self, config: Config) -> float:
        if (key := config.task.model_dump_json()) not in self._prepared:
            self._prepared[key] = prepare(config.task)
        return train(config, self._prepared[key]).record["held_out"]
