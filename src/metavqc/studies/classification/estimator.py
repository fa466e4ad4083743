"""A circuit classifier as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metavqc.classification.data.features import FeatureMap
from metavqc.errors import UserError
from metavqc.params import load_section
from metavqc.schema import merge, nest
from metavqc.studies.classification.controls import fit_control
from metavqc.studies.classification.fitting import fit_circuit
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.settings import Config


class CircuitClassifier(ClassifierMixin, BaseEstimator):
    """Fits the features and a circuit to rows [samples, columns] or images [samples, h, w, ...].

    `preset`, `optimizer` and `gates` are the options of `metavqc classify`. Any other setting
    goes in `overrides` under its dotted key, such as {"circuit.layers": 2}. None keeps the
    preset's value. After `fit`, `model_` is a Classifier, as `metavqc.load` returns, and `config_`
    has the resolved settings.
    """

    def __init__(
        self,
        *,
        preset: str = "tuned",
        optimizer: str | None = None,
        gates: int | None = None,
        features: int | None = None,
        evaluations: int | None = None,
        backend: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset, self.optimizer, self.gates = preset, optimizer, gates
        self.features, self.evaluations, self.backend = features, evaluations, backend
        self.overrides, self.random_state = overrides, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        config = self._config()
        samples, targets = validate_data(self, X, y, allow_nd=True)
        check_classification_targets(targets)
        classes, labels = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise UserError("y has only one class; a classifier needs two or more")
        feature_map = FeatureMap.fit(samples, config.data)
        if not feature_map.rank:
            raise UserError("all samples are alike, so none can be told apart")
        angles = feature_map.transform(samples)
        fitted = (fit_control if config.control else fit_circuit)(config, angles, labels)[0]
        self.classes_, self.config_ = classes, config
        self.model_ = Classifier(classes.astype(str).tolist(), None, feature_map, fitted)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.predict_proba(validate_data(self, X, reset=False, allow_nd=True))

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _config(self) -> Config:
        given = {
            "search.gates": self.gates,
            "data.features": self.features,
            "evaluations": self.evaluations,
            "backend": self.backend,
        }
        options = {key: value for key, value in given.items() if value is not None}
        overrides = merge(nest(self.overrides or {}), nest(options))
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        section = load_section("classification", None)
        # The data comes from the caller; this name only tells the schema that it is a user's.
        return section.resolve(self.preset, "samples.npz", self.optimizer, int(seed), overrides)
