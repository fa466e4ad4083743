"""Scores a batch of candidates on the training split, in memory that does not grow with it."""

import numpy as np

from metavqc.studies.classification.champion import TIE_DIGITS
from metavqc.studies.classification.chances import class_weights
from metavqc.studies.classification.genomes import Genome
from metavqc.studies.classification.settings import Recipe

CANDIDATES, SAMPLES = 128, 4096  # the most in one call of the engine


class Fitness:
    """The mean accuracy or negated loss of a genome's vectors, less their penalty."""

    def __init__(
        self, genome: Genome, recipe: Recipe, features: np.ndarray, labels: np.ndarray
    ) -> None:
        self.genome, self.kind, self.backend = genome, recipe.fitness, recipe.backend
        self.weights = class_weights(labels, recipe.class_weights)
        self.samples = len(labels)
        # Class by class, hits are whole numbers, so equally good candidates tie exactly.
        self.blocks = []
        for label in range(len(self.weights)):
            own = features[labels == label]
            self.blocks += [(label, own[i : i + SAMPLES]) for i in range(0, len(own), SAMPLES)]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        parts = range(0, len(vectors), CANDIDATES)
        scores = [self._score(vectors[i : i + CANDIDATES]) for i in parts]
        return np.concatenate(scores) - self.genome.penalty(vectors)

    def _score(self, vectors: np.ndarray) -> np.ndarray:
        batch = self.genome.decode(vectors)
        totals = np.zeros((len(vectors), len(self.weights)))
        for label, features in self.blocks:
            chances = batch.chances(batch.program(None, features, self.backend))
            totals[:, label] += self._total(chances, label)
        return (totals * self.weights).sum(axis=1) / self.samples

    def _total(self, chances: np.ndarray, label: int) -> np.ndarray:
        """Each candidate's sum over samples of one class, from [candidates, samples, outputs]."""
        binary = chances.shape[2] == 1
        if self.kind == "accuracy":
            if not binary:
                return (chances.round(TIE_DIGITS).argmax(axis=2) == label).sum(axis=1)
            ones = (chances[..., 0] > 0.5 + 10.0**-TIE_DIGITS / 4).sum(axis=1, dtype=np.int32)
            return ones if label else chances.shape[1] - ones
        own = (chances[..., 0] if label else 1 - chances[..., 0]) if binary else chances[..., label]
        if self.kind == "cross_entropy":
            return np.log(np.maximum(own, 1e-12)).sum(axis=1)
        if binary:
            return -np.square(1 - own).sum(axis=1)
        # Half the squared distance from the one-hot label, which for two classes is the above.
        return -(np.square(chances).sum(axis=2) - 2 * own + 1).sum(axis=1) / 2
