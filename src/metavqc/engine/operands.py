"""A Program's symbols as the kernels take them: weights, inputs, and products of one of each.

A formula of weights alone becomes a weight. Any other becomes an input, which differs between
candidates only if it mixes weights and inputs in a way that is no product.
"""

from dataclasses import replace

import numpy as np

from metavqc.engine.calculation import Calculation
from metavqc.engine.formulas import OF_INPUTS, OF_WEIGHTS
from metavqc.engine.gates import NO_SYMBOL
from metavqc.engine.tape import Tape

_REAL = np.dtype(np.float64)


class Operands:
    """`tape` has the gates in the kernels' symbols. Its inputs are followed by `products`."""

    def __init__(self, source: Tape) -> None:
        self.tape, self.products = source, np.empty((0, 2), np.int64)
        self.of_weights: Calculation | None = None  # None where they are the Program's own
        self.of_inputs: Calculation | None = None
        if not len(source.formulas):
            return
        first, dependence = source.weights + source.inputs, source.dependence
        used = np.unique(source.symbols[source.symbols >= first])
        formulas = source.formulas[used - first]
        pairs = np.stack([formulas["left"], formulas["right"]], axis=1)
        pairs = np.where(dependence[pairs[:, :1]] == OF_WEIGHTS, pairs, pairs[:, ::-1])
        is_product = (formulas["function"] == "Mul") & (dependence[pairs[:, 0]] == OF_WEIGHTS)
        is_product &= dependence[pairs[:, 1]] & OF_INPUTS > 0
        plain = np.unique([*range(first), *used[~is_product], *pairs[is_product].flat])
        weights = plain[dependence[plain] == OF_WEIGHTS]
        inputs = plain[dependence[plain] != OF_WEIGHTS]  # the Program's own keep their columns
        order = np.concatenate([weights, inputs, used[is_product]])
        number = np.full(len(dependence), NO_SYMBOL)
        number[order[::-1]] = np.arange(len(order))[::-1]  # a product may be an input as well
        gates = source.gates.copy()
        gates["symbol"] = number[source.symbols]
        self.tape = replace(source, gates=gates, weights=len(weights), inputs=len(inputs))
        self.products = np.ascontiguousarray(number[pairs[is_product]])
        if len(weights) > source.weights:
            self.of_weights = Calculation(source, weights)
        if len(inputs) > source.inputs:
            self.of_inputs = Calculation(source, inputs)

    def __call__(self, W: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernels' weights [candidate, weight] and inputs [1 or candidates, sample, input]."""
        weights, inputs = W, X
        if self.of_weights:
            weights = self.of_weights(W, X)[self.of_weights.rows, :, 0].T
        if self.of_inputs:
            inputs = self.of_inputs(W, X)[self.of_inputs.rows].transpose(1, 2, 0)
        return weights, inputs

    def pull_back(
        self, w: np.ndarray, X: np.ndarray, by_w: np.ndarray, by_x: np.ndarray, inputs: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Derivatives by the kernels' weights and inputs [sample, input] as the Program's.

        Those by the inputs are valid only with `inputs`.
        """
        if formulas := self.of_weights:
            by_w = formulas.pull_back(formulas(w[None], X[None]), by_w[:, None, None])[0].ravel()
        if (formulas := self.of_inputs) and (inputs or len(formulas.weights)):
            mixed, by_x = formulas.pull_back(formulas(w[None], X[None]), by_x.T[:, None])
            return by_w + mixed.sum(axis=(1, 2)), by_x[:, 0].T
        return by_w, by_x


def packed(array: np.ndarray) -> np.ndarray:
    """One array type, so that each kernel is compiled once."""
    if array.dtype == _REAL and array.flags.carray:
        return array
    return array.astype(_REAL, order="C")
