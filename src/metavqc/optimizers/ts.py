"""Tabu search: Glover, ORSA Journal on Computing 1 (1989).

Moves to the best of a batch of Gaussian neighbours that is not near a recently visited point.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from metavqc.optimizers.base import Count, Optimizer, Size, Step, ranking


class TabuSearch(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1
        population: Count = 20  # neighbours
        tabu_size: Annotated[int, Field(ge=0, le=10_000)] = 10
        tabu_radius: Size = 0.5  # as a share of a typical step's length, sigma · √dims
        accept_worse: bool = True

    settings: Settings

    def start(self) -> None:
        self.current, self.current_fitness = self.x0, -math.inf
        self.tabu = np.empty((0, self.dims))  # newest first

    def propose(self) -> np.ndarray:
        if not self.generation:
            return self.initial(self.settings.population)
        return self.current + self.noise(self.settings.population, self.settings.sigma)

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        settings = self.settings
        squared_radius = (settings.tabu_radius * settings.sigma) ** 2 * self.dims
        to_beat = -math.inf if settings.accept_worse else self.current_fitness
        for i in ranking(fitness):
            if fitness[i] <= to_beat:
                return
            if not (np.square(self.tabu - candidates[i]).sum(axis=1) < squared_radius).any():
                self.current, self.current_fitness = candidates[i], fitness.item(i)
                self.tabu = np.concatenate([candidates[i : i + 1], self.tabu])[: settings.tabu_size]
                return
