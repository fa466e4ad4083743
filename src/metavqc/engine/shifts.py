"""Exact derivatives by the parameter-shift rule (Schuld et al. 2019), which serves any backend."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from metavqc.engine.amplitudes import through_normalisation, unit_vectors
from metavqc.engine.calculation import Calculation
from metavqc.engine.gates import FORMULA, NO_SYMBOL
from metavqc.engine.tape import Tape

_AT_ONCE = 256  # gates whose shifted copies share a call
Evaluate = Callable[[Any, np.ndarray, np.ndarray], np.ndarray]  # as Program.__call__


class ShiftRule:
    """Derivatives of a pruned Program by its weights and, if asked, by its inputs."""

    def __init__(self, program: Tape, inputs: bool) -> None:
        uploads, gates = program.uploads(), program.gates.copy()
        moved = program.trained() | uploads & inputs
        self.by_amplitudes, self.scales = inputs, gates["scale"][moved, None, None]
        self.moved = Calculation(program, gates["symbol"][moved])
        # Gates may share a symbol, so each is untied. An upload gets an input of its own and, if
        # it is to be shifted, a further turn by a weight of 0. Any other gate gets a weight.
        self.uploaded = Calculation(program, gates["symbol"][uploads])
        self.is_upload, count = uploads[moved], int(moved.sum())
        turns = gates[moved]
        turns["symbol"], turns["scale"] = np.arange(count), 1
        turns["offset"][self.is_upload] = 0
        gates["symbol"] = NO_SYMBOL
        gates["symbol"][uploads] = count + program.inputs + np.arange(uploads.sum())
        gates[moved & ~uploads] = turns[~self.is_upload]
        self.untied = replace(
            program,
            gates=np.insert(gates, np.flatnonzero(moved & uploads), turns[self.is_upload]),
            weights=count,
            inputs=program.inputs + int(uploads.sum()),
            formulas=np.empty(0, FORMULA),
        )

    def __call__(
        self, evaluate: Evaluate, w: np.ndarray, X: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values [sample, output], and derivatives [weight or input, output, sample]."""
        symbols = self.moved(w[None], X[None])
        start = (self.scales * symbols[self.moved.rows, :, :1]).sum(axis=(1, 2))
        start[self.is_upload] = 0
        uploaded = self.uploaded(w[None], X[None])[self.uploaded.rows, 0]
        columns = np.hstack([X, np.broadcast_to(uploaded, (len(uploaded), len(X))).T])
        values = evaluate(self.untied, start[None], columns)[0]
        slopes = np.empty((len(start), *values.T.shape))
        for first in range(0, len(start), _AT_ONCE):
            shifts = np.eye(min(_AT_ONCE, len(start) - first), len(start), first) * np.pi / 2
            shifted = evaluate(self.untied, start + np.vstack([shifts, -shifts]), columns)
            ahead, behind = np.split(shifted.swapaxes(1, 2), 2)
            slopes[first : first + _AT_ONCE] = (ahead - behind) / 2
        by_weights, by_inputs = self.moved.pull_back(symbols, self.scales * slopes)
        if self.by_amplitudes and len(self.untied.amplitudes):
            slopes = self._by_amplitudes(evaluate, start, columns)
            np.add.at(by_inputs, self.untied.amplitudes["input"], slopes)
        return values, by_weights, by_inputs

    def _by_amplitudes(self, evaluate: Evaluate, w: np.ndarray, X: np.ndarray) -> np.ndarray:
        """An expectation is quadratic in the amplitudes, so a central difference is exact."""
        amplitudes = self.untied.amplitudes.copy()
        given, count = X[:, amplitudes["input"]], len(amplitudes)
        amplitudes["input"] = X.shape[1] + np.arange(count)
        program = replace(self.untied, inputs=X.shape[1] + count, amplitudes=amplitudes)
        slopes = np.zeros((program.outputs, len(X), count))
        for i, sign in np.ndindex(count, 2):
            moved = unit_vectors(given) + (1 - 2 * sign) * np.eye(1, count, i)
            values = evaluate(program, w[None], np.hstack([X, moved]))[0]
            slopes[..., i] += (0.5 - sign) * (moved * moved).sum(axis=1) * values.T
        return through_normalisation(given, slopes).transpose(2, 0, 1)
