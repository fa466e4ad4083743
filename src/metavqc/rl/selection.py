"""Chooses a champion by racing a shortlist on fresh episodes, since the best score seen is luck."""

import heapq
import math
from collections.abc import Callable

import numpy as np

SHORTLIST = 64
_FROM_A_BATCH = 8
_MOST_EPISODES = 5000  # in a round


class Shortlist:
    """The best candidates so far. Of equals it keeps the later, which had more training."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, np.ndarray]] = []

    def offer(self, W: np.ndarray, fitness: list[float], first: int) -> None:
        """`first` counts the candidates before this batch."""
        heap = self._heap
        if len(heap) == SHORTLIST and max(fitness) < heap[0][0]:
            return
        for score, i in sorted(zip(fitness, range(len(W)), strict=False))[-_FROM_A_BATCH:]:
            add = heapq.heappush if len(heap) < SHORTLIST else heapq.heappushpop
            add(heap, (score, first + i, W[i].copy()))

    def ranked(self) -> np.ndarray:
        """The distinct candidates, best first."""
        entries = sorted(self._heap, reverse=True)
        return np.array(list({weights.tobytes(): weights for _, _, weights in entries}.values()))


def race(
    W: np.ndarray,
    play: Callable[[np.ndarray, int], np.ndarray],
    steps_left: Callable[[], int],
    max_steps: int,
) -> np.ndarray:
    """The winner of successive halving. `play(W, episodes)` gives mean returns on shared episodes.

    A round is sized for episodes of full length, so the race never overruns the budget.
    """
    totals = np.zeros(len(W))
    while len(W) > 1:
        rounds = math.ceil(math.log2(len(W)))
        episodes = min(steps_left() // (rounds * len(W) * max_steps), _MOST_EPISODES)
        if episodes:
            totals = totals + episodes * play(W, episodes)
        kept = np.argsort(-totals, kind="stable")[: -(-len(W) // 2)]
        W, totals = W[kept], totals[kept]
    return W[0]
