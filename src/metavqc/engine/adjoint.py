"""A vector-Jacobian product in a few forward passes, on the route that the forward pass takes."""

from typing import Any

import numpy as np

from metavqc.engine import product_adjoint, propagation, statevector_adjoint
from metavqc.engine.amplitudes import through_normalisation, unit_vectors
from metavqc.engine.evaluation import Evaluator
from metavqc.engine.lanes import WIDTH
from metavqc.engine.operands import Operands
from metavqc.engine.threads import WORTHWHILE, parallel_map

WIDEST_ADJOINT = 20  # qubits; the two states then take 256 MB a thread
_MOST_PARTS = 32
_NO_AMPLITUDES = np.empty((0, 0))


class Adjoint:
    def __init__(self, evaluator: Evaluator, operands: Operands) -> None:
        self.operands, self.columns = operands, evaluator.columns
        self.fits = bool(evaluator.pauli_cost) or evaluator.widths[0] <= WIDEST_ADJOINT
        self.seconds = 3 * (evaluator.pauli_cost + evaluator.state_cost)
        gates, qubits = evaluator.gates[0], evaluator.qubits
        self.plan: tuple[Any, ...] = (gates, evaluator.terms, evaluator.products)
        self.is_state = not evaluator.pauli_cost
        if self.is_state:
            size, weights = 2**qubits if len(self.columns) else 1, operands.tape.weights
            passes = statevector_adjoint.schedule(gates, evaluator.live[0], qubits, weights, size)
            self.plan += (*passes, evaluator.basis)
        else:
            mixes, steps, ends = evaluator.plan
            split = np.argmax(np.isin(steps[:, 0], propagation.SUM_STEPS))
            self.plan += (qubits, mixes, steps[:split], steps[split:], ends[1, propagation.STRINGS])

    def __call__(
        self, w: np.ndarray, X: np.ndarray, cotangent: np.ndarray, inputs: bool
    ) -> tuple[np.ndarray, ...]:
        weights, columns = self.operands(w[None], X[None])
        samples, blocks = len(X), -(-len(X) // WIDTH)
        columns, given = _padded(columns[0], blocks), _padded(cotangent.T, blocks)
        values, by_x = np.zeros(given.shape), np.zeros(columns.shape)
        arguments: tuple[np.ndarray, ...] = (weights[0], columns, given, values, by_x)
        differentiate, amplitudes = product_adjoint.differentiate, _NO_AMPLITUDES
        if self.is_state:
            if len(self.columns):
                amplitudes = _padded(unit_vectors(X[:, self.columns]).T, blocks)
            differentiate, arguments = statevector_adjoint.differentiate, (amplitudes, *arguments)

        # The parts depend on the work alone, so that no sum depends on the number of threads.
        seconds = samples * self.seconds
        parts = max(1, min(_MOST_PARTS, blocks // 2, int(seconds / (2 * WORTHWHILE))))
        shares = np.zeros((parts, weights.shape[1]))

        def work(start: int, stop: int) -> None:
            for part in range(start, stop):
                ends = blocks * part // parts, blocks * (part + 1) // parts
                differentiate(*ends, *self.plan, *arguments, shares[part])

        parallel_map(work, parts, seconds)
        by_w = shares.sum(axis=0) if parts > 1 else shares[0]
        by_w, by_x = self.operands.pull_back(w, X, by_w, by_x[:, :samples], inputs)
        if not inputs:
            return values[:, :samples].T, by_w
        if len(self.columns):
            slopes = through_normalisation(X[:, self.columns], amplitudes[:, :samples].T)
            np.add.at(by_x, self.columns, slopes.T)
        return values[:, :samples].T, by_w, by_x.T


def _padded(columns: np.ndarray, blocks: int) -> np.ndarray:
    """A cotangent of zero keeps the further samples out of every sum."""
    padded = np.zeros((len(columns), blocks * WIDTH))
    padded[:, : columns.shape[1]] = columns
    return padded
