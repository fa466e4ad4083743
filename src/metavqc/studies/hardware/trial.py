"""A trained classifier with the test samples that it takes to a device."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from metavqc.classification.data.catalogue import is_file
from metavqc.classification.data.spec import FeatureSpec
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.store.runs import Run, read_run
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.samples import sample_order, test_samples
from metavqc.studies.hardware.scores import score


def is_public(run: Run) -> bool:
    """Whether the run's samples are those of a published set. Format 1 does not record it."""
    record = run.record
    return bool(
        record["public"] if "public" in record else not is_file(record["config"]["data"]["dataset"])
    )


@dataclass(frozen=True)
class Trial:
    run: Run
    classifier: Classifier
    program: Program
    inputs: np.ndarray
    labels: np.ndarray

    @classmethod
    def load(
        cls, folder: Path, samples: int, features: Arrays | None = None, data: Path | None = None
    ) -> Self:
        """With the first `samples` of a seeded shuffle of the test split, or all that there are.

        They come from `features` if given, and otherwise from the run or its data file, which
        `data` names if it has moved.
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
            x, y = test_samples(run, data)
        else:
            chosen = sample_order(len(features["test_y"]))[:samples]
            x, y = features["test_x"][chosen], features["test_y"][chosen]
        return cls(run, classifier, classifier.program, x[:samples], y[:samples])

    @property
    def names(self) -> dict[str, Any]:
        config = self.run.record["config"]
        title = self.run.record.get("dataset") or FeatureSpec.parse(config["data"]).name
        named = {key: config[key] for key in ("preset", "method", "seed")}
        return {"dataset": title, **named}

    @property
    def public(self) -> bool:
        return is_public(self.run)

    @cached_property
    def ideal(self) -> np.ndarray:
        """Exact expectations [samples, outputs]."""
        return self.program(None, self.inputs)[0]

    def score(self, measured: np.ndarray) -> dict[str, Any]:
        return score(measured, self.ideal, self.labels, self.classifier.decide)
