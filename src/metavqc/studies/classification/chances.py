"""From a model's outputs to class probabilities. Two classes have one output, that of class 1."""

import numpy as np


def output_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def from_logits(logits: np.ndarray) -> np.ndarray:
    """The chance of each output's class: a sigmoid of one output, or a softmax of several."""
    if logits.shape[-1] == 1:
        return 1 / (1 + np.exp(-logits.clip(-700, 700)))
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def for_all_classes(chances: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - chances, chances], axis=-1) if chances.shape[-1] == 1 else chances


def class_weights(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """The weight of one sample of each class. Over all samples, the weights average 1."""
    counts = np.bincount(labels)
    return len(labels) / (len(counts) * counts) if balanced else np.ones(len(counts))
