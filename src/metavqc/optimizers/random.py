"""Random search: Brooks, Operations Research 6 (1958).

The control: every candidate is a fresh draw of the initial weights.
"""

import numpy as np

from metavqc.optimizers.base import Count, Optimizer


class RandomSearch(Optimizer):
    class Settings(Optimizer.Settings):
        population: Count = 50

    settings: Settings

    def propose(self) -> np.ndarray:
        return self.initial(self.settings.population)

    def update(self, candidates: np.ndarray, fitness: np.ndarray) -> None:
        """Learns nothing."""
