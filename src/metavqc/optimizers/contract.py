"""Checks that an optimizer keeps the promises on which training and checkpoints rely."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.optimizers import Optimizer, optimizer_class

DIMS, EVALUATIONS, MIN_BATCHES = 4, 600, 12
LOW, HIGH, TARGET = -2.0, 2.0, 0.5
Fitness = Callable[[np.ndarray], np.ndarray]


def check_optimizer(optimizer: type[Optimizer] | str, **settings: Any) -> None:
    """Runs an optimizer on small problems, and raises `UserError` at the first broken promise.

    It must propose finite candidates within the bounds whatever the scores, repeat exactly from
    its seed, and move towards higher fitness, not lower.
    """
    kind = optimizer_class(optimizer) if isinstance(optimizer, str) else optimizer
    if not (isinstance(kind, type) and issubclass(kind, Optimizer)):
        raise UserError(f"{optimizer!r} is not a subclass of metavqc.Optimizer")

    def run(case: str, fitness: Fitness) -> np.ndarray:
        try:
            return _candidates(kind, settings, fitness)
        except Exception as error:  # the user's code may raise anything
            cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            raise UserError(f"{kind.__name__} fails on {case}: {cause}") from error

    climbing = run("a smooth fitness", lambda batch: -_distance(batch))
    if not np.array_equal(climbing, run("a second run", lambda batch: -_distance(batch))):
        raise UserError(
            f"{kind.__name__} does not repeat from its seed; draw every random number from "
            "self.rng, and keep no state outside the instance"
        )
    fleeing = run("a positive fitness", _distance)
    if _final_distance(climbing) > 2 * _final_distance(fleeing):
        raise UserError(f"{kind.__name__} moves towards lower fitness; it should maximise")
    run("scores that are all zero", lambda batch: np.zeros(len(batch)))
    run("scores that all fail (-inf in update)", lambda batch: np.full(len(batch), np.nan))
    run("scores of which some fail (-inf in update)", _patchy)


def _candidates(kind: type[Optimizer], settings: dict[str, Any], fitness: Fitness) -> np.ndarray:
    """Everything that one short run asks for."""
    if "budget" not in kind.Settings.model_fields:
        settings = {"budget": EVALUATIONS, **settings}
    search = kind(np.zeros(DIMS), seed=0, bounds=(LOW, HIGH), **settings)
    batches: list[np.ndarray] = []
    count = 0
    while not search.done and (count < EVALUATIONS or len(batches) < MIN_BATCHES):
        batch = search.ask()
        if not ((batch >= LOW) & (batch <= HIGH)).all():
            raise UserError(f"batch {len(batches) + 1} holds NaN or leaves the bounds")
        batches.append(batch)
        count += len(batch)
        search.tell(fitness(batch))
    return np.concatenate(batches)


def _distance(batch: np.ndarray) -> np.ndarray:
    return np.square(batch - TARGET).sum(axis=1)


def _final_distance(candidates: np.ndarray) -> float:
    return float(_distance(candidates[len(candidates) * 3 // 4 :]).mean())


def _patchy(batch: np.ndarray) -> np.ndarray:
    patch = (np.abs(batch).sum(axis=1) * 1000).astype(int) % 8
    return np.select(
        [patch == 0, patch == 1, patch == 2], [np.nan, np.inf, -np.inf], -_distance(batch)
    )
