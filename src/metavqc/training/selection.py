"""Chooses a champion by racing a shortlist on fresh episodes, since the best score seen is luck."""

import heapq
import math
from collections.abc import Callable

import numpy as np

RETURN, STEPS = 0, 1

SHORTLIST = 64
_FROM_A_GENERATION = 8
_MOST_EPISODES = 5000  # in a round


class Shortlist:
    """The best candidates so far. Of equals it keeps the later, which had more training."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, float, np.ndarray]] = []

    def offer(self, W: np.ndarray, fitness: list[float], steps: list[float], first: int) -> None:
        """A generation's scored candidates. `first` counts those before it."""
        heap = self._heap
        if len(heap) == SHORTLIST and max(fitness) < heap[0][0]:
            return
        for score, i in sorted(zip(fitness, range(len(W)), strict=False))[-_FROM_A_GENERATION:]:
            add = heapq.heappush if len(heap) < SHORTLIST else heapq.heappushpop
            add(heap, (score, first + i, steps[i], W[i].copy()))

    def ranked(self) -> np.ndarray:
        """The distinct candidates, best first."""
        entries = sorted(self._heap, reverse=True)
        return np.array(list({weights.tobytes(): weights for *_, weights in entries}.values()))

    def mean_steps(self) -> float:
        return sum(steps for _, _, steps, _ in self._heap) / len(self._heap)


def race(
    W: np.ndarray,
    play: Callable[[np.ndarray, int], np.ndarray | None],
    steps_left: Callable[[], int],
    length: float,
) -> np.ndarray:
    """The winner of successive halving, among candidates whose episodes last about `length`.

    `play(W, episodes)` gives results on shared episodes, or None if they crossed the budget.
    """
    totals = np.zeros(len(W))
    while len(W) > 1:
        rounds = math.ceil(math.log2(len(W))) + 0.5  # with room for longer episodes
        episodes = min(int(steps_left() / (rounds * len(W) * length)), _MOST_EPISODES)
        if episodes and (results := play(W, episodes)) is not None:
            totals = totals + episodes * results[:, RETURN]
            length = results[:, STEPS].mean() / episodes
        elif episodes:
            length *= 4
        kept = np.argsort(-totals, kind="stable")[: -(-len(W) // 2)]
        W, totals = W[kept], totals[kept]
    return W[0]
