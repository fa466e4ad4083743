"""The cross-entropy method, as an optimizer of your own.

Name it as `examples.my_optimizer:MyOptimizer`, in params.yaml or after --optimizer.
"""

import numpy as np
from pydantic import Field

import metavqc


class MyOptimizer(metavqc.Optimizer):
    class Settings(metavqc.Optimizer.Settings):
        population: int = Field(40, ge=4)
        sigma: float = Field(0.1, gt=0)  # added to the width, so the search never freezes

    def propose(self):
        if self.generation == 0:
            return self.initial(self.settings.population)
        steps = self.rng.standard_normal((self.settings.population, self.dims))
        return self.mean + self.width * steps

    def update(self, candidates, fitness):
        elite = candidates[np.argsort(-fitness, kind="stable")[: len(candidates) // 4]]
        self.mean = elite.mean(axis=0)
        self.width = 0.7 * elite.std(axis=0) + self.settings.sigma


if __name__ == "__main__":
    metavqc.check_optimizer(MyOptimizer)
    print("MyOptimizer keeps the contract")
