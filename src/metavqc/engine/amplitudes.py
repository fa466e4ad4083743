"""Turns real values into the amplitudes of a unit state."""

import numpy as np
from numpy.typing import ArrayLike


def unit_vectors(values: ArrayLike) -> np.ndarray:
    """Each row over its length. A row of zeros means the first basis state, |0…0⟩."""
    rows = np.array(values, dtype=np.float64, order="C")
    rows[..., 0] += ~rows.any(axis=-1)
    rows /= np.abs(rows).max(axis=-1, keepdims=True)  # so that no square under- or overflows
    rows /= np.sqrt((rows * rows).sum(axis=-1, keepdims=True))
    return rows


def through_normalisation(values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Derivatives by `unit_vectors(values)` as derivatives by `values`. At zero they are zero."""
    unit = unit_vectors(values)
    length = (unit * values).sum(axis=-1, keepdims=True)
    across = slopes - unit * (unit * slopes).sum(axis=-1, keepdims=True)
    return across / np.where(length, length, np.inf)
