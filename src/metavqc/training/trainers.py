"""Trainers: any ask/tell optimizer, and Adam and L-BFGS for a problem that has a derivative."""

import contextlib
import functools
import math
import sys
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from metavqc.engine.streams import episode_keys
from metavqc.models.model import Model
from metavqc.optimizers import optimizer
from metavqc.training.genomes import Candidate, Genome
from metavqc.training.loop import Loop, Progressed, Trainer
from metavqc.training.problem import FITNESS, Problem
from metavqc.training.settings import AdamSettings, LbfgsSettings

_BETA1, _BETA2 = 0.9, 0.999


def ask_tell(name: str, settings: Mapping[str, Any]) -> Trainer:
    def train(loop: Loop, genome: Genome) -> None:
        given: dict[str, Any] = {"budget": loop.budget, **settings}
        search = optimizer(name, genome.x0, seed=loop.seed, bounds=genome.bounds, **given)
        while not (search.done or loop.over):
            candidates = search.ask()
            fitness = loop.score(genome, candidates)
            if len(fitness) == len(candidates):
                search.tell(fitness)
                loop.estimate = search.estimate()

    return train


class Differentiable(Problem):
    """A problem whose fitness is a mean over samples, and has a derivative."""

    samples: int

    @abstractmethod
    def gradient(
        self, model: Model, w: np.ndarray, rows: np.ndarray, loss: str, key: np.uint64
    ) -> np.ndarray:
        """By each weight, of the negated loss on the samples numbered `rows`."""


def adam_step(state: np.ndarray, gradient: np.ndarray, step: int, rate: float) -> None:
    """Ascends (Kingma and Ba, ICLR 2015). `state` is the vector and both moments."""
    vector, first, second = state
    first += (1 - _BETA1) * (gradient - first)
    second += (1 - _BETA2) * (gradient * gradient - second)
    vector += rate / (1 - _BETA1**step) * first / (np.sqrt(second / (1 - _BETA2**step)) + 1e-8)


def adam(problem: Differentiable, given: Mapping[str, Any], epoch_cost: int) -> Trainer:
    """Adam on minibatches. The vector after each epoch is a candidate."""
    settings = AdamSettings.parse(given)
    starts = range(0, problem.samples, settings.batch_size)

    def train(loop: Loop, genome: Genome) -> None:
        def run_epoch(flat: np.ndarray) -> Progressed:
            state, epoch = flat.reshape(3, -1).copy(), loop.generation
            order = np.random.default_rng([loop.seed, epoch + 1]).permutation(problem.samples)
            keys = episode_keys((loop.seed, epoch, 1, 1), len(starts))[:, 0]
            for i, start in enumerate(starts):
                model, w = Candidate(genome, state[0]).decode()
                rows = order[start : start + settings.batch_size]
                slopes = genome.vjp(
                    state[0], problem.gradient(model, w, rows, settings.loss, keys[i])
                )
                adam_step(state, slopes, epoch * len(starts) + i + 1, settings.learning_rate)
            results = loop.evaluate(genome, state[:1], (loop.seed, epoch, 0, 1))
            return state.ravel(), results[0, FITNESS], epoch_cost, 1

        rng, dims = np.random.default_rng([loop.seed, 0]), len(genome.x0)
        if settings.spread is None:
            start = rng.uniform(-math.pi, math.pi, dims)
        else:
            start = rng.normal(0, settings.spread, dims)
        state = np.concatenate([genome.x0 + start, np.zeros(2 * dims)])
        while not loop.over:
            state = loop.update(genome, run_epoch, state)

    return train


def one_thread() -> contextlib.AbstractContextManager:
    """For BLAS, whose threaded sums round differently with each number of threads."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them is slow, and only a new import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def lbfgs(problem: Differentiable, given: Mapping[str, Any], loss: str) -> Trainer:
    """SciPy's L-BFGS, where fitness is the negated `loss`. An evaluation includes its gradient."""
    from scipy.optimize import minimize

    history, rows = LbfgsSettings.parse(given).history, np.arange(problem.samples)

    def train(loop: Loop, genome: Genome) -> None:
        def total_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
            if not (fitness := loop.score(genome, vector[None])):
                raise StopIteration
            model, w = Candidate(genome, vector).decode()
            slopes = genome.vjp(vector, problem.gradient(model, w, rows, loss, np.uint64(0)))
            return -len(rows) * fitness[0], -len(rows) * slopes

        options = {"maxcor": history, "maxfun": 2**30, "maxiter": 2**30, "ftol": 1e-7}
        with contextlib.suppress(StopIteration), one_thread():
            minimize(total_loss, genome.x0, jac=True, method="L-BFGS-B", options=options)

    return train
