"""A trained classifier with the test samples that it takes to a device."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from metavqc.classification.data.spec import FeatureSpec
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.store.runs import Run, read_run
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.samples import sample_order
from metavqc.studies.hardware.scores import score


@dataclass(frozen=True)
class Trial:
    run: Run
    classifier: Classifier
    program: Program
    inputs: np.ndarray
    labels: np.ndarray

    @classmethod
    def load(cls, folder: Path, samples: int, features: Arrays | None = None) -> Self:
        """With the first `samples` of a seeded shuffle of the test split, or all that there are.

        They come from `features` if given, and otherwise from those that the run keeps.
        """
        run = read_run(folder)
        if run.record["study"] != "classification":
            raise UserError(
                f"{folder} holds a run of the {run.record['study']} study; devices take classifiers"
            )
        classifier = Classifier.from_run(run)
        if classifier.program is None:
            raise UserError(f"{folder} holds a classical control, which has no circuit")
        if features is None:
            x, y = (run.arrays["predictions"][key] for key in ("sample_x", "sample_y"))
        else:
            chosen = sample_order(len(features["test_y"]))[:samples]
            x, y = features["test_x"][chosen], features["test_y"][chosen]
        return cls(run, classifier, classifier.program, x[:samples], y[:samples])

    @property
    def names(self) -> dict[str, Any]:
        config = self.run.record["config"]
        named = {key: config[key] for key in ("preset", "method", "seed")}
        return {"dataset": FeatureSpec.parse(config["data"]).name, **named}

    @cached_property
    def ideal(self) -> np.ndarray:
        """Exact expectations [samples, outputs]."""
        return self.program(None, self.inputs)[0]

    def score(self, measured: np.ndarray) -> dict[str, Any]:
        return score(measured, self.ideal, self.labels, self.classifier.decide)
