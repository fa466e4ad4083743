"""A genetic algorithm with jumps of every size and restarts that lose nothing.

Jumps redraw a heavy-tailed number of values (after Doerr et al., GECCO 2017), which suits discrete
genes. When the population stalls it starts afresh, which frees it from a local optimum. The best
population so far lives on beside it at half the size, so a false alarm under noise costs little.
"""

import math

import numpy as np

from metavqc.optimizers.base import Count, Optimizer, Population, Share, Step, ranking

PARENT_SHARE = 0.2
STEP_RANGE = 3.0  # a child's step is log-uniform between sigma / this and sigma · this
LARGEST_JUMP = 0.3  # as a share of the values


class Hybrid(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.1
        population: Population = 40
        jump_rate: Share = 0.3  # the share of children that jump; the others take a step
        patience: Count = 10  # generations without a rise in the parents' mean before a restart

    settings: Settings

    def start(self) -> None:
        self.keepers = np.empty((0, self.dims))
        self._restart()

    def _restart(self) -> None:
        self.scouts = self.initial(self.settings.population)
        self._record, self._stalled = -math.inf, 0

    def propose(self) -> np.ndarray:
        # Keepers come last: of equal scores, a caller's shortlist trusts the later.
        return np.concatenate([self.scouts, self.keepers])

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        count, to_beat = self.settings.population, -math.inf
        self.scouts, level = self._breed(candidates[:count], fitness[:count])
        if len(self.keepers):
            self.keepers, to_beat = self._breed(candidates[count:], fitness[count:])
        self._stalled = 0 if level > self._record else self._stalled + 1
        self._record = max(self._record, level)
        if self._stalled >= self.settings.patience:
            if level > to_beat:
                self.keepers = self.scouts[: max(2, count // 2)]
            self._restart()

    def _breed(self, members: np.ndarray, fitness: np.ndarray) -> tuple[np.ndarray, float]:
        """The elite, children that step and children that jump; and the parents' mean fitness."""
        count = len(members)
        parents = ranking(fitness)[: max(1, int(PARENT_SHARE * count))]
        children = members[parents[self.rng.integers(len(parents), size=count)]]
        children[0] = members[parents[0]]
        steppers = count - int(self.settings.jump_rate * (count - 1))
        sizes = STEP_RANGE ** (2 * self.rng.random((steppers - 1, 1)) - 1)
        children[1:steppers] += self.noise(steppers - 1, self.settings.sigma * sizes)
        self._jump(children[steppers:])
        return children, math.fsum((fitness[parents] / len(parents)).tolist())

    def _jump(self, children: np.ndarray) -> None:
        """Changes from about one value of each child to `LARGEST_JUMP` of them, in place."""
        shares = LARGEST_JUMP / (LARGEST_JUMP * self.dims) ** self.rng.random((len(children), 1))
        places = np.flatnonzero(self.rng.random(children.shape) < shares)
        columns = places % self.dims
        values = self.initial(1, columns)[0]
        if self.settings.spread is not None:  # as widely as at the start, but around the parent
            values += children.take(places) - self.x0[columns]
        children.put(places, values)
