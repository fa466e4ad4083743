"""A model: encoder, Program and head, for a batch of candidates, with its derivative."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from metavqc.engine.program import Program
from metavqc.models.evaluators import Evaluator


class Encoder:
    """The classical step from rows to a Program's inputs. This one passes them on.

    It owns the first `len(start)` columns of W, and maps rows [1 or candidates, samples, values]
    to inputs [1 or candidates, samples, inputs].
    """

    start: np.ndarray = np.empty(0)  # its weights before training

    def __call__(self, W: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows

    def vjp(self, w: np.ndarray, rows: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """For one candidate: the gradient by its own weights, given that by the inputs."""
        return np.empty(0)


class Head:
    """The classical step from expectations to outputs. This one passes them on.

    It is given only its own columns of W, and values [candidates, samples, observables].
    """

    start: np.ndarray = np.empty(0)

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        return values

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For one candidate: the gradients by its own weights and by the values."""
        return np.empty(0), cotangent

    def as_linear(self, w: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
        """Weights [values, outputs] and a bias that rank the outputs as this head does."""
        return np.eye(values), np.zeros(values)


@dataclass(frozen=True, eq=False)
class Model:
    """A row of W is a candidate: the encoder's weights, then the circuit's, then the head's.

    A classical control has no Program. A batch of searched circuits has one for each candidate.
    """

    program: Program | None
    encoder: Encoder = field(default_factory=Encoder)
    head: Head = field(default_factory=Head)
    evaluator: Evaluator = field(default_factory=Evaluator)

    @cached_property
    def angles(self) -> slice:
        """The circuit's columns of W."""
        first = len(self.encoder.start)
        return slice(first, first + (self.program.weights if self.program else 0))

    @cached_property
    def start(self) -> np.ndarray:
        angles = np.zeros(self.angles.stop - self.angles.start)
        return np.concatenate([self.encoder.start, angles, self.head.start])

    def expectations(
        self, W: np.ndarray, rows: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        """[candidates, samples, observables]. `keys`, one for each candidate, draw the shots."""
        inputs = self.encoder(W, rows)
        if self.program is None:
            return inputs
        return self.evaluator(self.program, W[:, self.angles], inputs, keys)

    def __call__(
        self, W: np.ndarray, rows: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        """[candidates, samples, outputs], for rows [1 or candidates, samples, values]."""
        return self.head(W[:, self.angles.stop :], self.expectations(W, rows, keys))

    def gradient(
        self,
        w: np.ndarray,
        rows: np.ndarray,
        slope: Callable[[np.ndarray], np.ndarray],
        key: np.uint64 | None = None,
    ) -> np.ndarray:
        """The derivative of an objective by each weight of one candidate.

        `slope` takes the outputs [samples, outputs], and gives the objective's derivative by them.
        """
        W, own = w[None], w[self.angles.stop :]
        values = inputs = self.encoder(W, rows[None])
        if self.program:
            keys = None if key is None else np.array([key])
            values = self.evaluator(self.program, W[:, self.angles], inputs, keys)
        by_head, cotangent = self.head.vjp(own, values[0], slope(self.head(own[None], values)[0]))
        by_angles, trained = np.empty(0), bool(len(self.encoder.start))
        if self.program:
            circuit = self.program, w[self.angles], inputs[0], cotangent, key
            by_angles, *by_inputs = self.evaluator.vjp(*circuit, inputs=trained)
            cotangent = by_inputs[0] if trained else cotangent
        return np.concatenate([self.encoder.vjp(w, rows, cotangent), by_angles, by_head])
