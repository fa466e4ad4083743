"""Records plain NumPy arithmetic on symbolic values, and compiles it to the machine's Code."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from metavqc.environments import machine as m

_INPUT, _CONSTANT, _SECOND = -1, -2, -3  # _SECOND is the second result of its operand
_PAIRS = (m.COS_SIN, m.TURN)  # have two results


class Value(NDArrayOperatorsMixin):
    """A number that is not known yet. A comparison gives 1 or 0, which `&`, `|` and `~` combine."""

    __slots__ = ("index", "number", "operands", "operation", "trace")

    def __init__(
        self, trace: "Trace", operation: int, operands: tuple["Value", ...], number: float | None
    ) -> None:
        self.trace, self.operation, self.operands, self.number = trace, operation, operands, number
        self.index = len(trace.values)
        trace.values.append(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if options.pop("out", (self,))[0] is not self:  # `x += y` makes a new value, as for a float
            raise TypeError("`out` cannot be traced")
        if method != "__call__" or options or ufunc.__name__ not in _FUNCTIONS:
            raise TypeError(f"np.{ufunc.__name__} cannot be traced")
        if any(isinstance(operand, np.ndarray) and operand.ndim for operand in operands):
            return ufunc(*(np.asarray(operand, object) for operand in operands))
        return _FUNCTIONS[ufunc.__name__](*map(self.trace.value, operands))

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if options or function.__name__ not in _FUNCTIONS:
            raise TypeError(f"np.{function.__name__} cannot be traced")
        return _FUNCTIONS[function.__name__](*map(self.trace.value, operands))

    def __getattr__(self, name: str) -> Callable[[], "Value"]:
        """NumPy applies np.tanh to an array of objects by calling each one's tanh()."""
        if name not in _FUNCTIONS:
            raise AttributeError(name)
        return functools.partial(_FUNCTIONS[name], self)

    def __bool__(self) -> bool:
        raise TypeError(
            "`if`, `and`, `or`, min() and max() cannot be traced; use np.where, & and |"
        )

    def __float__(self) -> float:
        raise TypeError("float() and `math` cannot be traced; use NumPy's functions")


class Trace:
    """The values so far, each after its operands. Equal expressions are one value."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self._known: dict[Any, Value] = {}

    def inputs(self, count: int) -> list[Any]:
        return [Value(self, _INPUT, (), None) for _ in range(count)]

    def value(self, operand: Any) -> Value:
        if isinstance(operand, Value):
            return operand
        number = float(operand)
        if number not in self._known:
            self._known[number] = Value(self, _CONSTANT, (), number)
        return self._known[number]

    def record(self, operation: int, *given: Any) -> Value:
        operands = tuple(map(self.value, given))
        key = (operation, *(operand.index for operand in operands))
        if key not in self._known:
            self._known[key] = Value(self, operation, operands, None)
            if operation in _PAIRS:
                Value(self, _SECOND, (self._known[key],), None)
        return self._known[key]

    def record_pair(self, operation: int, *operands: Any) -> tuple[Any, Any]:
        first = self.record(operation, *operands)
        return first, self.values[first.index + 1]

    def frontier(self, fixed: Sequence[Value], outputs: Iterable[Any]) -> list[Value]:
        """The values that depend on no input but `fixed`, and from which the rest go on."""
        early, varying = {value.index for value in fixed}, set()
        for value in self.values:
            if (value.operation == _INPUT and value.index not in early) or any(
                operand.index in varying for operand in value.operands
            ):
                varying.add(value.index)
        outputs = list(map(self.value, outputs))
        late = [value for value in self._needed([], outputs) if value.index in varying]
        read = {v.index for v in outputs} | {o.index for value in late for o in value.operands}
        return [self.values[i] for i in sorted(read - varying) if self.values[i].number is None]

    def compile(self, inputs: Sequence[Value], results: Iterable[Any]) -> m.Code:
        """Registers are used again as soon as they are free, to stay in the first cache."""
        outputs = list(map(self.value, results))
        needed = self._needed(inputs, outputs)
        constants = [value for value in needed if value.operation == _CONSTANT]
        work = [value for value in needed if value.operation >= 0]
        place = {value.index: i for i, value in enumerate([*constants, *inputs])}
        last_use = {operand.index: value.index for value in work for operand in value.operands}
        last_use |= dict.fromkeys([*place, *(value.index for value in outputs)], -1)
        count = len(place)
        free: list[int] = []
        instructions = np.zeros((len(work), 7), np.int64)
        for row, value in zip(instructions, work, strict=True):
            read = [operand.index for operand in value.operands]
            row[0], row[3 : 3 + len(read)] = value.operation, [place[i] for i in read]
            free += [place[i] for i in dict.fromkeys(read) if last_use[i] == value.index]
            written = range(value.index, value.index + 1 + (value.operation in _PAIRS))
            for column, i in enumerate(written, 1):
                if not free:
                    free, count = [count], count + 1
                row[column] = place[i] = free.pop()
            free += [place[i] for i in written if i not in last_use]
        instructions[:, 1:] *= m.TILE
        numbers = np.array([value.number for value in constants], np.float64)
        return m.Code(
            instructions, numbers, np.array([place[v.index] for v in outputs], int), count
        )

    def _needed(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[Value]:
        given, wanted = {value.index for value in inputs}, {value.index for value in outputs}
        for value in reversed(self.values):
            if value.index in wanted and value.index not in given:
                wanted.update(operand.index for operand in value.operands)
        return [self.values[i] for i in sorted(wanted - given)]


def _add(a: Value, b: Value) -> Value:
    """A product is fused with the sum that takes it, wherever else it is used.

    So a function rounds alike whatever it is traced with.
    """
    for left, right in ((a, b), (b, a)):
        if right.number == 0:
            return left
    for left, right in ((a, b), (b, a)):
        if left.operation == m.MULTIPLY:
            return a.trace.record(m.MULTIPLY_ADD, *left.operands, right)
    return a.trace.record(m.ADD, a, b)


def _subtract(a: Value, b: Value) -> Value:
    if b.number == 0:
        return a
    if a.operation == m.MULTIPLY:
        return a.trace.record(m.MULTIPLY_SUBTRACT, *a.operands, b)
    if b.operation == m.MULTIPLY:
        return a.trace.record(m.SUBTRACT_PRODUCT, *b.operands, a)
    return a.trace.record(m.SUBTRACT, a, b)


def _multiply(a: Any, b: Any) -> Value:
    for left, right in ((a, b), (b, a)):
        if right.number in (0, 1):
            return left if right.number else right
        if right.number and left.operation == m.MULTIPLY and _is_exact_factor(left.operands[1]):
            return left.operands[0] * (left.operands[1].number * right.number)
    return a.trace.record(m.MULTIPLY, a, b)


def _is_exact_factor(value: Value) -> bool:
    """Whether it is ± a power of two, by which a product does not round."""
    return value.number is not None and abs(math.frexp(value.number)[0]) == 0.5


def _power(base: Any, exponent: Any) -> Any:
    number = exponent.number
    if number is None or number * 2 % 1 or abs(number) > 16:
        raise TypeError("only powers that are small multiples of a half can be traced")
    whole, half = divmod(abs(number), 1)
    value = math.prod([base] * int(whole), start=np.sqrt(base) if half else base.trace.value(1))
    return value if number >= 0 else 1 / value


def _select(a: Value, b: Any, greater: Any, otherwise: Any) -> Any:
    return a.trace.record(m.SELECT, a, b, greater, otherwise)


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if condition.operation == m.SELECT:
        a, b, *flags = condition.operands
        if {flag.number for flag in flags} == {0, 1}:
            return _select(a, b, *(yes if flag.number else no for flag in flags))
    return _select(abs(condition), 0, yes, no)


def _floor(x: Any) -> Any:
    nearest = np.rint(x)
    return nearest - (nearest > x)


def cos_sin(x: Value) -> tuple[Any, Any]:
    return x.trace.record_pair(m.COS_SIN, *(x.operands if x.operation == m.MULTIPLY else (x, 1)))


def single(x: Any) -> Any:
    """Rounds to float32, as an environment does that keeps its numbers in that type."""
    return x.trace.record(m.SINGLE, x) if isinstance(x, Value) else float(np.float32(x))


def _instruction(operation: int) -> Callable[..., Value]:
    return lambda *operands: operands[0].trace.record(operation, *operands)


_FUNCTIONS: dict[str, Callable[..., Any]] = {  # by NumPy's names
    "add": _add,
    "subtract": _subtract,
    "multiply": _multiply,
    "divide": _instruction(m.DIVIDE),
    "remainder": lambda a, b: a - b * _floor(a / b),
    "power": _power,
    "square": lambda x: x * x,
    "negative": lambda x: x * -1,
    "absolute": _instruction(m.ABSOLUTE),
    "sign": lambda x: (x > 0) - (x < 0),
    "rint": _instruction(m.NEAREST),
    "floor": _floor,
    "sqrt": _instruction(m.SQRT),
    "exp": _instruction(m.EXP),
    "cos": lambda x: cos_sin(x)[0],
    "sin": lambda x: cos_sin(x)[1],
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arctan": _instruction(m.ARCTAN),
    "tanh": lambda x: 1 - 2 / (np.exp(2 * x) + 1),
    "greater": lambda a, b: _select(a, b, 1, 0),
    "less": lambda a, b: _select(b, a, 1, 0),
    "greater_equal": lambda a, b: _select(b, a, 0, 1),
    "less_equal": lambda a, b: _select(a, b, 0, 1),
    "equal": lambda a, b: abs(a - b) <= 0,
    "not_equal": lambda a, b: abs(a - b) > 0,
    "bitwise_and": lambda a, b: _where(a, b, 0),
    "bitwise_or": lambda a, b: _where(a, 1, b),
    "invert": lambda x: _where(x, 0, 1),
    "where": _where,
    "maximum": lambda a, b: _select(b, a, b, a),
    "minimum": lambda a, b: _select(a, b, b, a),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
}
