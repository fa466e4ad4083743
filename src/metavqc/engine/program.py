"""A Program: a circuit and its observables as plain arrays, which the kernels interpret."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metavqc.engine.gates import AMPLITUDE, CNOT, GATE, IDLE, NO_SYMBOL, RX, RY, RZ, TERM
from metavqc.engine.shifts import ShiftRule
from metavqc.errors import UserError

if TYPE_CHECKING:
    import cirq

    from metavqc.engine.evaluation import Evaluator

__all__ = ["CNOT", "GATE", "IDLE", "NO_SYMBOL", "RX", "RY", "RZ", "TERM", "Program", "require_size"]

LIMITS = {"qubits": 28, "gates": 200_000, "weights": 100_000, "results in one call": 2**28}


def require_size(what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise UserError(f"{size:,} {what} are more than the limit of {LIMITS[what]:,}")


@dataclass(frozen=True, eq=False)
class Program:
    """`gates` is [gate], or [candidate, gate] for a batch with a structure for each candidate."""

    qubits: int
    gates: np.ndarray
    terms: np.ndarray
    weights: int
    inputs: int
    amplitudes: np.ndarray = field(default_factory=lambda: np.empty(0, AMPLITUDE))

    def __post_init__(self) -> None:
        require_size("qubits", self.qubits)
        require_size("gates", self.gates.shape[-1])
        require_size("weights", self.weights)

    @cached_property
    def outputs(self) -> int:
        return int(self.terms["output"][-1]) + 1

    def __getitem__(self, candidate: int) -> Self:
        return replace(self, gates=self.gates[candidate]) if self.gates.ndim > 1 else self

    def __call__(
        self, W: ArrayLike | None, X: ArrayLike | None, backend: str = "fast"
    ) -> np.ndarray:
        """Expectations [candidates, samples, outputs].

        W is [candidates, weights]. X is [samples, inputs], or [candidates, samples, inputs] to
        give each candidate its own. Either may be None where the Program has no such symbols.
        """
        W, X = self._arguments(W, X)
        require_size("results in one call", len(W) * X.shape[1] * self.outputs)
        out = np.empty((len(W), self.outputs, X.shape[1])).swapaxes(1, 2)
        if not out.size:
            return out
        source = self
        simulated: Any = range(len(W))
        if backend == "fast":
            self._evaluator.fill(_packed(W), _packed(X.swapaxes(1, 2)), out.swapaxes(1, 2))
            if not len(self._evaluator.wide):
                return out
            backend, source = "qsim", self.pruned()
            simulated = self._evaluator.wide if self._structures > 1 else simulated
        from metavqc.engine.simulators import simulate_program

        for c in simulated:
            structure = source[c if self._structures > 1 else 0]
            out[c] = simulate_program(structure, W[c], X[c if len(X) > 1 else 0], backend)
        return out

    def live(self) -> np.ndarray:
        """For each gate, whether it is in the light cone of an observable."""
        return self._evaluator.live.reshape(self.gates.shape)

    def pruned(self) -> Self:
        """The same outputs from the live gates alone."""
        if self.gates.ndim == 1:
            return replace(self, gates=self.gates[self.live()])
        gates = self.gates.copy()
        gates["kind"][~self.live()] = IDLE
        return replace(self, gates=gates)

    def bound_gates(self, W: np.ndarray) -> np.ndarray:
        """[candidates, gates] for a Program with no weights, in which W's rows are fixed angles."""
        symbols = self.gates["symbol"]
        trained = np.flatnonzero((symbols >= 0) & (symbols < self.weights))
        gates = self.gates.copy()
        gates["symbol"] = np.maximum(symbols - self.weights, NO_SYMBOL)
        gates["scale"][trained] = 0
        gates = np.repeat(gates[None], len(W), axis=0)
        gates["offset"][:, trained] += self.gates["scale"][trained] * W[:, symbols[trained]]
        return gates

    def inputs_read(self) -> list[int]:
        symbols = self.gates["symbol"][self.live() & (self.gates["kind"] != CNOT)]
        read = {*(symbols[symbols >= self.weights] - self.weights), *self.amplitudes["input"]}
        return sorted(map(int, read))

    def gradient(
        self, w: ArrayLike, X: ArrayLike, backend: str = "fast"
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values [samples, outputs] and their exact derivatives [weights, samples, outputs].

        This is the parameter-shift rule, gate by gate, so it serves every backend.
        """
        weights = self._arguments(np.reshape(w, (1, -1)), X)[0][0]
        return self._shift_rule(weights, X, backend)

    def as_quadratic(self) -> tuple[Any, ...] | None:
        """What `statevector.quadratic_forms` needs, if the inputs are only amplitudes."""
        in_order = np.array_equal(self.amplitudes["input"], np.arange(self.inputs))
        if not (self.inputs and in_order) or (self.gates["symbol"] >= self.weights).any():
            return None
        plan = self._evaluator
        return plan.gates[0], plan.live[0], plan.terms, self.qubits, plan.basis, self.weights

    def to_cirq(self, w: ArrayLike | None = None, x: ArrayLike | None = None) -> "cirq.Circuit":
        """The gates on LineQubits. Values that are not given stay symbols w0, … and x0, …"""
        from metavqc.engine.export import circuit_of

        return circuit_of(self, w, x)

    def observables(self) -> list[Any]:
        """A cirq.PauliString for each output, or a PauliSum where it has several terms."""
        from metavqc.engine.export import observables_of

        return observables_of(self)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "program_sizes": np.array([self.qubits, self.weights, self.inputs]),
            "program_gates": self.gates,
            "program_terms": self.terms,
            "program_amplitudes": self.amplitudes,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        qubits, weights, inputs = arrays["program_sizes"].tolist()
        gates, terms = arrays["program_gates"], arrays["program_terms"]
        return cls(qubits, gates, terms, weights, inputs, arrays["program_amplitudes"])

    @property
    def _structures(self) -> int:
        return len(self.gates) if self.gates.ndim > 1 else 1

    @cached_property
    def _evaluator(self) -> "Evaluator":
        from metavqc.engine.evaluation import Evaluator

        gates = np.array(self.gates, GATE, order="C", ndmin=2)
        terms = np.array(self.terms, TERM)
        self._require_in_range(gates, terms)
        return Evaluator(gates, terms, self.amplitudes, self.qubits, self.weights)

    def _require_in_range(self, gates: np.ndarray, terms: np.ndarray) -> None:
        """The kernels check no index, so a faulty Program must not reach them."""
        cnots = gates[gates["kind"] == CNOT]
        ranges = [
            (gates["kind"], 0, IDLE + 1),
            (gates["target"], 0, self.qubits),
            (gates["symbol"], NO_SYMBOL, self.weights + self.inputs),
            (cnots["control"], 0, self.qubits),
            (cnots["control"] == cnots["target"], 0, 1),
            (terms["x"] | terms["z"], 0, 1 << self.qubits),
            (np.diff(terms["output"], prepend=0), 0, 2),
            (terms["output"][:1], 0, 1),
            (self.amplitudes["basis"], 0, 1 << self.qubits),
        ]
        if any(v.size and (v.min() < low or v.max() >= high) for v, low, high in ranges):
            raise UserError("this Program names a gate, qubit, symbol or output that it lacks")

    @cached_property
    def _shift_rule(self) -> ShiftRule:
        return ShiftRule(self)

    def _arguments(self, W: ArrayLike | None, X: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        """W as [candidates, weights] and X as [1 or candidates, samples, inputs]."""
        X = _reals(np.empty((1, 0)) if X is None else X)
        if X.ndim not in (2, 3) or X.shape[-1] != self.inputs:
            raise UserError(
                f"X must have shape [samples, {self.inputs}] or "
                f"[candidates, samples, {self.inputs}], not {list(X.shape)}"
            )
        X = X if X.ndim == 3 else X[None]
        structures = self._structures
        W = _reals(np.empty((max(structures, len(X)), 0)) if W is None else W)
        if W.ndim != 2 or W.shape[1] != self.weights:
            raise UserError(f"W must have shape [candidates, {self.weights}], not {list(W.shape)}")
        if len(X) not in (1, len(W)) or structures not in (1, len(W)):
            raise UserError(
                f"W has {len(W)} candidates, X has {len(X)} and the Program has {structures}; "
                "the last two must be 1 or equal the first"
            )
        return W, X


def _reals(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise UserError(f"weights and inputs must be real numbers, not {array.dtype}")
    return array


def _packed(array: np.ndarray) -> np.ndarray:
    """One array type, so that each kernel is compiled once."""
    return array.astype(np.float64, order="C", copy=not array.flags.writeable)
