"""CMA-ES: Hansen and Ostermeier, Evolutionary Computation 9 (2001), from the `cmaes` package.

A full covariance matrix costs dims³ a generation, so larger problems learn only its diagonal
(Ros and Hansen, PPSN 2008). A strategy that has converged or degenerated restarts at its mean.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metavqc.optimizers.base import Optimizer, Step

CHECK_EVERY = 10  # generations between tests for a restart, which cost as much as an update
THREADED_DOT = 1000  # the diagonal form uses BLAS for one dot product, threaded only when long


class CMAES(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.3  # at the start
        population: Annotated[int, Field(ge=4, le=10_000)] = 32
        full_up_to: Annotated[int, Field(ge=1, le=500)] = 20  # dimensions with a full covariance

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
        self._restart(self.x0)

    def _restart(self, mean: np.ndarray) -> None:
        self.strategy: Any = self._kind(
            mean.copy(),
            self.settings.sigma,
            seed=int(self.rng.integers(2**32)),
            population_size=self.settings.population,
        )

    def propose(self) -> np.ndarray:
        strategy, count = self.strategy, self.settings.population
        if not self.generation:
            return self.initial(count)
        if self._full:
            with self._one_thread():
                return np.array([strategy.ask() for _ in range(count)])
        # The distribution of `strategy.ask()`, which draws only one candidate a call.
        return strategy.mean + self.noise(count, strategy._sigma * np.sqrt(strategy._C))

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        if not self.generation:
            self._restart(self.best)
            return
        with self._one_thread():
            self.strategy.tell(list(zip(candidates, (-fitness).tolist(), strict=True)))
            if self.generation % CHECK_EVERY == 0:
                with np.errstate(invalid="ignore"):  # its test subtracts failed scores
                    if self.strategy.should_stop():
                        self._restart(self.strategy.mean)

    def estimate(self) -> np.ndarray:
        return self.clip(self.strategy.mean.copy())
