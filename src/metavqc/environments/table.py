"""Episodes on a tabulated environment, and a policy's exact expected return there."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from metavqc.engine.jit import kernel
from metavqc.engine.lanes import bits, count_bits, load, splat
from metavqc.engine.streams import Draw, episode_key, uniform
from metavqc.store.files import Arrays

GOAL, LOST = -1, -2  # where a move ends the episode, with and without the reward
_TOGETHER = 24  # episodes that are walked side by side, so that the processor overlaps them


@dataclass(frozen=True)
class Table:
    """Episodes start in state 0."""

    moves: np.ndarray  # [state, action]: the next state, GOAL or LOST
    views: np.ndarray  # [state]: its row of `observations`
    observations: np.ndarray  # [distinct observations, values]
    rewards: np.ndarray  # [step]: for reaching the goal with that step, counted from 0

    def to_arrays(self) -> Arrays:
        return {f"table_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*(arrays[f"table_{field.name}"] for field in fields(cls)))

    def expected_return(self, chances: np.ndarray) -> float:
        """For a policy with chances[observation, action]."""
        occupied: np.ndarray = np.eye(1, len(self.moves))[0]
        total = 0.0
        for reward in self.rewards:
            flow = occupied[:, None] * chances[self.views]
            arrivals = np.bincount(self.moves.ravel() - LOST, flow.ravel(), len(occupied) - LOST)
            total += reward * arrivals[GOAL - LOST]
            occupied = arrivals[-LOST:]
        return float(total)

    def best_return(self) -> float:
        reached = np.array([0])
        for reward in self.rewards:
            reached = np.unique(self.moves[reached[reached >= 0]])
            if GOAL in reached:
                return float(reward)
        return 0.0


@kernel
def play(
    thresholds: np.ndarray,
    moves: np.ndarray,
    views: np.ndarray,
    rewards: np.ndarray,
    draw: Draw,
    out: np.ndarray,
) -> None:
    """Whole episodes; out[candidate] = mean return, steps. A row of thresholds fills the lanes."""
    episodes, observations = draw[3], thresholds.shape[1]
    group = max(1, _TOGETHER // episodes)
    keys = np.empty(group * episodes, np.uint64)
    owners, states = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    for first in range(0, len(out), group):
        walking = 0
        for c in range(first, min(first + group, len(out))):
            out[c, 0] = out[c, 1] = 0.0
            for episode in range(episodes):
                keys[walking], owners[walking] = episode_key(draw, c, episode), c
                states[walking] = 0
                walking += 1
        for t in range(len(rewards)):
            i = walking
            while i:
                i -= 1
                at = np.uint64(i)
                c, state = owners[at], states[at]
                row = load(thresholds, c * observations + views[state])
                following = moves[
                    state, np.uint64(count_bits(bits(splat(uniform(keys[at], t)) > row)))
                ]
                states[at] = following
                if following < 0 or t + 1 == len(rewards):
                    out[c, 0] += rewards[t] if following == GOAL else 0.0
                    out[c, 1] += t + 1
                    walking -= 1
                    keys[at], owners[at], states[at] = (
                        keys[walking],
                        owners[walking],
                        states[walking],
                    )
            if not walking:
                break
    for c in range(len(out)):
        out[c, 0] /= episodes
