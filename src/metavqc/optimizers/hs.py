"""Harmony search: Geem, Kim and Loganathan, Simulation 76 (2001).

Each value of a new harmony comes from a random member of the memory, perhaps with its pitch
adjusted, or is drawn afresh. A harmony that beats the worst member replaces it.
"""

from collections.abc import Iterable

import numpy as np

from metavqc.optimizers.base import Count, Optimizer, Share, Size


class HarmonySearch(Optimizer):
    class Settings(Optimizer.Settings):
        population: Count = 20  # harmonies in the memory
        memory_rate: Share = 0.95  # the probability that a value comes from the memory
        pitch_rate: Share = 0.3  # the probability that such a value is adjusted
        bandwidth: Size = 0.2  # an adjustment is uniform within ± this

    settings: Settings

    def start(self) -> None:
        # A fresh value is an offset from the last row, which stays zero.
        self.memory = np.zeros((self.settings.population + 1, self.dims))
        self._recipes = self.in_blocks(self._draw)

    def _draw(self, count: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """For each harmony, where in the flat memory its values come from, and what is added."""
        settings, dims = self.settings, self.dims
        # One uniform number makes all of a value's choices: its whole part names the member, and
        # its fraction says what happens and how far.
        uniform = self.rng.random((count, 1, dims)) * settings.population
        members = uniform.astype(np.intp)
        uniform -= members
        adjusted = settings.memory_rate * settings.pitch_rate
        offsets = (uniform - adjusted / 2) * (uniform < adjusted)
        offsets *= 2 * settings.bandwidth / max(adjusted, 1e-100)
        fresh = np.flatnonzero(uniform >= settings.memory_rate)
        members.put(fresh, settings.population)
        offsets.put(fresh, self.initial(1, fresh % dims))
        return zip(members * dims + np.arange(dims), offsets, strict=True)

    def propose(self) -> np.ndarray:
        if not self.generation:
            return self.initial(self.settings.population)
        sources, offsets = next(self._recipes)
        return self.memory.take(sources) + offsets

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        if not self.generation:
            self.memory[:-1], self.scores = candidates, fitness
            self._worst = int(self.scores.argmin())
        elif fitness.item() > self.scores.item(self._worst):
            self.memory[self._worst], self.scores[self._worst] = candidates[0], fitness[0]
            self._worst = int(self.scores.argmin())
