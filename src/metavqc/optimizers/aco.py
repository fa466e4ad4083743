"""Ant colony optimization: Dorigo (1992), in the form of Kölle et al. (2024), section II-C.

Ants choose among each other, not among paths. Ant i follows ant j with a probability proportional
to pheromone[i, j]^alpha · reward[j]^beta, and becomes a mutated copy of it. Every trail to an ant
gains that ant's reward, so the rows of the ants × ants matrix stay equal, and one is stored.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from metavqc.optimizers.base import Optimizer, Population, Share, Step

Exponent = Annotated[float, Field(ge=0, le=1000)]
FLOOR = 1e-12  # keeps every trail open, and every logarithm finite


class AntColony(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1
        population: Population = 30
        evaporation_rate: Share = 0.9  # the share that remains, as the paper uses the term
        alpha: Exponent = 1.0
        beta: Exponent = 4.0

    settings: Settings

    def start(self) -> None:
        self.ants = self.initial(self.settings.population)
        self.pheromone = np.ones(self.settings.population)

    def propose(self) -> np.ndarray:
        return self.ants

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        settings, count = self.settings, len(candidates)
        reward = _rewards(fitness)
        self.pheromone = settings.evaporation_rate * self.pheromone + reward
        appeal = settings.alpha * np.log(self.pheromone) + settings.beta * np.log(reward)
        wheel = np.exp(appeal - appeal.max()).cumsum()
        followed = wheel.searchsorted(self.rng.random(count) * wheel[-1])
        self.ants = candidates[followed] + self.noise(count, settings.sigma)


def _rewards(fitness: np.ndarray) -> np.ndarray:
    """Fitness as a share of the best. If any is negative, it counts from the lowest."""
    halves = fitness / 2  # whose differences cannot overflow
    lowest = halves.min(initial=0.0, where=halves > -np.inf)
    gains = np.maximum(halves - lowest, 0.0)
    return np.maximum(gains / (gains.max() or 1.0), FLOOR)
