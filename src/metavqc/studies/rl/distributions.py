"""The random actions with which a gradient trainer explores around a policy's outputs."""

import numpy as np

from metavqc.environments.spaces import Spaces


class Categorical:
    """A softmax of the outputs, for each branch of the action."""

    start = np.empty(0)  # its own trained numbers

    def __init__(self, spaces: Spaces) -> None:
        sizes = spaces.branches or [spaces.actions]
        self._firsts = np.cumsum([0, *sizes[:-1]])
        self._branch, self._single = np.repeat(range(len(sizes)), sizes), not spaces.branches

    def draw(
        self, outputs: np.ndarray, own: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choices as the other methods take them, and as actions for the episodes."""
        noisy = outputs + rng.gumbel(size=outputs.shape)
        if self._single:
            actions = noisy.argmax(axis=1)
            return actions[:, None], actions
        actions = np.stack(
            [part.argmax(axis=1) for part in np.split(noisy, self._firsts[1:], 1)], 1
        )
        return actions + self._firsts, actions

    def log_likelihood(
        self, outputs: np.ndarray, own: np.ndarray, choices: np.ndarray
    ) -> np.ndarray:
        return np.take_along_axis(self._logs(outputs), choices, axis=1).sum(axis=1)

    def slopes(
        self,
        outputs: np.ndarray,
        own: np.ndarray,
        choices: np.ndarray,
        weights: np.ndarray,
        entropy: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """By the outputs and by `own`, of Σ (weight × log-likelihood + `entropy` × entropy)."""
        logs = self._logs(outputs)
        probabilities = np.exp(logs)
        by_outputs = -weights[:, None] * probabilities
        by_outputs[np.arange(len(choices))[:, None], choices] += weights[:, None]
        if entropy:
            by_outputs -= entropy * probabilities * (logs - self._sums(probabilities * logs))
        return by_outputs, self.start

    def _logs(self, outputs: np.ndarray) -> np.ndarray:
        shifted = outputs - np.maximum.reduceat(outputs, self._firsts, axis=1)[:, self._branch]
        return shifted - np.log(self._sums(np.exp(shifted)))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """For each output, the sum over its branch."""
        return values @ (self._branch[:, None] == self._branch).astype(float)


class Gaussian:
    """Normal around the outputs. Its own numbers are the logarithms of the deviations."""

    def __init__(self, spaces: Spaces, deviation: float) -> None:
        self.start = np.full(spaces.actions, np.log(deviation))

    def draw(
        self, outputs: np.ndarray, own: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        choices = outputs + np.exp(own) * rng.standard_normal(outputs.shape)
        return choices, np.fmax(np.fmin(choices, 1.0), -1.0)

    def log_likelihood(
        self, outputs: np.ndarray, own: np.ndarray, choices: np.ndarray
    ) -> np.ndarray:
        return -(np.square((choices - outputs) * np.exp(-own)) / 2 + own).sum(axis=1)

    def slopes(
        self,
        outputs: np.ndarray,
        own: np.ndarray,
        choices: np.ndarray,
        weights: np.ndarray,
        entropy: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        errors = (choices - outputs) * np.exp(-own)
        by_own = weights @ (np.square(errors) - 1) + entropy * len(outputs)
        return weights[:, None] * errors * np.exp(-own), by_own
