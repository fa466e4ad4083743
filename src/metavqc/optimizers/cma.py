"""CMA-ES: Hansen and Ostermeier, Evolutionary Computation 9 (2001), from the `cmaes` package.

A full covariance matrix costs dims³ a generation, so larger problems learn only its diagonal
(Ros and Hansen, PPSN 2008). A strategy that has converged or degenerated restarts at its mean.
Several strategies may start side by side, and the worse half then drops out from time to time.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metavqc.errors import UserError
from metavqc.optimizers.base import MAX_SIZE, Optimizer, Step, ranking

MEMORY = 0.95  # of the running mean by which strategies are compared
CHECK_EVERY = 10  # generations between tests for a restart, which cost as much as an update
THREADED_DOT = 1000  # the diagonal form uses BLAS for one dot product, threaded only when long


class CMAES(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.3  # at the start
        population: Annotated[int, Field(ge=4, le=10_000)] = 32
        full_up_to: Annotated[int, Field(ge=1, le=500)] = 20  # dimensions with a full covariance
        starts: Annotated[int, Field(ge=1, le=256)] = 1

    settings: Settings

    def start(self) -> None:
        # Imported here, so that reading the settings does not pay for them.
        import cmaes
        from threadpoolctl import ThreadpoolController

        self._full = self.dims <= self.settings.full_up_to
        self._kind = cmaes.CMA if self._full else cmaes.SepCMA
        self._one_thread: Callable[[], AbstractContextManager] = nullcontext
        if self._full or self.dims > THREADED_DOT:
            # Threaded BLAS rounds differently with each number of threads.
            self._one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
        if self.settings.starts > 1 and math.isinf(self.budget.total):
            raise UserError("starts: several share out a budget, so give one, as budget=N")
        self.strategies = [self._strategy(self.x0) for _ in range(self.settings.starts)]
        self.levels = np.zeros(self.settings.starts)

    def _strategy(self, mean: np.ndarray) -> Any:
        return self._kind(
            mean.copy(),
            self.settings.sigma,
            seed=int(self.rng.integers(2**32)),
            population_size=self.settings.population,
        )

    def propose(self) -> np.ndarray:
        if not self.generation:
            return self.initial(self.settings.population * self.settings.starts)
        with self._one_thread():
            return np.concatenate([self._draw(strategy) for strategy in self.strategies])

    def _draw(self, strategy: Any) -> np.ndarray:
        count = self.settings.population
        if self._full:
            return np.array([strategy.ask() for _ in range(count)])
        # The distribution of `strategy.ask()`, which draws only one candidate a call.
        return strategy.mean + self.noise(count, strategy._sigma * np.sqrt(strategy._C))

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        scores = fitness.reshape(len(self.strategies), -1)
        with self._one_thread(), np.errstate(invalid="ignore"):  # failed scores are subtracted
            for i, own in enumerate(np.split(candidates, len(scores))):
                strategy = self.strategies[i]
                if not self.generation:
                    self.strategies[i] = self._strategy(own[scores[i].argmax()])
                    continue
                strategy.tell(list(zip(own, (-scores[i]).tolist(), strict=True)))
                if self.generation % CHECK_EVERY == 0 and strategy.should_stop():
                    self.strategies[i] = self._strategy(strategy.mean)
        if len(scores) > 1:
            self._halve(np.nan_to_num(np.median(scores, axis=1), neginf=-MAX_SIZE))

    def _halve(self, medians: np.ndarray) -> None:
        """Each halving has an equal share of the budget, and so has the last strategy."""
        self.levels = MEMORY * self.levels + medians
        stages = (self.settings.starts - 1).bit_length() + 1
        kept = ranking(self.levels)[: -(-self.settings.starts >> int(self.budget.share * stages))]
        self.strategies, self.levels = [self.strategies[i] for i in kept], self.levels[kept]

    def estimate(self) -> np.ndarray:
        return self.clip(self.strategies[0].mean.copy())
