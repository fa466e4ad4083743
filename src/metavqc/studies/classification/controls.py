"""Classical controls on the same features. scikit-learn fits them, and NumPy alone applies them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from metavqc.store.files import Arrays
from metavqc.studies.classification.chances import (
    class_weights,
    for_all_classes,
    from_logits,
    output_count,
)
from metavqc.studies.classification.settings import Config, ControlSettings

_BLOCK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Control:
    """logits = basis @ coefficients + intercepts.

    The basis is the features, or for an SVC their RBF kernel with each support vector.
    """

    coefficients: np.ndarray  # [basis, outputs]
    intercepts: np.ndarray
    support: np.ndarray | None = None
    gamma: np.ndarray | None = None

    def logits(self, features: np.ndarray) -> np.ndarray:
        logits = np.empty((len(features), len(self.intercepts)))
        step = max(1, _BLOCK_VALUES // len(self.coefficients))
        for i in range(0, len(features), step):
            # Unlike BLAS, einsum sums in one order, whatever the batch and the threads.
            basis = self._basis(features[i : i + step])
            logits[i : i + step] = np.einsum("nb,bo->no", basis, self.coefficients)
        return logits + self.intercepts

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return for_all_classes(from_logits(self.logits(features)))

    def to_arrays(self) -> Arrays:
        return {f"control_{key}": part for key, part in vars(self).items() if part is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        own = [key for key in arrays if key.startswith("control_")]
        return cls(**{key.removeprefix("control_"): arrays[key] for key in own})

    def _basis(self, features: np.ndarray) -> np.ndarray:
        if self.support is None:
            return features
        from scipy.spatial.distance import cdist

        return np.exp(-cdist(features, self.support, "sqeuclidean") * self.gamma)


def fit_control(config: Config, features: np.ndarray, labels: np.ndarray) -> tuple[Control, int]:
    """The control that `config` names, and the number of samples that it was fitted on."""
    if config.control == "majority":
        return majority(features, labels), len(labels)
    from threadpoolctl import threadpool_limits

    settings = ControlSettings.parse(config.settings)
    rows = _subsample(labels, settings.max_samples, config.data.split_seed)
    features, labels = features[rows], labels[rows]
    if config.control == "svc":
        return _svc(features, labels, settings.c, config.class_weights), len(rows)
    from sklearn.linear_model import LogisticRegression

    with threadpool_limits(1):  # threaded sums round differently with each number of threads
        weights = class_weights(labels, config.class_weights)[labels]
        fitted = LogisticRegression(C=settings.c, max_iter=1000).fit(features, labels, weights)
    return Control(fitted.coef_.T, fitted.intercept_), len(rows)


def majority(features: np.ndarray, labels: np.ndarray) -> Control:
    """Gives every sample the classes' shares of the training split."""
    counts = np.bincount(labels)
    odds = counts[1:] / counts[0] if len(counts) == 2 else counts
    return Control(np.zeros((features.shape[1], len(odds))), np.log(odds))


def _svc(features: np.ndarray, labels: np.ndarray, c: float, balanced: bool) -> Control:
    """One machine for each output, its class against the rest."""
    from sklearn.svm import SVC

    classes = int(labels.max()) + 1
    gamma = 1 / (features.shape[1] * features.var())  # scikit-learn's "scale"
    machine = SVC(C=c, gamma=gamma, class_weight="balanced" if balanced else None)
    outputs = output_count(classes)
    coefficients, intercepts = np.zeros((len(labels), outputs)), np.zeros(outputs)
    for output in range(outputs):
        machine.fit(features, labels == classes - outputs + output)
        coefficients[machine.support_, output] = machine.dual_coef_[0]
        intercepts[output] = machine.intercept_[0]
    used = coefficients.any(axis=1)
    return Control(coefficients[used], intercepts, features[used], np.array(gamma))


def _subsample(labels: np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """About `most` rows, with each class in its proportion and none left out."""
    if most is None or len(labels) <= most:
        return np.arange(len(labels))
    rng, kept = np.random.default_rng(seed), []
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        kept.append(rng.permutation(rows)[: max(1, len(rows) * most // len(labels))])
    return np.sort(np.concatenate(kept))
