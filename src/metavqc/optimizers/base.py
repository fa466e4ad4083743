"""What every optimizer shares: the ask/tell protocol, bounds, failed scores and the best so far."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from metavqc import schema
from metavqc.errors import UserError

MAX_VALUES = 20_000_000  # population × dimensions
MAX_SIZE = 1e12  # of a start, a bound or a step, so that no sum of them overflows
BLOCK_VALUES = 12_000  # random numbers drawn at once; larger arrays cost a page fault each time

T = TypeVar("T")
Bounds = tuple[ArrayLike, ArrayLike]
Count = Annotated[int, Field(ge=1, le=MAX_VALUES)]
Population = Annotated[int, Field(ge=2, le=MAX_VALUES)]
Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=MAX_SIZE)]
Step = Annotated[float, Field(gt=0, le=MAX_SIZE)]


@dataclass
class Budget:
    """What a search may spend, and has spent, in steps, evaluations or seconds."""

    total: float
    unit: str = "evaluations"
    spent: float = 0

    @property
    def share(self) -> float:
        """From 0 at the start to 1 at the end."""
        return min(1.0, self.spent / self.total)


class Optimizer(ABC):
    """Maximises a fitness: `ask` for a batch of candidates, then `tell` their scores.

    A subclass defines `propose` and `update`, and may define `start` and extend `Settings`. It
    draws every random number from `self.rng`.
    """

    class Settings(schema.Settings):
        spread: Size | None = 1.0  # of the first candidates around x0; None: uniform in the bounds

        @classmethod
        def parse(cls, data: Any, where: str = "") -> Self:
            # A study gives all its optimizers one sigma, which some have no use for.
            if isinstance(data, Mapping) and "sigma" not in cls.model_fields:
                data = {key: value for key, value in data.items() if key != "sigma"}
            return super().parse(data, where)

    def __init__(
        self, x0: ArrayLike, *, seed: int = 0, bounds: Bounds | None = None, **settings: Any
    ) -> None:
        budget = None if "budget" in self.Settings.model_fields else settings.pop("budget", None)
        # A caller that gives a Budget keeps it up to date. A number counts the evaluations told.
        self.budget = budget if isinstance(budget, Budget) else Budget(_checked_budget(budget))
        self._own_budget = None if self.budget is budget else self.budget
        self.settings = self.Settings.parse(settings)
        self.x0 = _checked_start(x0)
        self.dims = len(self.x0)
        self.bounds = None if bounds is None else _checked_bounds(bounds, self.x0)
        if self.settings.spread is None and np.isinf(self.bounds or math.inf).any():
            raise UserError("spread: null means uniform within the bounds, which must be finite")
        population = getattr(self.settings, "population", None) or 1
        if population * self.dims > MAX_VALUES:
            raise UserError(
                f"a population of {population:,} × {self.dims:,} dimensions is over the limit of "
                f"{MAX_VALUES:,} values"
            )
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise UserError(f"seed should be a whole number of at least 0, not {seed!r}")
        self.rng = np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest generator
        self.best, self.best_fitness = self.x0.copy(), -math.inf
        self.generation = 0  # batches told so far
        self.done = False  # set by an algorithm that has an end of its own
        self._asked: np.ndarray | None = None
        self.start()

    def start(self) -> None:  # noqa: B027 (optional)
        """Sets up the algorithm's state."""

    @abstractmethod
    def propose(self) -> np.ndarray:
        """The next candidates, [n, dims]. `ask` clips them to the bounds."""

    @abstractmethod
    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        """Learns from a scored batch, whose arrays it may keep. A failed score is -inf."""

    def estimate(self) -> np.ndarray | None:
        """Its own guess at the optimum, such as a distribution's mean, which no luck has picked."""
        return None

    def ask(self) -> np.ndarray:
        """The candidates to score, [n, dims]; the same ones until `tell` is called."""
        if self._asked is None:
            batch = np.asarray(self.propose(), dtype=np.float64)
            if batch.ndim != 2 or batch.shape[1] != self.dims or not len(batch):
                raise UserError(
                    f"{type(self).__name__}.propose should return an array of shape "
                    f"[candidates, {self.dims}], not {list(batch.shape)}"
                )
            self._asked = self.clip(batch)
        return self._asked.copy()

    def tell(self, fitness: ArrayLike) -> None:
        """Takes a score for each candidate asked. NaN and ±inf mean failure, and rank last."""
        candidates = self._asked
        if candidates is None:
            raise UserError("tell() has no candidates to score: call ask() before each tell()")
        scores = _numbers(fitness, "fitness")
        if scores.shape != (len(candidates),):
            raise UserError(
                f"fitness should hold one number for each of the {len(candidates)} candidates, "
                f"not have shape {list(scores.shape)}"
            )
        # argmax finds any NaN or +inf too, so most batches need no other pass.
        top = scores.item(scores.argmax() if len(scores) > 1 else 0)
        if not top < math.inf:
            scores[~np.isfinite(scores)] = -math.inf
            top = scores.max().item()
        if top > self.best_fitness:
            self.best, self.best_fitness = candidates[scores.argmax()].copy(), top
        self._asked = None
        if self._own_budget:
            self._own_budget.spent += len(scores)
        self.update(candidates, scores)
        self.generation += 1

    def clip(self, points: np.ndarray) -> np.ndarray:
        """The nearest points within the bounds."""
        if self.bounds is None:
            return points
        return np.minimum(np.maximum(points, self.bounds[0]), self.bounds[1])

    def initial(self, count: int, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`count` fresh candidates, or those columns of them, as the setting `spread` says."""
        centre = self.x0[columns]
        if self.settings.spread is not None:
            return centre + self.settings.spread * self.rng.standard_normal((count, len(centre)))
        assert self.bounds is not None
        low, high = (side[columns] for side in self.bounds)
        return low + (high - low) * self.rng.random((count, len(centre)))

    def noise(self, count: int, scale: float | np.ndarray) -> np.ndarray:
        """[count, dims] Gaussian steps with standard deviation `scale`."""
        steps = self.rng.standard_normal((count, self.dims))
        steps *= scale
        return steps

    def in_blocks(self, draw: Callable[[int], Iterable[T]]) -> Iterator[T]:
        """The items of `draw(count)`, without end: a NumPy call for each would cost too much."""
        while True:
            yield from draw(max(1, BLOCK_VALUES // self.dims))


def ranking(fitness: np.ndarray) -> np.ndarray:
    """Indices from best to worst; of equals, the earlier comes first."""
    return (-fitness).argsort(kind="stable")


def _numbers(value: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.array(value, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} should hold real numbers: {error}") from None


def _checked_budget(budget: Any) -> float:
    if budget is not None and not (isinstance(budget, int | float | np.number) and budget > 0):
        raise UserError(f"budget should be a positive number of evaluations, not {budget!r}")
    return math.inf if budget is None else float(budget)


def _checked_start(x0: ArrayLike) -> np.ndarray:
    start = _numbers(x0, "x0")
    if np.ndim(x0) != 1 or not len(start):
        raise UserError(
            f"x0 should be a vector of at least one number, not have shape {list(np.shape(x0))}"
        )
    if not (np.abs(start) <= MAX_SIZE).all():
        raise UserError(f"x0 should hold finite numbers no larger than {MAX_SIZE:g}")
    return start


def _checked_bounds(bounds: Bounds, x0: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        low, high = (np.full(x0.shape, side, dtype=np.float64) for side in bounds)
    except (TypeError, ValueError):
        raise UserError(
            f"bounds should be (low, high), each a number or a vector of {len(x0)} numbers"
        ) from None
    if not (low <= high).all():
        raise UserError("bounds should be numbers with low ≤ high; use ±inf for an open side")
    if len(outside := np.flatnonzero((x0 < low) | (x0 > high))):
        i = outside[0]
        raise UserError(f"x0[{i}] = {x0[i]:g} lies outside its bounds [{low[i]:g}, {high[i]:g}]")
    return low, high
