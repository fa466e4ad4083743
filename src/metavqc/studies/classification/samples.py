"""The test samples that a run keeps, so that its folder alone is enough to try it on a device."""

import numpy as np

SAMPLES = 1000


def sample_order(count: int) -> np.ndarray:
    """A fixed shuffle of a test split's rows. A run keeps the first `SAMPLES` of them."""
    return np.random.default_rng(0).permutation(count)
