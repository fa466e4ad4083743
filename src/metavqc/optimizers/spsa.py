"""Simultaneous perturbation stochastic approximation: Spall, IEEE Trans. Autom. Control 37 (1992).

Pairs of opposite ±1 perturbations estimate the gradient, and both gains decay with Spall's
exponents. Differences are divided by their root mean square, so that the learning rate is a
distance whatever the scale of the fitness. The centre is scored too, so that it can be the best.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from metavqc.optimizers.base import MAX_VALUES, Count, Optimizer, Step

RATE_DECAY, SIGMA_DECAY = 0.602, 0.101


class SPSA(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1  # of the first perturbations
        population: Annotated[int, Field(ge=3, le=MAX_VALUES)] = 21  # the centre and whole pairs
        learning_rate: Step = 0.3  # at the start
        stability: Count = 50  # Spall's A: generations until the decay sets in

    settings: Settings

    def start(self) -> None:
        self.centre = self.clip(self.initial(1)[0])
        self._pairs = (self.settings.population - 1) // 2

    def _decay(self, exponent: float) -> float:
        return (1 + self.generation / self.settings.stability) ** -exponent

    def propose(self) -> np.ndarray:
        self.signs = np.copysign(1.0, self.rng.random((self._pairs, self.dims)) - 0.5)
        steps = self.settings.sigma * self._decay(SIGMA_DECAY) * self.signs
        return np.concatenate([self.centre[None], self.centre + steps, self.centre - steps])

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        plus, minus = fitness[1:].reshape(2, -1) / 2  # halves, whose differences cannot overflow
        scored = np.minimum(plus, minus) > -math.inf
        differences = np.subtract(plus, minus, out=np.zeros(self._pairs), where=scored)
        if size := math.hypot(*differences.tolist()) / math.sqrt(self._pairs):
            gradient = ((differences / size)[:, None] * self.signs).sum(axis=0) / self._pairs
            rate = self.settings.learning_rate * self._decay(RATE_DECAY)
            self.centre = self.clip(self.centre + rate * gradient)

    def estimate(self) -> np.ndarray:
        return self.centre
