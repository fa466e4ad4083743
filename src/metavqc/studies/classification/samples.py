"""A run's samples. It keeps some of a public set's, and reads a user's from their file again."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.layout import RAW
from metavqc.store.runs import Run

if TYPE_CHECKING:
    from metavqc.classification.data.datasets import Dataset

SAMPLES = 1000


def sample_order(count: int) -> np.ndarray:
    """A fixed shuffle of a test split's rows. A public set's run keeps the first `SAMPLES`."""
    return np.random.default_rng(0).permutation(count)


def test_samples(run: Run, data: Path | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Angles and labels in the fixed shuffle. `data` is where the run's data lies now."""
    kept = run.arrays.get("predictions", {})
    if "sample_x" in kept and data is None:
        return kept["sample_x"], kept["sample_y"]
    test = _dataset(run, data).test
    order = sample_order(len(test.y))
    return FeatureMap.from_arrays(run.arrays["champion"]).transform(test.x)[order], test.y[order]


def training_angles(run: Run, data: Path | None = None) -> np.ndarray:
    return FeatureMap.from_arrays(run.arrays["champion"]).transform(_dataset(run, data).train.x)


def _dataset(run: Run, data: Path | None) -> "Dataset":
    from metavqc.classification.data.datasets import load_again

    if run.record["test"] is None and data is None:
        raise UserError(
            "this run was fitted on all of its samples and holds none; give labelled ones with "
            "--data FILE, as np.savez(FILE, X=X, y=y) writes them"
        )
    spec = FeatureSpec.parse(run.record["config"]["data"])
    return load_again(spec, run.record.get("data_checksum"), data, RAW)
