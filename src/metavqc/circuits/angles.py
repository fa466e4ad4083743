"""A sympy expression as the angles of rotations about one axis."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import sympy

from metavqc.engine.formulas import FUNCTIONS, FormulaTable, Operand
from metavqc.engine.gates import NO_SYMBOL
from metavqc.errors import UserError

Part = tuple[int, float, float]  # symbol, scale, offset
_IN_OTHER_TERMS = {
    "sec": lambda a: 1 / sympy.cos(a),
    "csc": lambda a: 1 / sympy.sin(a),
    "cot": lambda a: sympy.cos(a) / sympy.sin(a),
    "sech": lambda a: 1 / sympy.cosh(a),
    "csch": lambda a: 1 / sympy.sinh(a),
    "coth": lambda a: 1 / sympy.tanh(a),
    "asec": lambda a: sympy.acos(1 / a),
    "acsc": lambda a: sympy.asin(1 / a),
    "acot": lambda a: sympy.atan(1 / a),
    "asech": lambda a: sympy.acosh(1 / a),
    "acsch": lambda a: sympy.asinh(1 / a),
    "acoth": lambda a: sympy.atanh(1 / a),
    "erfc": lambda a: 1 - sympy.erf(a),
    # Weights and inputs are real, which sympy does not assume.
    "re": lambda a: a,
    "conjugate": lambda a: a,
}


def real(number: Any) -> float:
    value = complex(number)
    if value.imag or not math.isfinite(value.real):
        raise UserError(f"{number} is not a finite real number")
    return value.real


class Angles:
    """Lowers the angles of one circuit, and collects the formulas that they need."""

    def __init__(self, weights: list[str], inputs: list[str]) -> None:
        self.symbols = {name: i for i, name in enumerate([*weights, *inputs])}
        self.weights, self.table = set(weights), FormulaTable(len(self.symbols))
        self._operands: dict[sympy.Expr, Operand] = {}

    def parts(self, half_turns: Any) -> list[Part]:
        """A rotation for each summand, since the kernels are fastest so, and none for zero."""
        scales: dict[int, float] = {}
        if not isinstance(half_turns, sympy.Expr):
            scales[NO_SYMBOL] = real(half_turns) * math.pi
        else:
            for factor, term in _summands(half_turns, sympy.pi):
                symbol = NO_SYMBOL if term is None else int(self._operand(term))
                scales[symbol] = scales.get(symbol, 0.0) + real(factor)
        offset = scales.pop(NO_SYMBOL, 0.0)
        parts = sorted(scales.items()) or ([(NO_SYMBOL, 0.0)] if offset else [])
        return [(symbol, scale, 0.0 if i else offset) for i, (symbol, scale) in enumerate(parts)]

    def _operand(self, expression: sympy.Expr) -> Operand:
        if expression not in self._operands:
            self._operands[expression] = self._lowered(expression)
        return self._operands[expression]

    def _lowered(self, expression: sympy.Expr) -> Operand:
        name = type(expression).__name__
        if expression.is_Symbol:
            if expression.name not in self.symbols:
                raise UserError(f"{expression} is in neither `weights` nor `inputs`")
            return self.symbols[expression.name]
        if not expression.free_symbols:
            return real(expression)
        if name in _IN_OTHER_TERMS:
            return self._operand(_IN_OTHER_TERMS[name](*expression.args))
        if name not in FUNCTIONS:
            known = ", ".join(sorted({*FUNCTIONS, *_IN_OTHER_TERMS} - {"Add", "Mul", "Pow"}))
            raise UserError(f"its angle holds {expression}; use arithmetic, powers and {known}")
        if len(FUNCTIONS[name].slopes) == 1:
            return self.table.apply(name, self._operand(expression.args[0]))
        groups = [list(expression.args)]
        if name == "Mul":  # as (weights) * (the rest), which the kernels multiply themselves
            own = [a for a in expression.args if {s.name for s in a.free_symbols} <= self.weights]
            groups = [own, [a for a in expression.args if a not in own]]
        join = functools.partial(functools.reduce, functools.partial(self.table.apply, name))
        return join(join(map(self._operand, group)) for group in groups if group)


def _summands(expression: sympy.Expr, factor: sympy.Expr) -> Iterator[tuple[Any, Any]]:
    """factor * expression as (number, term) pairs. The constant's term is None."""
    if expression.is_Symbol:
        yield factor, expression
    elif not expression.free_symbols:
        yield factor * expression, None
    elif expression.is_Add:
        for summand in expression.args:
            yield from _summands(summand, factor)
    else:
        number, term = expression.as_independent(*expression.free_symbols, as_Add=False)
        if term.is_Add:
            yield from _summands(term, factor * number)
        else:
            yield factor * number, term
