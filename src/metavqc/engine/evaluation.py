"""Chooses how each structure is evaluated: by Pauli propagation, as a state vector, or on qsim."""

import numpy as np

from metavqc.engine import product, propagation, statevector
from metavqc.engine.amplitudes import unit_vectors
from metavqc.engine.cone import light_cone
from metavqc.engine.lanes import WIDTH
from metavqc.engine.operands import NO_PRODUCTS, packed
from metavqc.engine.threads import parallel_map

# A state vector carries eight samples at once. Past this width qsim is faster; see docs/speed.md.
WIDEST_STATE = 16
_NO_AMPLITUDES = np.empty((0, 0, 0))


class Evaluator:
    """All that can be worked out from the structures gates[structure, gate] alone."""

    def __init__(
        self,
        gates: np.ndarray,
        terms: np.ndarray,
        amplitudes: np.ndarray,
        qubits: int,
        weights: int,
        products: np.ndarray = NO_PRODUCTS,
    ) -> None:
        self.gates, self.terms, self.qubits, self.products = gates, terms, qubits, products
        self.basis, self.columns = amplitudes["basis"].copy(), amplitudes["input"]
        self.live = light_cone(gates, terms)
        if len(amplitudes):
            propagated, widths = np.zeros(len(gates), bool), np.full(len(gates), qubits)
        else:
            *self.plan, widths = propagation.plan(gates, self.live, terms, qubits, weights)
            propagated = np.diff(self.plan[2][:, propagation.STEPS]) > 0
        self.widths = widths
        self.wide = np.flatnonzero(~propagated & (widths > WIDEST_STATE))
        self.narrow = ~propagated & (widths <= WIDEST_STATE)
        self.width = int(widths[self.narrow].max(initial=0))
        # Rough seconds for a candidate and a sample, which decide whether threads pay.
        self.pauli_cost = 3e-10 * len(self.plan[1]) / len(gates) if propagated.any() else 0.0
        self.state_cost = (
            float(self.narrow.mean()) * gates.shape[1] * (2e-9 + 1e-10 * 2**self.width)
        )

    def fill(self, W: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
        """Computes out[candidate, output, sample] for all but the `wide` structures.

        X is [1 or candidates, sample, input].
        """
        W, X = packed(W), packed(X.swapaxes(1, 2))  # the kernels want the samples side by side
        pairs = out.shape[0] * out.shape[2]
        if self.pauli_cost:
            propagated = (self.gates, self.terms, self.qubits, *self.plan, self.products, W, X, out)
            parallel_map(
                lambda a, b: product.evaluate(a, b, *propagated), len(out), pairs * self.pauli_cost
            )
        if self.width or self.state_cost:
            start = _NO_AMPLITUDES
            if len(self.basis):
                start = unit_vectors(X.swapaxes(1, 2)[..., self.columns])
            circuit = (self.gates, self.live, self.terms, self.qubits, self.narrow, self.width)
            states = (*circuit, self.products, W, X, self.basis, start, out)
            cost = pairs * self.state_cost
            parallel_map(lambda a, b: statevector.evaluate(a, b, *states), pairs, cost, WIDTH)
