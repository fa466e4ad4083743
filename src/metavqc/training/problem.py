"""What the loop asks of a task."""

from abc import ABC, abstractmethod

import numpy as np

from metavqc.engine.streams import Draw
from metavqc.models.model import Model

FITNESS, COST = 0, 1  # the columns of a result


class Problem(ABC):
    """Scores models. A trial is one try of one candidate, such as an episode."""

    unit = "evaluations"  # of its cost, and so of a budget
    trials = 1  # in one fitness value
    shared = False  # whether a generation's candidates meet the same random numbers
    noisy = False  # whether another trial may score differently
    most_cost = 1  # of one trial
    batch = 2**30  # candidates in one call: few where they are slow, for progress and checkpoints

    @abstractmethod
    def score(self, model: Model, W: np.ndarray, draw: Draw) -> np.ndarray:
        """[candidates, 2]: the mean FITNESS and the total COST of the trials of each row of W.

        Any random number follows from `draw`, so a result does not depend on its batch.
        """

    @abstractmethod
    def validate(self, model: Model, w: np.ndarray) -> float:
        """A score for the learning curve, from what training never sees."""
