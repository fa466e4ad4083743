"""Classical controls on the same features. scikit-learn fits them, and NumPy alone applies them."""

import numpy as np

from metavqc.models.heads import output_count
from metavqc.store.files import Arrays
from metavqc.studies.classification.config import Config, ControlSettings
from metavqc.studies.classification.metrics import class_weights


def fit_control(config: Config, features: np.ndarray, labels: np.ndarray) -> tuple[Arrays, int]:
    """The arrays of the control that `config` names, and how many samples it was fitted on."""
    if config.control == "majority":
        return majority(features, labels), len(labels)
    from threadpoolctl import threadpool_limits

    settings = ControlSettings.parse(config.settings)
    rows = subsample(labels, settings.max_samples, config.data.split_seed)
    features, labels = features[rows], labels[rows]
    if config.control == "svc":
        arrays = _svc(features, labels, settings.c, config.class_weights)
        return arrays | {"control_rows": rows[arrays["control_rows"]]}, len(rows)
    from sklearn.linear_model import LogisticRegression

    with threadpool_limits(1):  # threaded sums round differently with each number of threads
        weights = class_weights(labels, config.class_weights)[labels]
        fitted = LogisticRegression(C=settings.c, max_iter=1000).fit(features, labels, weights)
    return _linear(fitted.coef_.T, fitted.intercept_), len(rows)


def majority(features: np.ndarray, labels: np.ndarray) -> Arrays:
    """Gives every sample the classes' shares of the training split."""
    counts = np.bincount(labels)
    odds = counts[1:] / counts[0] if len(counts) == 2 else counts
    return _linear(np.zeros((features.shape[1], len(odds))), np.log(odds))


def _svc(features: np.ndarray, labels: np.ndarray, c: float, balanced: bool) -> Arrays:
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
    return _linear(coefficients[used], intercepts) | {
        "control_support": features[used],
        "control_rows": np.flatnonzero(used),  # of the training split, which are those vectors
        "control_gamma": np.array(gamma),
    }


def _linear(coefficients: np.ndarray, intercepts: np.ndarray) -> Arrays:
    return {"control_coefficients": coefficients, "control_intercepts": intercepts}


def subsample(labels: np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """About `most` rows, with each class in its proportion and none left out."""
    if most is None or len(labels) <= most:
        return np.arange(len(labels))
    rng, kept = np.random.default_rng(seed), []
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        kept.append(rng.permutation(rows)[: max(1, len(rows) * most // len(labels))])
    return np.sort(np.concatenate(kept))
