"""Evaluators: from a Program to its expectations, exact or estimated from shots."""

import itertools
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from metavqc.engine.program import Program
from metavqc.engine.shifts import ShiftRule
from metavqc.engine.streams import episode_keys, sample_means
from metavqc.models.settings import Evaluation


@dataclass(frozen=True)
class Evaluator:
    """`keys` holds a random key for each candidate. Without it there is no shot noise."""

    backend: str = "fast"
    shots: int | None = None

    @classmethod
    def of(cls, settings: Evaluation) -> Self:
        return cls(settings.backend, settings.shots)

    @property
    def ideal(self) -> bool:
        """Whether it gives the noiseless circuit's exact expectations."""
        return not self.shots

    def fast(self) -> Self:
        """The same on the engine, for scoring outside the budget."""
        return replace(self, backend="fast")

    def __call__(
        self, program: Program, W: np.ndarray, X: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        """[candidates, samples, outputs]"""
        values = program(W, X, self.backend)
        if self.shots and keys is not None:
            return sample_means(np.ascontiguousarray(values), self.shots, keys)
        return values

    def vjp(
        self,
        program: Program,
        w: np.ndarray,
        X: np.ndarray,
        cotangent: np.ndarray,
        key: np.uint64 | None = None,
        *,
        inputs: bool = False,
    ) -> tuple[np.ndarray, ...]:
        """The gradient by the weights and, if asked for, by the inputs."""
        if self.ideal:
            return program.vjp(w, X, cotangent, self.backend, inputs)[1:]
        # As on a device: by parameter shifts, each shifted circuit with shots of its own.
        calls = itertools.count()

        def evaluate(shifted: Program, W: np.ndarray, X: np.ndarray) -> np.ndarray:
            draw = (int(key or 0) >> 1, next(calls), 0, 1)
            return self(shifted, W, X, None if key is None else episode_keys(draw, len(W))[:, 0])

        _, by_weights, by_inputs = _shift_rule(program, inputs)(evaluate, w, X)
        gradient = np.einsum("wos,so->w", by_weights, cotangent)
        return (gradient, np.einsum("ios,so->si", by_inputs, cotangent)) if inputs else (gradient,)


@lru_cache(maxsize=4)
def _shift_rule(program: Program, inputs: bool) -> ShiftRule:
    return ShiftRule(program.pruned(), inputs)
