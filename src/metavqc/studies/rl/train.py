"""One training run: an optimizer against an environment, within a budget."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.engine.streams import HELD_OUT, SHARED
from metavqc.errors import UserError
from metavqc.optimizers import optimizer
from metavqc.store.files import Arrays, checksum
from metavqc.store.journal import Journal
from metavqc.store.runs import Run
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.rollouts import RETURN, STEPS, Rollouts
from metavqc.training.selection import Shortlist, race

# An unstable swarm grows without end, and a huge angle has no digits left for Cirq to agree on.
MAX_WEIGHT = 1e6
Progress = Callable[[float], None]


def train(
    config: Config,
    prepared: Arrays,
    *,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Run:
    """Trains, then scores the champion on held-out episodes. `progress` gets the budget spent."""
    agent = Agent(config.task.policy, prepared, config.backend, config.shots)
    rollouts = Rollouts(config.task, agent, prepared)
    if config.backend == "fast":
        rollouts(agent.start[None], (0, 0, 0, 1))  # so that the clock leaves out compilation
    dumped = config.model_dump(mode="json")
    identity = [dumped, [checksum(array.tobytes()) for array in prepared.values()]]
    search = _Search(config, rollouts, Journal(checkpoint, identity), progress)
    champion = search.run()
    record = {
        "study": "rl",
        "config": dumped,
        "weights": len(champion),
        "evaluations": search.evaluations,
        "episodes": search.episodes,
        "steps": search.steps,
        "train_best": search.best,
        **held_out(config, prepared, champion),
        "random_actions": agent.info["random_actions"],
        "best_possible": agent.info["best_possible"],
    }
    *columns, seconds = zip(*search.curve, strict=True)
    curve = dict(zip(("evaluations", "episodes", "steps", "best"), map(list, columns), strict=True))
    arrays = {"champion": {"weights": champion, **prepared}}
    return Run(record, curve, arrays, {"seconds": seconds[-1], "curve": seconds})


def held_out(config: Config, prepared: Arrays, weights: np.ndarray) -> dict[str, Any]:
    """The return on episodes that training never draws, or the exact expectation on a table."""
    rollouts = Rollouts(
        config.task, Agent(config.task.policy, prepared, shots=config.shots), prepared
    )
    if rollouts.table and not config.shots:
        mean, margin, count = rollouts.table.expected_return(rollouts.chances(weights)), 0.0, None
    else:
        count = config.held_out_episodes
        copies = np.tile(weights, (min(count, 1000), 1))
        parts = [
            rollouts(copies[: count - first], (config.seed, HELD_OUT, first, 1))[:, RETURN]
            for first in range(0, count, len(copies))
        ]
        returns = np.concatenate(parts)
        mean, margin = float(returns.mean()), float(1.96 * returns.std(ddof=1) / math.sqrt(count))
    interval = [mean - margin, mean + margin]
    return {"held_out": mean, "held_out_interval": interval, "held_out_episodes": count}


class _Search:
    """The ask/tell loop and its accounts. No step past the budget is counted or learnt from."""

    def __init__(
        self, config: Config, rollouts: Rollouts, journal: Journal, progress: Progress | None
    ) -> None:
        self.config, self.rollouts, self.journal, self.progress = (
            config,
            rollouts,
            journal,
            progress,
        )
        self.evaluations = self.episodes = self.steps = self.generation = 0
        self.best, self.champion = -math.inf, rollouts.agent.start
        self.curve: list[tuple[int, int, int, float, float]] = []
        self.shortlist = Shortlist() if config.reevaluation else None
        share = 1 - config.reevaluation
        self.step_limit = 2**62 if config.seconds else int(config.steps * share)
        self.time_limit = config.seconds * share if config.seconds else math.inf
        self.longest = config.episodes * rollouts.max_steps  # steps that a candidate may take
        self._shown = 0.0

    def run(self) -> np.ndarray:
        config = self.config
        bounds = (-MAX_WEIGHT, MAX_WEIGHT)
        opt = optimizer(
            config.optimizer, self.champion, seed=config.seed, bounds=bounds, **config.settings
        )
        while not opt.done:
            candidates = opt.ask()
            fitness = self._score(candidates)
            if len(fitness) < len(candidates):
                break
            opt.tell(fitness)
            self.generation += 1
        if not self.evaluations:
            raise UserError(
                f"steps: {config.steps:,} leave {self.step_limit:,} for the search, too few to "
                f"score one candidate, which takes up to {self.longest:,}"
            )
        if self.shortlist:
            share = 1 - config.reevaluation
            self.step_limit = int(self.steps / share) if config.seconds else config.steps
            ranked, length = self.shortlist.ranked(), self.shortlist.mean_steps() / config.episodes
            self.champion = race(ranked, self._replay, lambda: self.step_limit - self.steps, length)
        self._note()
        return self.champion

    def _score(self, candidates: np.ndarray) -> list[float]:
        """The fitness of as many of the candidates as the budget allows."""
        config = self.config
        scores: list[float] = []
        lengths: list[float] = []
        while len(scores) < len(candidates) and self.journal.seconds < self.time_limit:
            # Play no more than is sure to fit, so that a slow backend wastes one candidate at most.
            first, left = len(scores), self.step_limit - self.steps
            W = candidates[first : first + min(max(1, left // self.longest), self._most())]
            draw = (
                config.seed,
                self.generation,
                SHARED if config.shared_episodes else first,
                config.episodes,
            )
            fitness, steps = self.journal.score(self.rollouts, W, draw).T.tolist()
            if sum(steps) > left:
                break
            self._account(W, fitness, steps)
            scores += fitness
            lengths += steps
        if self.shortlist and scores:
            self.shortlist.offer(candidates, scores, lengths, self.evaluations - len(scores))
        return scores

    def _most(self) -> int:
        """Candidates in one call: few where they are slow, for progress and checkpoints."""
        if self.config.backend != "fast":
            return 1
        return (
            2**30
            if self.rollouts.whole
            else max(1, self.rollouts.episodes.most // self.config.episodes)
        )

    def _account(self, W: np.ndarray, fitness: list[float], steps: list[float]) -> None:
        if max(fitness) > self.best:
            for weights, score, length in zip(W, fitness, steps, strict=True):
                self._count(1, length)
                if score > self.best:
                    self.best, self.champion = score, weights.copy()
                    self._note()
        else:
            self._count(len(W), sum(steps))
        if self.progress and self.journal.seconds - self._shown > 0.05:
            self._shown = self.journal.seconds
            self.progress(self._shown if self.config.seconds else self.steps)

    def _count(self, candidates: int, steps: float) -> None:
        self.evaluations += candidates
        self.episodes += candidates * self.config.episodes
        self.steps += int(steps)

    def _replay(self, W: np.ndarray, episodes: int) -> np.ndarray | None:
        self.generation += 1
        draw = (self.config.seed, self.generation, SHARED, episodes)
        results = self.journal.score(self.rollouts, W, draw)
        steps = int(results[:, STEPS].sum())
        if self.steps + steps > self.step_limit:
            return None
        self.episodes += len(W) * episodes
        self.steps += steps
        return results

    def _note(self) -> None:
        self.curve.append(
            (self.evaluations, self.episodes, self.steps, self.best, self.journal.seconds)
        )
