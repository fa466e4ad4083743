"""The gradient baselines, on the same policies and the same budget of steps as any optimizer.

REINFORCE (Williams 1992) with a baseline takes one step for each batch of episodes. PPO (Schulman
et al. 2017) takes several, on a clipped objective with generalised advantages.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from metavqc.engine.streams import episode_keys, subkeys
from metavqc.environments.episodes import Episodes
from metavqc.models.model import Model
from metavqc.studies.rl.config import PPOSettings
from metavqc.studies.rl.critic import FourierCritic, TableCritic
from metavqc.studies.rl.distributions import Categorical, Gaussian
from metavqc.training.genomes import Candidate, Genome
from metavqc.training.loop import Loop, Progressed
from metavqc.training.trainers import adam_step

# These make PPO into REINFORCE.
_ONE_STEP = {"epochs": 1, "minibatches": 1, "minibatch_steps": None, "gae_lambda": 1}
_FEWEST_STEPS, _MOST_STEPS = 1000, 200_000  # in a batch that follows from the budget


class Batch(NamedTuple):
    """Whole episodes, step by step. The steps at time t run from `ends[t]` to `ends[t + 1]`."""

    rows: np.ndarray  # the distinct observations
    before: np.ndarray  # each step's, as an index into them
    after: np.ndarray
    choices: np.ndarray
    likelihoods: np.ndarray  # their logarithms
    rewards: np.ndarray
    terminated: np.ndarray
    slots: np.ndarray  # which episode a step is of
    ends: np.ndarray


class PolicyGradient:
    """A trainer. Its candidate is the policy that played a batch, and its fitness their return."""

    def __init__(self, episodes: Episodes, name: str, given: Mapping[str, Any]) -> None:
        self.settings = settings = PPOSettings.parse(
            {**given, **(_ONE_STEP if name != "ppo" else {})}
        )
        self.episodes, spaces = episodes, episodes.spaces
        box = spaces.action_box
        self.actions = Gaussian(spaces, settings.deviation) if box else Categorical(spaces)

    def __call__(self, loop: Loop, genome: Genome) -> None:
        settings, spaces, dims = self.settings, self.episodes.spaces, len(genome.x0)
        critic = TableCritic(spaces) if spaces.states else FourierCritic(spaces, loop.seed)
        rng, trained = np.random.default_rng([loop.seed, 0]), dims + len(self.actions.start)
        start = genome.x0 + settings.spread * rng.standard_normal(dims)
        share = loop.budget.total / settings.batches if loop.budget.unit == "steps" else 0
        size = settings.batch_steps or min(max(share, _FEWEST_STEPS), _MOST_STEPS)

        def step(flat: np.ndarray) -> Progressed:
            _, (length,), state, values = np.split(flat.copy(), np.cumsum([dims, 1, 3 * trained]))
            state, rng = (
                state.reshape(3, -1),
                np.random.default_rng([loop.seed, 1, loop.generation]),
            )
            played = state[0, :dims].copy()
            count = min(max(1, int(min(size, loop.left) / length)), self.episodes.most)
            keys = episode_keys((loop.seed, loop.generation, 0, count), 1)[0]
            batch = self.play(*Candidate(genome, played).decode(), state[0, dims:], keys, rng)
            advantages, values = self.advantages(batch, critic, values)
            rate = settings.learning_rate * (1 - loop.budget.share)
            updates = settings.epochs * settings.minibatches
            for i, steps in enumerate(self._minibatches(len(advantages), rng)):
                gradient = self.gradient(genome, state[0], batch, steps, advantages, rng)
                adam_step(state, gradient, loop.generation * updates + i + 1, rate)
            flat = np.concatenate([played, [len(advantages) / count], state, values], axis=None)
            return flat, batch.rewards.sum() / count, len(advantages), count

        moments = np.zeros(2 * trained)
        state = np.hstack(
            [start, spaces.max_steps, start, self.actions.start, moments, critic.start]
        )
        with threadpool_limits(1):  # threaded sums round differently with each number of threads
            while not loop.over:
                state = loop.update(genome, step, state, tag=int(loop.budget.total))

    def play(
        self,
        model: Model,
        w: np.ndarray,
        own: np.ndarray,
        keys: np.ndarray,
        rng: np.random.Generator,
    ) -> Batch:
        rows, live = self.episodes.reset(keys), np.arange(len(keys))
        steps: list[tuple[np.ndarray, ...]] = []
        while len(live):
            shots = subkeys(keys[:1], len(steps)) if model.evaluator.shots else None
            outputs = model(w[None], rows[None], shots)[0]
            choices, actions = self.actions.draw(outputs, own, rng)
            step = self.episodes.step(live, actions)
            steps.append((rows, step.rows, outputs, choices, step.rewards, step.terminated, live))
            rows, going = step.rows, ~step.ended
            if not going.all():
                rows, live = rows[going], live[going]
        ends = np.cumsum([0, *(len(step[0]) for step in steps)])
        before, after, outputs, choices, *rest = map(np.concatenate, zip(*steps, strict=True))
        rows, places = _distinct(np.concatenate([before, after]))
        likelihoods = self.actions.log_likelihood(outputs, own, choices)
        return Batch(
            rows, places[: len(before)], places[len(before) :], choices, likelihoods, *rest, ends
        )  # type: ignore[call-arg]

    def advantages(
        self, batch: Batch, critic: TableCritic | FourierCritic, state: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each step's, standardised; and the critic's state after learning from the batch."""
        discount, values = self.settings.discount, critic(state, batch.rows)
        following = np.where(batch.terminated, 0, values[batch.after])
        errors = batch.rewards + discount * following - values[batch.before]
        running, decay = np.zeros(batch.ends[1]), discount * self.settings.gae_lambda
        for first, last in zip(batch.ends[-2::-1], batch.ends[:0:-1], strict=True):
            slots = batch.slots[first:last]
            errors[first:last] += decay * running[slots]
            running[slots] = errors[first:last]
        counts = np.bincount(batch.before, minlength=len(values))
        seen = np.flatnonzero(counts)
        targets = values[seen] + np.bincount(batch.before, errors)[seen] / counts[seen]
        state = critic.fitted(state, batch.rows[seen], targets, counts[seen] / len(errors))
        return (errors - errors.mean()) / (errors.std() + 1e-12), state

    def gradient(
        self,
        genome: Genome,
        trained: np.ndarray,
        batch: Batch,
        steps: np.ndarray,
        advantages: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Of the objective's mean over `steps`, by the vector and the distribution's numbers."""
        vector, own = np.split(trained, [len(genome.x0)])
        settings, by_own = self.settings, []
        # The circuit runs once for each distinct observation.
        rows, places = batch.before[steps], np.arange(len(steps))
        if 2 * len(batch.rows) < len(batch.before):
            rows, places = np.unique(rows, return_inverse=True)

        def slope(outputs: np.ndarray) -> np.ndarray:
            each, choices, gains = outputs[places], batch.choices[steps], advantages[steps]
            ratios = np.exp(
                self.actions.log_likelihood(each, own, choices) - batch.likelihoods[steps]
            )
            weights = np.where(np.sign(gains) * (ratios - 1) > settings.clip, 0, gains * ratios)
            by_each, found = self.actions.slopes(each, own, choices, weights, settings.entropy)
            by_own.append(found)
            return np.stack([np.bincount(places, column) for column in by_each.T], axis=1)

        model, w = Candidate(genome, vector).decode()
        by_weights = model.gradient(w, batch.rows[rows], slope, rng.bit_generator.random_raw(1)[0])
        return np.concatenate([genome.vjp(vector, by_weights), *by_own]) / len(steps)

    def _minibatches(self, steps: int, rng: np.random.Generator) -> list[np.ndarray]:
        parts = min(self.settings.minibatches, steps)
        epochs = (rng.permutation(steps) for _ in range(self.settings.epochs))
        most = self.settings.minibatch_steps
        return [part[:most] for order in epochs for part in np.array_split(order, parts)]


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them. Sorting whole rows would be slow."""
    factors = np.sqrt(np.arange(rows.shape[1]) + math.pi)  # no small whole multiples of them cancel
    _, firsts, places = np.unique(rows @ factors, return_index=True, return_inverse=True)
    return rows[firsts], places
