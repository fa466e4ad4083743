"""Chooses a champion by successive halving on fresh trials, since the best score seen is luck."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from metavqc.training.problem import COST, FITNESS

BEST, RECENT = 48, 16  # on a shortlist
_FROM_A_GENERATION = 8
_MOST_TRIALS = 5000  # in a round


class Shortlist:
    """The best candidates so far, and some recent ones, in case the best were only early luck.

    Of equals it keeps the later, which had more training.
    """

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, float, np.ndarray]] = []
        self._recent: deque[np.ndarray] = deque(maxlen=RECENT)
        self._lately: tuple[float, np.ndarray | None] = -math.inf, None

    def offer(
        self, W: np.ndarray, fitness: list[float], costs: list[float], trials: int, first: int
    ) -> None:
        """A generation's candidates, scored on so many trials each. `first` counts those before."""
        heap, top = self._heap, max(fitness)
        if top >= self._lately[0]:
            self._lately = top, W[fitness.index(top)].copy()
        if len(heap) == BEST and top < heap[0][0]:
            return
        for score, i in sorted(zip(fitness, range(len(W)), strict=False))[-_FROM_A_GENERATION:]:
            add = heapq.heappush if len(heap) < BEST else heapq.heappushpop
            add(heap, (score, first + i, costs[i] / trials, W[i].copy()))

    def mark(self, estimate: np.ndarray | None) -> np.ndarray:
        """Lists the trainer's estimate, or the best since the last mark. Returns the leader."""
        if (recent := self._lately[1] if estimate is None else estimate) is not None:
            self._recent.appendleft(recent)
        self._lately = -math.inf, None
        return max(self._heap)[-1] if estimate is None else estimate

    def ranked(self) -> np.ndarray:
        """The distinct candidates: the best and the latest first, in turn."""
        best = [vector for *_, vector in sorted(self._heap, reverse=True)]
        both = [v for pair in zip_longest(self._recent, best) for v in pair if v is not None]
        return np.array(list({vector.tobytes(): vector for vector in both}.values()))

    def mean_cost(self) -> float:
        """Of one trial."""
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
