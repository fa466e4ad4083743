"""State-value estimates for the gradient trainers. They serve training only, and are not stored.

Each is fitted exactly to each batch, so it has no learning rate and costs little.
"""

import numpy as np

from metavqc.environments.spaces import Spaces

FEATURES = 96
_RIDGE = 1e-4
_BLOCK, _MOST_FITTED = 1024, 4096  # rows


class TableCritic:
    """For a Discrete observation. Its `state` is the value of each."""

    def __init__(self, spaces: Spaces) -> None:
        self._first, self.start = spaces.low[0], np.zeros(spaces.states or 0)

    def __call__(self, state: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return state[self._places(rows)]

    def fitted(
        self, state: np.ndarray, rows: np.ndarray, targets: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """The state that fits distinct rows' mean targets. `shares` weigh the rows."""
        state[self._places(rows)] = targets
        return state

    def _places(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, 0] - self._first).astype(np.intp)


class FourierCritic:
    """Ridge regression on random Fourier features (Rajeswaran et al., NeurIPS 2017).

    Its `state` is the centre and deviation of each value of a row, then the coefficients.
    """

    def __init__(self, spaces: Spaces, seed: int) -> None:
        rng, values = np.random.default_rng([seed, 2]), len(spaces.low)
        width = np.geomspace(0.5, 2.5, FEATURES) / np.sqrt(values)
        self._frequencies = (width * rng.standard_normal((values, FEATURES))).astype(np.float32)
        self._phases = rng.uniform(0, 2 * np.pi, FEATURES).astype(np.float32)
        self.start = np.concatenate([np.zeros(values), np.ones(values), np.zeros(FEATURES + 1)])

    def __call__(self, state: np.ndarray, rows: np.ndarray) -> np.ndarray:
        centre, deviation, coefficients = np.split(state, [rows.shape[1], 2 * rows.shape[1]])
        standard, slopes = (rows - centre) / deviation, coefficients[1:].astype(np.float32)
        blocks = np.split(standard, range(_BLOCK, len(rows), _BLOCK))
        return (
            np.concatenate([self._features(block) @ slopes for block in blocks]) + coefficients[0]
        )

    def fitted(
        self, state: np.ndarray, rows: np.ndarray, targets: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        some = slice(None, None, -(-len(rows) // _MOST_FITTED))
        rows, targets, shares = rows[some], targets[some], shares[some] / shares[some].sum()
        centre, level = shares @ rows, shares @ targets
        deviation = np.sqrt(shares @ np.square(rows - centre))
        deviation[deviation < 1e-9] = 1
        features = self._features((rows - centre) / deviation)
        means = shares @ features
        weighted = (features - means) * np.sqrt(shares)[:, None]
        gram = weighted.T @ weighted + _RIDGE * np.eye(FEATURES)
        slopes = np.linalg.solve(gram, weighted.T @ ((targets - level) * np.sqrt(shares)))
        return np.concatenate([centre, deviation, [level - means @ slopes], slopes])

    def _features(self, standard: np.ndarray) -> np.ndarray:
        # NumPy's sine is several times faster in single precision.
        return np.sin(standard.astype(np.float32) @ self._frequencies + self._phases)
