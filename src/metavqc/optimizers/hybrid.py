"""A genetic algorithm crossed with a self-adapting evolution strategy (Beyer and Schwefel, 2002).

Each child inherits its step size and the share of its values that mutate, and varies both, so
selection tunes them. The parents' centre breeds too, which averages out luck in their scores.
"""

import numpy as np

from metavqc.optimizers.base import Optimizer, Population, Step, ranking


class Hybrid(Optimizer):
    class Settings(Optimizer.Settings):
        sigma: Step = 0.3
        population: Population = 40

    settings: Settings

    def start(self) -> None:
        self.members = self.initial(self.settings.population)
        self.traits = np.zeros((self.settings.population, 2))  # logs of step / sigma and of share

    def propose(self) -> np.ndarray:
        return self.members

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        count = len(candidates)
        parents = ranking(fitness)[: max(1, count // 5)]
        chosen = parents[self.rng.integers(len(parents), size=count)]
        traits = self.traits[chosen] + 0.3 * self.rng.standard_normal((count, 2))
        self.traits = traits.clip([-20, -np.log(self.dims)], [2, 0])
        step, share = np.exp(self.traits).T[:, :, None]
        members = candidates[chosen]
        members[: count // 2] = candidates[parents].mean(axis=0)
        mutated = self.rng.random(members.shape) < share
        members[1:-1] += (self.noise(count, self.settings.sigma * step) * mutated)[1:-1]
        members[-1] = candidates[parents[0]]
        self.members = members
