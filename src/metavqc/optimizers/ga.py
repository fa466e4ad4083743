"""A genetic algorithm: Holland (1975), in the form of Kölle et al. (2024), section II-F.

Truncation selection and Gaussian mutation. The elite is kept unchanged and scored again, so a
lucky score does not last.
"""

from typing import Self

import numpy as np
from pydantic import model_validator

from metavqc.optimizers.base import Count, Optimizer, Population, Step, ranking


class GeneticAlgorithm(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1
        population: Population = 50
        parents: Count | None = None  # None: a fifth of the population

        @model_validator(mode="after")
        def _parents_fit(self) -> Self:
            if self.parents and self.parents > self.population:
                raise ValueError(
                    f"parents ({self.parents}) cannot exceed population ({self.population})"
                )
            return self

    settings: Settings

    def start(self) -> None:
        self.members = self.initial(self.settings.population)

    def propose(self) -> np.ndarray:
        return self.members

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        count = len(candidates)
        parents = ranking(fitness)[: self.settings.parents or max(1, count // 5)]
        self.members = candidates[parents[self.rng.integers(len(parents), size=count)]]
        self.members += self.noise(count, self.settings.sigma)
        self.members[0] = candidates[parents[0]]
