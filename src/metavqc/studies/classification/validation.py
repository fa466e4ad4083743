"""The score on which a classifier's settings are chosen."""

from functools import lru_cache
from pathlib import Path

from metavqc.classification.data.prepare import prepare
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.studies.classification.config import Config
from metavqc.studies.classification.train import train


class Validator:
    """Trains, and gives the balanced accuracy in validation. It never sees the test split."""

    def __init__(self, raw: Path) -> None:
        @lru_cache(maxsize=8)
        def features(spec: str) -> Arrays:
            arrays = prepare(FeatureSpec.model_validate_json(spec), raw)
            return {key: array for key, array in arrays.items() if not key.startswith("test_")}

        self._features = features

    def __call__(self, config: Config) -> float:
        if config.data.folds:
            raise UserError("folds test every sample, so tuning on them would choose on test data")
        record = train(config, self._features(config.data.model_dump_json()), None).record
        return record["val"]["balanced_accuracy"]
