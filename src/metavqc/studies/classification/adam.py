"""The gradient baseline: Adam (Kingma and Ba, ICLR 2015) on the Program's exact gradient."""

import math
from collections.abc import Iterator

import numpy as np

from metavqc.store.journal import Journal
from metavqc.studies.classification.chances import class_weights
from metavqc.studies.classification.genomes import AngleGenome
from metavqc.studies.classification.settings import AdamSettings, Config

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def loss_gradient(
    genome: AngleGenome,
    vector: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    loss: str,
    backend: str = "fast",
) -> np.ndarray:
    """The derivative of the samples' mean loss, each times its weight, plus the penalty's."""
    chances, slopes = genome.gradient(vector, features, backend)
    binary = chances.shape[1] == 1
    errors = chances - (labels[:, None] if binary else np.eye(chances.shape[1])[labels])
    if loss == "squared_error" and binary:
        errors *= 2 * chances * (1 - chances)
    elif loss == "squared_error":
        errors = chances * (errors - (chances * errors).sum(axis=1, keepdims=True))
    errors *= weights[:, None] / len(labels)
    return np.einsum("gso,so->g", slopes, errors) + genome.penalty_gradient(vector)


def epoch_cost(genome: AngleGenome) -> int:
    """Passes of a circuit over the training split: one, and two shifts for each angle."""
    return 1 + 2 * genome.head_from


def descend(
    genome: AngleGenome, config: Config, features: np.ndarray, labels: np.ndarray, journal: Journal
) -> Iterator[np.ndarray]:
    """The vector after each epoch."""
    settings = AdamSettings.parse(config.settings)
    weights = class_weights(labels, config.class_weights)[labels]
    starts = range(0, len(labels), settings.batch_size)

    def run_epoch(states: np.ndarray, epoch: int) -> np.ndarray:
        vector, first, second = states[0].reshape(3, -1).copy()
        order = np.random.default_rng([config.seed, epoch + 1]).permutation(len(labels))
        for step, start in enumerate(starts, epoch * len(starts) + 1):
            rows = order[start : start + settings.batch_size]
            batch = features[rows], labels[rows], weights[rows]
            slope = loss_gradient(genome, vector, *batch, settings.loss, config.backend)
            first += (1 - BETA1) * (slope - first)
            second += (1 - BETA2) * (slope * slope - second)
            size = np.sqrt(second / (1 - BETA2**step)) + EPSILON
            vector -= settings.learning_rate / (1 - BETA1**step) * first / size
        return np.concatenate([vector, first, second])[None]

    rng, dims = np.random.default_rng([config.seed, 0]), len(genome.x0)
    states = np.zeros((1, 3 * dims))  # the vector and both moments
    if settings.spread is None:
        states[0, :dims] = rng.uniform(-math.pi, math.pi, dims)
    else:
        states[0, :dims] = rng.normal(0, settings.spread, dims)
    for epoch in range(settings.epochs):
        states = journal.score(run_epoch, states, epoch)
        yield states[0, :dims]
