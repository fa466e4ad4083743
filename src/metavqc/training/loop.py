"""The one training loop. It owns the budget, checkpoints, progress, the curve and the champion."""

import math
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metavqc.engine.streams import SHARED, Draw
from metavqc.errors import UserError
from metavqc.optimizers import Budget
from metavqc.store.journal import Journal, Key
from metavqc.training.duration import announce
from metavqc.training.genomes import Candidate, Genome
from metavqc.training.problem import COST, FITNESS, Problem
from metavqc.training.selection import Shortlist, successive_halving

Progress = Callable[[float], None]  # is told the share of the budget that is spent
Trainer = Callable[["Loop", Genome], None]  # calls `score` or `update` until the loop is over
Progressed = tuple[np.ndarray, float, int, int]  # a new state, its fitness, the cost and the trials
Update = Callable[[np.ndarray], Progressed]

_PROGRESS_EVERY = 0.05  # seconds
_TIMED_AFTER = 30  # seconds
_SNAPSHOT_GROWTH = 1.025  # of the cost from one snapshot to the next
_CONFIRMATIONS = (10, 100)  # fresh trials in which a candidate must hold a threshold
_CONFIRMATION_SHARE = 0.2  # of the cost so far, past which none begins


def part_of(progress: Progress | None, part: int, parts: int) -> Progress | None:
    """The progress of one among several equal parts."""
    return progress and (lambda share: progress((part + share) / parts))


class Point(NamedTuple):
    """A run's accounts at one moment."""

    evaluations: int
    trials: int
    cost: int
    best: float  # the best fitness seen
    seconds: float


class Loop:
    """Keeps a trainer's accounts. No work past the budget is counted or learnt from.

    The budget is `cost`, in the problem's unit, or else `seconds`. A share `reevaluation` of it is
    kept for choosing the champion. Training ends once a candidate holds the fitness `stop_at`.
    """

    def __init__(
        self,
        problem: Problem,
        cost: int,
        *,
        seconds: float | None = None,
        reevaluation: float = 0.0,
        stop_at: float | None = None,
        seed: int = 0,
        journal: Journal | None = None,
        progress: Progress | None = None,
        part: int = 0,  # tells apart the loops that share a journal
    ) -> None:
        self.problem, self.seed, self.generation = problem, seed, 0
        self.evaluations = self.trials = self.cost = 0
        self.best, self.reached = -math.inf, False
        self.improvements: list[Point] = []
        self.snapshots: list[tuple[Point, Candidate]] = []
        self.champion: Candidate
        self.estimate: np.ndarray | None = None  # a trainer may keep its own guess at the best here
        self._trials_each = problem.trials
        self._total, self._seconds, self._searched = cost, seconds, 1 - reevaluation
        self._stop_at, self._confirming = stop_at, 0
        self._journal, self._progress = journal or Journal(None, None), progress
        self._began, self._shown = self._journal.seconds, 0.0
        self._shortlist = Shortlist() if reevaluation else None
        self._salt, self._planned, self._next_snapshot = part, 0, 0.0
        self._untimed = not seconds  # until its pace has shown how long it will take
        self._last_update: Key | None = None

    @property
    def seconds(self) -> float:
        return self._journal.seconds - self._began

    @property
    def left(self) -> int:
        """The cost that may yet be spent."""
        return self._limit - self.cost

    @property
    def over(self) -> bool:
        return self.reached or self._cut or self.left <= 0 or self.seconds >= self._deadline

    def train(self, trainer: Trainer, genome: Genome, cost: int | None = None) -> Candidate:
        """The champion, once `trainer` has spent the budget, or `cost` of it as one stage."""
        before, self._cut = (self.cost, self.seconds), False
        self._planned += cost or self._total
        if self._seconds:
            self._limit = 2**62
            self._deadline = self._seconds * self._searched * self._planned / self._total
            self.budget = Budget(self._deadline - before[1], "seconds")
        else:
            self._limit = self.cost + int((cost or self._total) * self._searched)
            self._deadline, self.budget = math.inf, Budget(self.left, self.problem.unit)
        self._before = before[bool(self._seconds)]
        trainer(self, genome)
        if not self.evaluations:
            raise UserError(
                f"{self.problem.unit}: {self._total:,} leave {self._limit:,} for the search, too "
                f"few to score one candidate, which takes up to "
                f"{self.problem.trials * self.problem.most_cost:,}"
            )
        if self._shortlist and not self.reached:
            self._choose(self._shortlist, genome)
        self.snapshots.append((self._point(), self.champion))
        # A later stage's vectors mean something else after another champion.
        self._salt = zlib.crc32(self.champion.vector.tobytes(), self._salt)
        return self.champion

    def score(self, genome: Genome, vectors: np.ndarray) -> list[float]:
        """The fitness of a generation, or of as many of its candidates as the budget allows."""
        problem, key = self.problem, self._key(vectors, 0)
        longest = problem.trials * problem.most_cost
        fitness: list[float] = []
        costs: list[float] = []
        while len(fitness) < len(vectors) and not self.over:
            # No more than is sure to fit, so that at most one candidate is wasted.
            first, left = len(fitness), self.left
            part = vectors[first : first + min(max(1, left // longest), problem.batch)]
            draw = (self.seed, self.generation, SHARED if problem.shared else first, problem.trials)
            results = self._journal.results(
                key, first, len(part), self.evaluate, genome, part, draw
            )
            scores, spent = results.T.tolist()
            self._cut = sum(spent) > left
            if not self._cut:
                self._account(genome, part, scores, spent)
                fitness += scores
                costs += spent
        self._end_generation(genome, vectors, fitness, costs)
        return fitness

    def update(self, genome: Genome, step: Update, state: np.ndarray, tag: int = 0) -> np.ndarray:
        """One step of a trainer that measures its own fitness, as gradient ascent does.

        `state` is all that the trainer carries from step to step, led by its vector. Only `step`
        may read the rest. `tag` stands for whatever else it depends on, such as the budget.
        """

        def compute() -> np.ndarray:
            following, *accounts = step(state)
            return np.concatenate([accounts, following])[None]

        dims = len(genome.x0)
        key = self._key(state[:dims], tag)
        if self._last_update:  # resuming needs only the latest state whole
            self._journal.shorten(self._last_update, 3 + dims)
        self._last_update, row = key, self._journal.results(key, 0, 1, compute)[0]
        vectors, fitness, costs = row[None, 3 : 3 + dims], [float(row[0])], [float(row[1])]
        self._cut = costs[0] > self.left
        if not self._cut:
            self.estimate, self._trials_each = vectors[0].copy(), int(row[2])
            self._account(genome, vectors, fitness, costs)
            self._end_generation(genome, vectors, fitness, costs)
        return row[3:]

    def evaluate(self, genome: Genome, vectors: np.ndarray, draw: Draw) -> np.ndarray:
        """Penalised results, outside the accounts: for a `step` that counts its own cost."""
        results = self.problem.score(*genome.decode(vectors), draw)
        if (penalty := genome.penalty(vectors)) is not None:
            results[:, FITNESS] -= penalty
        return results

    def _key(self, vectors: np.ndarray, tag: int) -> Key:
        return self.generation, zlib.crc32(np.ascontiguousarray(vectors).data, self._salt + tag)

    def _account(
        self, genome: Genome, vectors: np.ndarray, fitness: list[float], costs: list[float]
    ) -> None:
        counted = 0
        if max(fitness) > self.best:
            for i, score in enumerate(fitness):
                if score > self.best:
                    self._count(costs[counted : i + 1])
                    self.best, self.champion = score, Candidate(genome, vectors[i].copy())
                    self.improvements.append(self._point())
                    counted = i + 1
        self._count(costs[counted:])
        spent = self.seconds if self._seconds else self.cost
        self.budget.spent = spent - self._before
        if self._untimed and self.seconds > _TIMED_AFTER:
            self._untimed = False
            announce(self.seconds * (self._total - self.cost) / self.cost)
        if self._progress and self._journal.seconds - self._shown >= _PROGRESS_EVERY:
            self._shown = self._journal.seconds
            self._progress(spent / (self._seconds or self._total))

    def _count(self, costs: list[float]) -> None:
        self.evaluations += len(costs)
        self.trials += len(costs) * self._trials_each
        self.cost += int(sum(costs))

    def _end_generation(
        self, genome: Genome, vectors: np.ndarray, fitness: list[float], costs: list[float]
    ) -> None:
        self.generation += len(fitness) == len(vectors)
        if not fitness:
            return
        if self._shortlist:
            self._shortlist.offer(
                vectors, fitness, costs, self._trials_each, self.evaluations - len(fitness)
            )
        if self._stop_at is not None and max(fitness) >= self._stop_at:
            self._confirm(Candidate(genome, vectors[np.argmax(fitness)].copy()), self._stop_at)
        if self.cost >= self._next_snapshot:
            self._next_snapshot = self.cost * _SNAPSHOT_GROWTH
            leader = self.champion
            if self._shortlist:
                leader = Candidate(genome, self._shortlist.mark(self.estimate))
            self.snapshots.append((self._point(), leader))

    def _confirm(self, candidate: Candidate, threshold: float) -> None:
        """Stops with this candidate if its fitness was no luck."""
        if self._confirming > _CONFIRMATION_SHARE * self.cost:
            return
        for trials in _CONFIRMATIONS if self.problem.noisy else ():
            before = self.cost
            results = self._retry(candidate.genome, candidate.vector[None], trials)
            self._confirming += self.cost - before
            if results is None or results[0, FITNESS] < threshold:
                return
        self.champion, self.reached = candidate, True

    def _choose(self, shortlist: Shortlist, genome: Genome) -> None:
        # A search that ended by itself leaves the rest of the budget unspent.
        spent = not self._seconds and (self._cut or self.left <= 0)
        self._limit = self._total if spent else int(self.cost / self._searched)
        shortlist.mark(self.estimate)
        vector = successive_halving(
            shortlist.ranked(),
            lambda vectors, trials: self._retry(genome, vectors, trials),
            lambda: self.left,
            shortlist.mean_cost(),
        )
        self.champion = Candidate(genome, vector)

    def _retry(self, genome: Genome, vectors: np.ndarray, trials: int) -> np.ndarray | None:
        """Results of fresh trials that the vectors share, or None if they crossed the budget."""
        self.generation += 1
        key, draw = self._key(vectors, trials), (self.seed, self.generation, SHARED, trials)
        results = self._journal.results(key, 0, len(vectors), self.evaluate, genome, vectors, draw)
        if (cost := int(results[:, COST].sum())) > self.left:
            return None
        self.trials += len(vectors) * trials
        self.cost += cost
        return results

    def _point(self) -> Point:
        return Point(self.evaluations, self.trials, self.cost, self.best, self.seconds)
