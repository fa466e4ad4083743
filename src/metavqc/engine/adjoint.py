"""A vector-Jacobian product in a few forward passes, on the route that the forward pass takes."""

from functools import partial

import numpy as np

from metavqc.engine import product_adjoint, propagation, statevector_adjoint
from metavqc.engine.amplitudes import through_normalisation, unit_vectors
from metavqc.engine.evaluation import Routes
from metavqc.engine.lanes import WIDTH
from metavqc.engine.operands import Operands, packed
from metavqc.engine.passes import schedule
from metavqc.engine.threads import WORTHWHILE, parallel_map

WIDEST_ADJOINT = 20  # qubits; the two states then take 256 MB a thread
_MOST_PARTS = 32


class Adjoint:
    def __init__(self, routes: Routes, operands: Operands) -> None:
        self.operands, self.amplitudes = operands, routes.columns
        self.has_formulas = bool(operands.of_weights or operands.of_inputs)
        self.fits = bool(routes.pauli_cost) or routes.widths[0] <= WIDEST_ADJOINT
        self.seconds = 3 * routes.seconds()
        gates, qubits = routes.gates[0], routes.qubits
        circuit = gates, routes.terms, routes.products
        if routes.pauli_cost:
            mixes, steps, ends = routes.plan
            split = np.argmax(np.isin(steps[:, 0], propagation.SUM_STEPS))
            plan = mixes, steps[:split], steps[split:], int(ends[1, propagation.STRINGS])
            self.kernel = partial(product_adjoint.differentiate, *circuit, qubits, *plan)
        else:
            size, weights = 2**qubits if len(self.amplitudes) else 1, operands.tape.weights
            plan = schedule(gates, routes.live[0], qubits, weights, size)
            self.kernel = partial(statevector_adjoint.differentiate, *circuit, *plan, routes.basis)

    def __call__(
        self, w: np.ndarray, X: np.ndarray, cotangent: np.ndarray, inputs: bool
    ) -> tuple[np.ndarray, ...]:
        weights, samples = w, X
        if self.has_formulas:
            (weights,), (samples,) = self.operands(w[None], X[None])
        if len(self.amplitudes):
            samples = np.hstack([samples, unit_vectors(X[:, self.amplitudes])])
        values, by_w, by_x = self._run(packed(weights), packed(samples), packed(cotangent))
        if len(self.amplitudes):
            by_x, by_amplitudes = np.hsplit(by_x, [-len(self.amplitudes)])
        if self.has_formulas:
            by_w, by_x = self.operands.pull_back(w, X, by_w, by_x, inputs)
        if inputs and len(self.amplitudes):
            slopes = through_normalisation(X[:, self.amplitudes], by_amplitudes)
            np.add.at(by_x.T, self.amplitudes, slopes.T)
        return (values, by_w, by_x) if inputs else (values, by_w)

    def _run(self, w: np.ndarray, X: np.ndarray, cotangent: np.ndarray) -> tuple[np.ndarray, ...]:
        values, by_x, seconds = np.empty(cotangent.shape), np.empty(X.shape), len(X) * self.seconds
        if seconds < 2 * WORTHWHILE:
            by_w = np.zeros(len(w))
            self.kernel(w, X, cotangent, values, by_w, by_x)
            return values, by_w, by_x
        # The parts depend on the work alone, so that no sum depends on the number of threads.
        size = WIDTH * -(-len(X) // (WIDTH * min(_MOST_PARTS, int(seconds / WORTHWHILE))))
        shares = np.zeros((-(-len(X) // size), len(w)))

        def work(start: int, stop: int) -> None:
            for part in range(start, stop):
                own = slice(part * size, (part + 1) * size)
                self.kernel(w, X[own], cotangent[own], values[own], shares[part], by_x[own])

        parallel_map(work, len(shares), seconds)
        return values, shares.sum(axis=0), by_x
