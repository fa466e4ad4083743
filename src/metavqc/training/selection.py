"""Chooses a champion by successive halving on fresh trials, since the best score seen is luck."""

import heapq
import math
from collections.abc import Callable

import numpy as np

from metavqc.training.problem import COST, FITNESS

SHORTLIST = 64
_FROM_A_GENERATION = 8
_MOST_TRIALS = 5000  # in a round


class Shortlist:
    """The best candidates so far. Of equals it keeps the later, which had more training."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, float, np.ndarray]] = []

    def offer(self, W: np.ndarray, fitness: list[float], costs: list[float], first: int) -> None:
        """A generation's scored candidates. `first` counts those before it."""
        heap = self._heap
        if len(heap) == SHORTLIST and max(fitness) < heap[0][0]:
            return
        for score, i in sorted(zip(fitness, range(len(W)), strict=False))[-_FROM_A_GENERATION:]:
            add = heapq.heappush if len(heap) < SHORTLIST else heapq.heappushpop
            add(heap, (score, first + i, costs[i], W[i].copy()))

    def top(self) -> np.ndarray:
        return max(self._heap)[-1]

    def ranked(self) -> np.ndarray:
        """The distinct candidates, best first."""
        entries = sorted(self._heap, reverse=True)
        return np.array(list({weights.tobytes(): weights for *_, weights in entries}.values()))

    def mean_cost(self) -> float:
        return sum(cost for _, _, cost, _ in self._heap) / len(self._heap)


def successive_halving(
    W: np.ndarray,
    play: Callable[[np.ndarray, int], np.ndarray | None],
    cost_left: Callable[[], int],
    length: float,
) -> np.ndarray:
    """The winner among candidates whose trials cost about `length` each.

    `play(W, trials)` gives results on shared trials, or None if they crossed the budget.
    """
    totals = np.zeros(len(W))
    while len(W) > 1:
        rounds = math.ceil(math.log2(len(W))) + 0.5  # with room for dearer trials
        trials = min(int(cost_left() / (rounds * len(W) * length)), _MOST_TRIALS)
        if trials and (results := play(W, trials)) is not None:
            totals = totals + trials * results[:, FITNESS]
            length = results[:, COST].mean() / trials
        elif trials:
            length *= 4
        kept = np.argsort(-totals, kind="stable")[: -(-len(W) // 2)]
        W, totals = W[kept], totals[kept]
    return W[0]
