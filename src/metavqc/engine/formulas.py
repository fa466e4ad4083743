"""Angles that are not linear: a table in which each row applies a function to earlier symbols."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metavqc.engine.gates import FORMULA, NO_SYMBOL
from metavqc.errors import UserError

Operand = int | float  # a symbol, or a number
OF_WEIGHTS, OF_INPUTS = 1, 2  # bits that say what a symbol depends on


class Function(NamedTuple):
    value: Callable[..., Any]
    slopes: tuple[Callable[..., Any], ...]  # by each operand, from the result and the operands


def _unary(value: Callable[..., Any], slope: Callable[..., Any]) -> Function:
    return Function(value, (slope,))


# The names are sympy's.
FUNCTIONS = {
    "Add": Function(np.add, (lambda y, a, b: 1.0, lambda y, a, b: 1.0)),
    "Mul": Function(np.multiply, (lambda y, a, b: b, lambda y, a, b: a)),
    "Pow": Function(
        np.power,
        (lambda y, a, b: b * a ** (b - (b != 0)), lambda y, a, b: y * np.log(a + (a == 0))),
    ),
    "atan2": Function(
        np.arctan2, (lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b))
    ),
    "Min": Function(np.minimum, (lambda y, a, b: a <= b, lambda y, a, b: a > b)),
    "Max": Function(np.maximum, (lambda y, a, b: a >= b, lambda y, a, b: a < b)),
    "Abs": _unary(np.abs, lambda y, a: np.sign(a)),
    "exp": _unary(np.exp, lambda y, a: y),
    "log": _unary(np.log, lambda y, a: 1 / a),
    "sin": _unary(np.sin, lambda y, a: np.cos(a)),
    "cos": _unary(np.cos, lambda y, a: -np.sin(a)),
    "tan": _unary(np.tan, lambda y, a: 1 + y * y),
    "asin": _unary(np.arcsin, lambda y, a: (1 - a * a) ** -0.5),
    "acos": _unary(np.arccos, lambda y, a: -((1 - a * a) ** -0.5)),
    "atan": _unary(np.arctan, lambda y, a: 1 / (1 + a * a)),
    "sinh": _unary(np.sinh, lambda y, a: np.cosh(a)),
    "cosh": _unary(np.cosh, lambda y, a: np.sinh(a)),
    "tanh": _unary(np.tanh, lambda y, a: 1 - y * y),
    "asinh": _unary(np.arcsinh, lambda y, a: (a * a + 1) ** -0.5),
    "acosh": _unary(np.arccosh, lambda y, a: (a * a - 1) ** -0.5),
    "atanh": _unary(np.arctanh, lambda y, a: 1 / (1 - a * a)),
    "sinc": _unary(lambda a: np.sinc(a / np.pi), lambda y, a: (np.cos(a) - y) / (a + (a == 0))),
    "erf": _unary(
        np.vectorize(math.erf, otypes=[float]), lambda y, a: np.exp(-a * a) * 2 / math.pi**0.5
    ),
}


def calculate(function: str, *numbers: float) -> float:
    with np.errstate(all="ignore"):
        value = float(FUNCTIONS[function].value(*numbers))
    if not math.isfinite(value):
        raise UserError(f"an angle holds {as_text(function, *numbers)}, which is not finite")
    return value


def as_text(function: str, *operands: str | float) -> str:
    parts = [part if isinstance(part, str) else f"{part:.3g}" for part in operands]
    if function == "Add":
        return "+".join(parts).replace("+-", "-")
    if function not in ("Mul", "Pow"):
        return f"{function}({','.join(parts)})"
    loose = set("+-" if function == "Mul" else "+-*^")
    parts = [f"({part})" if loose & set(part) else part for part in parts]
    return ("*" if function == "Mul" else "^").join(parts)


def interpret(formulas: np.ndarray, leaves: Iterable[Any], apply: Callable[..., Any]) -> list[Any]:
    """`leaves`, one for each weight and input, then apply(function, *operands) for each formula."""
    values = list(leaves)
    for function, left, right, constant in formulas.tolist():
        symbols = (left, right)[: len(FUNCTIONS[function].slopes)]
        values.append(apply(function, *(constant if s < 0 else values[s] for s in symbols)))
    return values


def needed(formulas: np.ndarray, first: int, symbols: np.ndarray) -> np.ndarray:
    """For each symbol, whether one of `symbols` is or uses it. Formulas count from `first`."""
    marks = np.zeros(first + len(formulas) + 1, bool)  # the last takes NO_SYMBOL
    marks[symbols] = True
    for symbol, (_, left, right, _) in reversed(list(enumerate(formulas.tolist(), first))):
        if marks[symbol]:
            marks[left] = marks[right] = True
    return marks[:-1]


class FormulaTable:
    """Builds formulas, from symbol `first` up. Equal ones are shared, and numbers worked out."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.rows: list[tuple[str, int, int, float]] = []
        self._symbols: dict[tuple[str, int, int, float], int] = {}

    def apply(self, function: str, *operands: Operand) -> Operand:
        numbers = [operand for operand in operands if isinstance(operand, float)]
        if len(numbers) == len(operands):
            return calculate(function, *numbers)
        symbols = [NO_SYMBOL if isinstance(operand, float) else operand for operand in operands]
        row = (function, symbols[0], symbols[1] if symbols[1:] else NO_SYMBOL, sum(numbers, 0.0))
        if row not in self._symbols:
            self._symbols[row] = self.first + len(self.rows)
            self.rows.append(row)
        return self._symbols[row]

    def linear(self, operand: Operand) -> tuple[int, float, float]:
        """The operand as a gate holds it: a symbol, a scale and an offset."""
        if isinstance(operand, float):
            return NO_SYMBOL, 0.0, operand
        if operand >= self.first:
            function, left, right, constant = self.rows[operand - self.first]
            if function in ("Add", "Mul") and NO_SYMBOL in (left, right):
                symbol, scale, offset = self.linear(max(left, right))
                if function == "Add":
                    return symbol, scale, offset + constant
                return symbol, scale * constant, offset * constant
        return operand, 1.0, 0.0

    def adopt(
        self, gates: np.ndarray, formulas: np.ndarray, leaves: Sequence[Operand]
    ) -> np.ndarray:
        """`gates` in this table's terms, with `leaves` in place of their weights and inputs."""
        parts = [*map(self.linear, interpret(formulas, leaves, self.apply)), (NO_SYMBOL, 0, 0)]
        symbol, scale, offset = np.array(parts).T[:, gates["symbol"]]
        gates = gates.copy()
        gates["offset"] += gates["scale"] * offset
        gates["symbol"], gates["scale"] = symbol, gates["scale"] * scale
        return gates

    def finish(self, gates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`gates` and the formulas that they use, numbered without gaps."""
        formulas, gates = np.array(self.rows, FORMULA), gates.copy()
        kept = needed(formulas, self.first, gates["symbol"])
        kept[: self.first] = True
        number = np.append(np.cumsum(kept) - 1, NO_SYMBOL)
        formulas = formulas[kept[self.first :]]
        for symbols in (gates["symbol"], formulas["left"], formulas["right"]):
            symbols[...] = number[symbols]
        return gates, formulas
