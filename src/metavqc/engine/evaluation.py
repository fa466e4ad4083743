"""Chooses how each structure is evaluated: by Pauli propagation, as a state vector, or on qsim."""

from functools import partial

import numpy as np

from metavqc.engine import lone_state, product, propagation, statevector
from metavqc.engine.amplitudes import unit_vectors
from metavqc.engine.cone import light_cone
from metavqc.engine.gates import GATE, TERM
from metavqc.engine.lanes import WIDTH
from metavqc.engine.operands import Operands, packed
from metavqc.engine.passes import schedule
from metavqc.engine.threads import parallel_map

# Qubits in the light cone. Eight states side by side are fastest while they fit in the cache, then
# one at a time, and then qsim.
WIDEST_BATCH, WIDEST_STATE = 14, 16
_NO_AMPLITUDES = np.empty((0, 0, 0))


class Routes:
    """All that can be worked out from the structures gates[structure, gate] alone."""

    def __init__(self, operands: Operands) -> None:
        tape, self.products = operands.tape, operands.products
        self.gates = gates = np.array(tape.gates, GATE, order="C", ndmin=2)
        self.terms, self.qubits = np.array(tape.terms, TERM), tape.qubits
        self.basis, self.columns = tape.amplitudes["basis"].copy(), tape.amplitudes["input"]
        self.live = light_cone(gates, self.terms)
        if len(self.basis):
            steps, widths = np.zeros(len(gates), int), np.full(len(gates), tape.qubits)
        else:
            structures = gates, self.live, self.terms, tape.qubits, tape.weights
            *self.plan, widths = propagation.plan(*structures)
            steps = np.diff(self.plan[2][:, propagation.STEPS])
        self.widths, states = widths, steps == 0
        self.narrow = states & (widths <= WIDEST_BATCH)
        self.width = int(widths[self.narrow].max(initial=0))
        self.lone = self.wide = np.flatnonzero(states & ~self.narrow)
        if len(self.wide):
            fits = widths[self.wide] <= WIDEST_STATE
            self.lone, self.wide = self.lone[fits], self.wide[~fits]
        start = tape.qubits, tape.weights, 2**tape.qubits if len(self.basis) else 1
        self.passes = [schedule(gates[s], self.live[s], *start) for s in self.lone]
        # Rough seconds for a candidate and a sample, which decide whether threads pay.
        self.pauli_cost = 3e-10 * int(steps.sum()) / len(gates)
        busy = np.count_nonzero(self.narrow) / len(gates)
        self.state_cost = busy * (1 + gates.shape[1]) * (1e-9 + 5e-11 * 2**self.width)

    def seconds(self) -> float:
        """Rough seconds for a candidate and a sample, as a mean over the structures."""
        lone = sum(_lone_seconds(passes) for passes, *_ in self.passes)
        # Most of a small qsim call is Cirq's work on each gate.
        qsim = self.live[self.wide].sum(axis=1) @ (4e-5 + 2e-10 * 2.0 ** self.widths[self.wide])
        return self.pauli_cost + self.state_cost + float(lone + qsim) / len(self.gates)

    def fill(self, W: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
        """Computes out[candidate, output, sample] for all but the `wide` structures.

        X is [1 or candidates, sample, input].
        """
        start = unit_vectors(X[..., self.columns]) if len(self.basis) else _NO_AMPLITUDES
        W, X = packed(W), packed(X.swapaxes(1, 2))  # the kernels want the samples side by side
        pairs = out.shape[0] * out.shape[2]
        if self.pauli_cost:
            sums = (self.gates, self.terms, self.qubits, *self.plan, self.products, W, X, out)
            cost = pairs * self.pauli_cost
            parallel_map(lambda a, b: product.evaluate(a, b, *sums), len(out), cost)
        if self.state_cost:
            circuit = (self.gates, self.live, self.terms, self.qubits, self.narrow, self.width)
            states = (*circuit, self.products, W, X, self.basis, start, out)
            cost = pairs * self.state_cost
            parallel_map(lambda a, b: statevector.evaluate(a, b, *states), pairs, cost, WIDTH)
        if self.passes:
            self._fill_lone(W, X, start, out)

    def _fill_lone(self, W: np.ndarray, X: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
        for s, plan in zip(self.lone, self.passes, strict=True):
            own = slice(s, s + 1) if len(self.gates) > 1 else slice(None)
            source, pairs = own if len(X) > 1 else slice(None), out[own, 0].size
            circuit = (self.gates[s], self.terms, self.products, *plan, self.basis)
            work = partial(
                lone_state.evaluate, *circuit, W[own], X[source], start[source], out[own]
            )
            parallel_map(work, pairs, pairs * _lone_seconds(plan[0]))


def _lone_seconds(passes: np.ndarray) -> float:
    return 5e-10 * float(passes["size"].sum())
