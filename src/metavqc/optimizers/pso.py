"""Particle swarm optimization: Kennedy and Eberhart, ICNN (1995).

The global-best form with an inertia weight. Each coefficient is constant, or moves linearly from
a start to an end.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from metavqc.optimizers.base import MAX_SIZE, Count, Optimizer, Population, Size, Step


def _one_message(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f"should be a number of at least 0, or two as [start, end], not {value!r}"
        ) from None


Coefficient = Annotated[Size | tuple[Size, Size], WrapValidator(_one_message)]


class ParticleSwarm(Optimizer):
    class Settings(Optimizer.Settings):
        population: Population = 30
        inertia: Coefficient = 0.73
        cognitive: Coefficient = 1.5
        social: Coefficient = 1.5
        iterations: Count = 100  # moves over which a [start, end] coefficient changes
        max_velocity: Step | None = None  # in each dimension

    settings: Settings

    def start(self) -> None:
        self.position = self.initial(self.settings.population)
        self.velocity = np.zeros_like(self.position)
        self.own_best = self.clip(self.position).copy()
        self.own_fitness = np.full(self.settings.population, -np.inf)

    def propose(self) -> np.ndarray:
        return self.position

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        settings = self.settings
        improved = fitness > self.own_fitness
        self.own_best[improved] = candidates[improved]
        self.own_fitness[improved] = fitness[improved]

        own, swarm = self.rng.random((2, *candidates.shape))
        own *= self._now(settings.cognitive) * (self.own_best - candidates)
        swarm *= self._now(settings.social) * (self.best - candidates)
        velocity = self._now(settings.inertia) * self.velocity + own + swarm
        # Some published coefficients make the swarm diverge, so there is always a limit.
        limit = settings.max_velocity or MAX_SIZE
        self.velocity = velocity.clip(-limit, limit, out=velocity)
        self.position = candidates + self.velocity

    def _now(self, coefficient: float | tuple[float, float]) -> float:
        if not isinstance(coefficient, tuple):
            return coefficient
        start, end = coefficient
        progress = min(1.0, self.generation / max(1, self.settings.iterations - 1))
        return start + (end - start) * progress
