"""Symbols that NumPy's functions accept, so that code written for numbers gives expressions."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from metavqc.errors import UserError

_UFUNCS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
}


class Traced:
    """A real expression. On an object, NumPy's `sin` calls the method `sin`, and so on."""

    def __init__(self, expression: sympy.Expr) -> None:
        self.expression = expression

    def conjugate(self) -> "Traced":
        return self

    # PennyLane asks whether the length of amplitudes is close to 1, and normalises them if not.
    def __eq__(self, other: Any) -> bool:
        return False if _is_root(self.expression) and other == 1 else self._refuse()

    def __le__(self, other: Any) -> bool:
        distance = isinstance(self.expression, sympy.Abs) and _is_root(self.expression.args[0] + 1)
        return False if distance else self._refuse()

    def _refuse(self, *others: Any) -> Any:
        raise UserError(
            f"the function needs the value of {self.expression!s:.80}, but weights and inputs are "
            "symbols here; use them only in angles, with arithmetic and NumPy's functions"
        )

    __bool__ = __float__ = __int__ = __lt__ = __gt__ = __ge__ = __ne__ = _refuse

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return str(self.expression)


def _is_root(expression: sympy.Expr) -> bool:
    return expression.is_Pow and expression.exp == sympy.S.Half


def expression_of(value: Any) -> Any:
    """The sympy expression or the number in a scalar of any kind."""
    value = np.asarray(value).item()
    return value.expression if isinstance(value, Traced) else value


def traced_array(name: str, shape: tuple[int, ...]) -> tuple[Any, list[str]]:
    """An array of new symbols, and their names in row-major order."""
    names = [f"{name}{list(index) or ''}" for index in np.ndindex(shape)]
    return np.array([Traced(sympy.Symbol(n)) for n in names], object).reshape(shape)[()], names


def _method(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(map(np.ndim, operands[1:])):
            return NotImplemented  # the array then applies it to each of its elements
        return Traced(function(*map(expression_of, operands[::-1] if reflected else operands)))

    return method


for _name, _function in _UFUNCS.items():
    setattr(Traced, _name, _method(getattr(sympy, _function)))
for _name in ("add", "sub", "mul", "truediv", "pow", "neg", "pos", "abs"):
    setattr(Traced, f"__{_name}__", _method(getattr(operator, _name)))
for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Traced, f"__r{_name}__", _method(getattr(operator, _name), reflected=True))
