"""Genomes: what an optimizer's vector stands for."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from metavqc.models.model import Model

# An unstable swarm grows without end, and a huge angle has no digits left for Cirq to agree on.
MAX_WEIGHT = 1e6


class Genome(ABC):
    x0: np.ndarray
    bounds: tuple[float, float] | None = None

    @abstractmethod
    def decode(self, vectors: np.ndarray) -> tuple[Model, np.ndarray]:
        """A model for the vectors [candidates, dims], and each candidate's weights."""

    def penalty(self, vectors: np.ndarray) -> np.ndarray | None:
        """What each candidate loses from its fitness, if anything."""
        return None

    def vjp(self, vector: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The gradient of the penalised fitness by the genes, from the fitness's by the weights."""
        raise NotImplementedError


class Weights(Genome):
    """Each gene is one of a model's weights."""

    def __init__(self, model: Model) -> None:
        self.model, self.x0, self.bounds = model, model.start, (-MAX_WEIGHT, MAX_WEIGHT)

    def decode(self, vectors: np.ndarray) -> tuple[Model, np.ndarray]:
        return self.model, vectors

    def vjp(self, vector: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient


class Candidate(NamedTuple):
    genome: Genome
    vector: np.ndarray

    def decode(self) -> tuple[Model, np.ndarray]:
        """Its model, and its weights."""
        model, W = self.genome.decode(self.vector[None])
        return model, W[0]
