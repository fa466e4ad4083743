"""Scores of class probabilities, in NumPy, so that a training job need not import scikit-learn."""

from typing import Any

import numpy as np


def scores(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """The scores of a split that holds every class. The confusion's rows are the true classes."""
    classes = probabilities.shape[1]
    cells = labels * classes + probabilities.argmax(axis=1)
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
    # As MedMNIST defines it: of class 1 if there are two, else the mean of each against the rest.
    ranked = [1] if classes == 2 else range(classes)
    return {
        "accuracy": float(confusion.trace() / len(labels)),
        "balanced_accuracy": float(np.mean(confusion.diagonal() / confusion.sum(axis=1))),
        "auc": float(np.mean([auc(labels == i, probabilities[:, i]) for i in ranked])),
        "confusion": confusion.tolist(),
        "samples": len(labels),
    }


def auc(positive: np.ndarray, score: np.ndarray) -> float:
    """The probability that a positive sample outscores a negative one. A tie counts half."""
    hits, others = score[positive], np.sort(score[~positive])
    beaten = np.searchsorted(others, hits, "left") + np.searchsorted(others, hits, "right")
    return float(beaten.sum() / (2 * len(hits) * len(others)))


def ranks(probabilities: np.ndarray) -> np.ndarray:
    """For each class, a sample's place among the distinct probabilities: all that a ROC needs."""
    columns = [np.unique(column, return_inverse=True)[1] for column in probabilities.T]
    return np.stack(columns, axis=1)


def class_weights(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """The weight of one sample of each class. Over all samples, the weights average 1."""
    counts = np.bincount(labels)
    return len(labels) / (len(counts) * counts) if balanced else np.ones(len(counts))
