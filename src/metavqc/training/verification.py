"""Checks a champion against its Cirq source on qsim, which share no code with the engine."""

from dataclasses import dataclass, field, replace
from typing import Any

import cirq
import numpy as np
import sympy

from metavqc.circuits.templates import Template
from metavqc.engine.program import Program
from metavqc.engine.simulators import QSIM_TOLERANCE, simulate
from metavqc.models.evaluators import Evaluator
from metavqc.models.model import Model


def bound(template: Template, weights: np.ndarray) -> cirq.AbstractCircuit:
    """The source circuit with those weights. Its inputs stay symbols."""
    return cirq.resolve_parameters(
        template.circuit, dict(zip(template.weights, weights, strict=True))
    )


def own_source(program: Program) -> Template:
    """For a circuit with no weights that was never written in Cirq, such as a searched one."""
    inputs = list(sympy.symbols(f"x:{program.inputs}"))
    return Template(program.to_cirq(), program.observables(), [], inputs)


@dataclass(frozen=True)
class SourceCheck(Evaluator):
    """Stands in for an evaluator, and runs each distinct sample through the source as well.

    The engine's values go on to the head, so a near-tie in single precision changes no decision.
    """

    inner: Evaluator = field(default_factory=Evaluator)
    source: Template | None = None  # with the champion's weights bound
    errors: dict[bytes, float] = field(default_factory=dict)

    def __call__(
        self, program: Program, W: np.ndarray, X: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        assert self.source
        circuit, observables, _, inputs = self.source
        rows = np.broadcast_to(X, (len(W), *X.shape[1:])).reshape(-1, X.shape[2])
        for x, values in zip(rows, program(W, X).reshape(len(rows), -1), strict=True):
            if x.tobytes() not in self.errors:
                sample = cirq.resolve_parameters(circuit, dict(zip(inputs, x, strict=True)))
                error = np.abs(simulate(sample, observables, "qsim") - values).max()
                self.errors[x.tobytes()] = float(np.nan_to_num(error, nan=2.0))
        return self.inner(program, W, X, keys)

    def verdict(self, repeats: bool, detail: str) -> dict[str, Any]:
        """`repeats` says whether the study's own replay agreed, and `detail` how."""
        error = max(self.errors.values(), default=0.0)
        if self.errors:
            detail += f"; on {len(self.errors)} samples qsim differs by {error:.0e} at most"
        return {"ok": bool(repeats and error <= QSIM_TOLERANCE), "detail": detail}


def checked(model: Model, source: Template | None) -> tuple[Model, SourceCheck]:
    """The same model, whose every evaluation the check sees."""
    check = SourceCheck(shots=model.evaluator.shots, inner=model.evaluator, source=source)
    return replace(model, evaluator=check), check
