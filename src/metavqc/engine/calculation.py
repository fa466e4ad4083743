"""The values of a Program's symbols for a batch, and their derivatives, in NumPy."""

import itertools

import numpy as np

from metavqc.engine.formulas import FUNCTIONS, interpret, needed
from metavqc.engine.tape import Tape
from metavqc.errors import UserError


class Calculation:
    """Works out the symbols `wanted`, with one NumPy call for each function at each depth.

    Its arrays have a row for each weight, input, constant and formula that those need.
    """

    def __init__(self, tape: Tape, wanted: np.ndarray) -> None:
        self.tape, self.wanted, first = tape, wanted, tape.weights + tape.inputs
        used = np.flatnonzero(needed(tape.formulas, first, wanted))
        self.weights = used[used < tape.weights]
        self.inputs = used[(used >= tape.weights) & (used < first)] - tape.weights
        self.leaves = len(self.weights) + len(self.inputs)

        def depth(function: str, *operands: float) -> int:
            return 1 + max(operand for operand in operands if isinstance(operand, int))

        depths = interpret(tape.formulas, [0] * first, depth)
        formulas = dict(enumerate(tape.formulas.tolist(), first))
        order = sorted((depths[s], formulas[s][0], s) for s in used[self.leaves :].tolist())
        self.constants = np.unique([formulas[s][3] for _, _, s in order])
        start = self.leaves + len(self.constants)
        self.size = start + len(order)
        row = np.zeros(len(depths), np.int64)
        row[used[: self.leaves]] = range(self.leaves)
        row[[s for _, _, s in order]] = range(start, self.size)
        self.rows, self.steps = row[wanted], []
        for (_, name), group in itertools.groupby(order, lambda entry: entry[:2]):
            own = tape.formulas[[s - first for _, _, s in group]]
            constants = self.leaves + np.searchsorted(self.constants, own["constant"])
            operands = [np.where(own[k] < 0, constants, row[own[k]]) for k in ("left", "right")]
            function, results = FUNCTIONS[name], slice(start, start + len(own))
            self.steps.append((function, results, operands[: len(function.slopes)]))
            start = results.stop

    def __call__(self, W: np.ndarray, X: np.ndarray) -> np.ndarray:
        """[row, candidate, sample], of which `rows` are those wanted. An axis may have length 1.

        W is [candidates, weights] and X is [1 or candidates, samples, inputs].
        """
        candidates = len(W) if len(self.weights) else len(X) if len(self.inputs) else 1
        values = np.empty((self.size, candidates, X.shape[1] if len(self.inputs) else 1))
        if len(self.weights):
            values[: len(self.weights)] = W.T[self.weights, :, None]
        if len(self.inputs):
            values[len(self.weights) : self.leaves] = X.transpose(2, 0, 1)[self.inputs]
        if not self.steps:
            return values
        values[self.leaves : self.leaves + len(self.constants)] = self.constants[:, None, None]
        with np.errstate(all="ignore"):
            for function, results, operands in self.steps:
                values[results] = function.value(*[values[rows] for rows in operands])
        if not np.isfinite(values).all():
            self._require_finite(values)
        return values

    def pull_back(self, values: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Derivatives by the wanted symbols [symbol, any, sample] as those by weights and inputs.

        `values` are those of one candidate. The axes after the first stay as they are.
        """
        totals = np.zeros((self.size, *slopes.shape[1:]))
        np.add.at(totals, self.rows, slopes)
        with np.errstate(all="ignore"):
            for function, results, operands in reversed(self.steps):
                given = [values[results], *(values[rows] for rows in operands)]
                for rows, slope in zip(operands, function.slopes, strict=True):
                    # An infinite slope, as that of sqrt at 0, passes on nothing of nothing.
                    passed = np.where(totals[results], totals[results] * slope(*given), 0)
                    np.add.at(totals, rows, passed)
        by_weights = np.zeros((self.tape.weights, *slopes.shape[1:]))
        by_inputs = np.zeros((self.tape.inputs, *slopes.shape[1:]))
        by_weights[self.weights] = totals[: len(self.weights)]
        by_inputs[self.inputs] = totals[len(self.weights) : self.leaves]
        return by_weights, by_inputs

    def _require_finite(self, values: np.ndarray) -> None:
        """Refuses an angle outside its formula's domain. A NaN that was passed in is passed on."""
        finite = np.isfinite(values)
        faults = np.argwhere(~finite[self.rows] & finite[: self.leaves].all(axis=0))
        if len(faults):
            raise UserError(
                f"the angle {self.tape.symbol_names()[self.wanted[faults[0, 0]]]} is not finite "
                "for some of these values; keep each function's argument within its domain"
            )
