"""Plays a batch of candidates by the fastest exact route, on the same random streams in each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metavqc.engine.streams import Draw, episode_keys, shifted
from metavqc.engine.threads import parallel_map
from metavqc.environments import cartpole, table
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.episodes import CartPoleEpisodes, Episodes, RealEpisodes, TableEpisodes
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.studies.rl.agent import Agent

RETURN, STEPS = 0, 1  # columns of a result: a candidate's mean return, and its steps in all
_CHUNK_VALUES = 1 << 15  # in the largest array of a chunk of candidates, to stay in the cache
_MOST_FOLDED_QUBITS = 10


class Rollouts:
    def __init__(self, world: EnvironmentConfig, agent: Agent, prepared: Arrays) -> None:
        self.world, self.agent = world, agent
        self.max_steps = agent.spaces.max_steps
        kind = agent.info["dynamics"]
        self.table = table.Table.from_arrays(prepared) if kind == "table" else None
        self.episodes: Episodes = RealEpisodes(world, agent.spaces)
        self.whole: Callable[[np.ndarray, Draw, np.ndarray], None] | None = None
        self._chunk, self._seconds_each = 1024, 0.0
        if self.table:
            self.episodes = TableEpisodes(self.table)
            self.whole = None if agent.model.evaluator.shots else self._play_table
            width = max(agent.encoder.inputs, 8) * len(self.table.observations)
            self._chunk = max(1, _CHUNK_VALUES // width)
        elif kind == "cartpole":
            self.episodes = CartPoleEpisodes()
            if circuit := self._quadratic_rule():
                self._circuit = circuit
                self.whole = self._play_cartpole
                self._ones = np.ones((1, 1, 4))
                self._scales = agent.encoder(agent.model.start[None], self._ones)[:, 0]

    def __call__(self, W: np.ndarray, draw: Draw) -> np.ndarray:
        """[candidates, 2]: the RETURN and STEPS of each row of W."""
        out = np.empty((len(W), 2))
        if (whole := self.whole) is None:
            self._play_stepwise(W, draw, out)
        elif len(W) <= 32:
            whole(W, draw, out)
        else:

            def work(start: int, stop: int) -> None:
                for i in range(start, stop, self._chunk):
                    part = slice(i, min(i + self._chunk, stop))
                    whole(W[part], shifted(draw, i), out[part])

            # Episodes are about as long as the last batch's, and a step takes some 4 ns.
            parallel_map(
                work, len(W), len(W) * (self._seconds_each + (3e-6 if self.table else 2e-7)), 8
            )
            self._seconds_each = 4e-9 * out[0, STEPS]
        return out

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        """[observation, action] on the table."""
        assert self.table
        return self.agent.probabilities(weights, self.table.observations)

    def _play_table(self, W: np.ndarray, draw: Draw, out: np.ndarray) -> None:
        assert self.table
        values = self.agent.model.expectations(W, self.table.observations[None])
        moves, views, rewards = self.table.moves, self.table.views, self.table.rewards
        table.play(self.agent.thresholds(W, values), moves, views, rewards, draw, out)

    def _quadratic_rule(self) -> tuple[Any, ...] | None:
        """The circuit's arrays, if the action is the sign of a quadratic in the observation."""
        agent, program, evaluator = self.agent, self.agent.model.program, self.agent.model.evaluator
        exact = evaluator.backend == "fast" and evaluator.ideal and agent.spec.action == "argmax"
        linear = agent.spec.encoding == "amplitude" and not agent.encoder.centre.any()
        if exact and linear and program and program.qubits <= _MOST_FOLDED_QUBITS:
            return program.as_quadratic()
        return None

    def _play_cartpole(self, W: np.ndarray, draw: Draw, out: np.ndarray) -> None:
        first = self.agent.model.angles.start
        # The encoder only scales each value, so its image of a row of ones is those scales.
        scales = self.agent.encoder(W, self._ones)[:, 0] if first else self._scales
        cartpole.play_policies(*self._circuit, W, first, scales, draw, self.max_steps, out)

    def _play_stepwise(self, W: np.ndarray, draw: Draw, out: np.ndarray) -> None:
        episodes = draw[3]
        keys = episode_keys(draw, len(W)).ravel()
        owners = np.repeat(np.arange(len(W)), episodes)
        returns, lengths = np.zeros(len(keys)), np.full(len(keys), self.max_steps)
        for start in range(0, len(keys), self.episodes.most):
            part = slice(start, start + self.episodes.most)
            self._play_episodes(W[owners[part]], keys[part], returns[part], lengths[part])
        if not np.isfinite(returns).all():
            raise UserError(f"{self.world.environment} gave a reward that is NaN or infinite")
        out[:, RETURN] = returns.reshape(-1, episodes).mean(axis=1)
        out[:, STEPS] = lengths.reshape(-1, episodes).sum(axis=1)

    def _play_episodes(
        self,
        W: np.ndarray,
        keys: np.ndarray,
        returns: np.ndarray,
        lengths: np.ndarray,
    ) -> None:
        """Episode i is played by W[i]."""
        rows, live = self.episodes.reset(keys), np.arange(len(keys))
        for t in range(self.max_steps):
            actions = self.agent.actions(W, rows, keys, t)
            rows, rewards, ended = self.episodes.step(live, actions, t)
            returns[live] += rewards
            if np.count_nonzero(ended):
                lengths[live[ended]] = t + 1
                going = ~ended
                W, keys, rows, live = W[going], keys[going], rows[going], live[going]
                if not len(live):
                    return
