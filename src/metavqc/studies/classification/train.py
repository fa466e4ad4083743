"""One classification run: fit on the training split, then score the other two."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.store.files import Arrays, checksum, unpack_json
from metavqc.store.journal import Journal
from metavqc.store.runs import Run
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.controls import Control, fit_control
from metavqc.studies.classification.fitting import fit_circuit
from metavqc.studies.classification.metrics import scores
from metavqc.studies.classification.samples import SAMPLES, sample_order
from metavqc.studies.classification.settings import Config


def train(
    config: Config,
    features: Arrays,
    compiled: Arrays | None,
    *,
    checkpoint: Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> Run:
    """`features` and `compiled` come from `prepare` and `compile_template`.

    `progress` is told the share of the work that is done, from 0 to 1.
    """
    x, y, dumped = features["train_x"], features["train_y"], config.model_dump(mode="json")
    model: Champion | Control
    curve: dict[str, Any] = {}
    if config.control:
        start = time.perf_counter()
        model, used = fit_control(config, x, y)
        seconds = time.perf_counter() - start
        accuracy = scores(y, model.probabilities(x))["accuracy"]
        record = {"evaluations": 0, "train_best": accuracy, "train_samples": used}
    else:
        sources = [checksum(array.tobytes()) for array in (x, y, *(compiled or {}).values())]
        journal = Journal(checkpoint, [dumped, sources])
        model, trace = fit_circuit(config, x, y, compiled, journal, progress)
        seconds, curve = journal.seconds, vars(trace)
        record = {"evaluations": trace.spent, "train_best": trace.best[-1], "train_samples": len(y)}
        record |= model.summary()

    test_x, test_y = features["test_x"], features["test_y"]
    probabilities = model.probabilities(test_x)
    kept = sample_order(len(test_y))[:SAMPLES]
    record |= {
        "class_names": unpack_json(features["info"])["class_names"],
        "val": scores(features["val_y"], model.probabilities(features["val_x"])),
        "test": scores(test_y, probabilities),
    }
    mapping = {key: features[key] for key in features if key == "info" or key.startswith("map_")}
    predictions = {
        "test_probabilities": probabilities,
        "test_y": test_y,
        "test_predicted": np.argmax(probabilities, axis=1),
        "sample_x": test_x[kept],
        "sample_y": test_y[kept],
    }
    return Run(
        {"study": "classification", "config": dumped, **record},
        curve,
        {"champion": model.to_arrays() | mapping, "predictions": predictions},
        {"seconds": seconds},
    )
