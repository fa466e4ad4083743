"""Simulated annealing: Kirkpatrick, Gelatt and Vecchi, Science 220 (1983).

A Gaussian step, the Metropolis rule and geometric cooling, one candidate at a time.
"""

import math
from collections.abc import Iterable

import numpy as np
from pydantic import NonNegativeFloat

from metavqc.optimizers.base import Optimizer, Share, Step


class SimulatedAnnealing(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1
        temperature: NonNegativeFloat = 0.1  # at the start, in units of fitness
        cooling_rate: Share = 0.001  # the share of the temperature lost at each step
        stop_temperature: NonNegativeFloat = 0.0  # `done` below this; 0 never stops

    settings: Settings

    def start(self) -> None:
        self.temperature = self.settings.temperature
        self.current, self.current_fitness = self.initial(1), -math.inf
        self._moves = self.in_blocks(self._draw)
        self._tolerance = 0.0

    def _draw(self, count: int) -> Iterable[tuple[np.ndarray, float]]:
        steps = self.noise(count, self.settings.sigma)[:, None]
        return zip(steps, self.rng.standard_exponential(count).tolist(), strict=True)

    def propose(self) -> np.ndarray:
        if not self.generation:
            return self.current
        step, self._tolerance = next(self._moves)
        return self.current + step

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        # An exponential variate exceeds loss / T with the Metropolis probability exp(-loss / T).
        score = fitness.item()
        if score >= self.current_fitness - self.temperature * self._tolerance:
            self.current, self.current_fitness = candidates, score
        if self.generation:
            self.temperature *= 1 - self.settings.cooling_rate
            self.done = self.temperature < self.settings.stop_temperature
