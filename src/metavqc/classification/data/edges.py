"""Describes an image by its edges and its brightness in each cell of a coarse grid.

The layout is that of Lowe's SIFT descriptor (IJCV 60, 2004), over the whole image and without its
normalisation.
"""

import numpy as np

CELLS, DIRECTIONS = 4, 8


def describe(images: np.ndarray) -> np.ndarray:
    """From [images, height, width, channels] to rows of CELLS² × (DIRECTIONS + channels)."""
    grey = images.mean(axis=3)
    down = np.diff(grey, axis=1, append=grey[:, -1:])
    across = np.diff(grey, axis=2, append=grey[:, :, -1:])
    squares = down * down + across * across
    # A cell's strength is a fourth-power mean, which a few sharp edges dominate. Each image is
    # scaled to its sharpest edge meanwhile, so that the powers cannot overflow.
    sharpest = squares.max(axis=(1, 2), keepdims=True, initial=1e-300)
    power = np.square(squares / sharpest)[:, None]
    # An edge is shared between the two nearest directions.
    turn = np.arctan2(down, across)[:, None] * (DIRECTIONS / (2 * np.pi))
    below = np.floor(turn)
    share, direction = turn - below, below.astype(np.intp)
    planes = np.zeros((len(grey), DIRECTIONS, *grey.shape[1:]))
    np.put_along_axis(planes, direction % DIRECTIONS, power * (1 - share), axis=1)
    np.put_along_axis(planes, (direction + 1) % DIRECTIONS, power * share, axis=1)
    strength = np.sqrt(np.sqrt(_pool(planes)) * sharpest[:, None])
    brightness = _pool(np.ascontiguousarray(images.transpose(0, 3, 1, 2)))
    return np.concatenate([strength, brightness], axis=1).reshape(len(images), -1)


def units(described: np.ndarray) -> np.ndarray:
    """A divisor for each value, so that edges and brightness vary alike over these images.

    Either could otherwise fill the leading principal components.
    """
    parts = np.split(described.var(axis=0), [DIRECTIONS * CELLS**2])
    deviations = np.sqrt([part.mean() for part in parts])
    deviations[deviations <= 1e-9 * deviations.max()] = np.inf  # nothing but rounding error
    return np.repeat(deviations, [len(part) for part in parts])


def _pool(planes: np.ndarray) -> np.ndarray:
    """Weighted means around the cells' centres, over the last two axes."""
    # Unlike BLAS, einsum sums in one order, whatever the batch and the threads.
    rows = np.einsum("nphw,ch->npcw", planes, _tents(planes.shape[2]))
    return np.einsum("npcw,dw->npcd", rows, _tents(planes.shape[3]))


def _tents(pixels: int) -> np.ndarray:
    """[cells, pixels]. A pixel counts in both nearest cells, so a small shift changes little."""
    place = ((np.arange(pixels) + 0.5) * CELLS / pixels - 0.5).clip(0, CELLS - 1)
    tents = np.maximum(0, 1 - np.abs(place - np.arange(CELLS)[:, None]))
    return tents / np.maximum(tents.sum(axis=1, keepdims=True), 1e-12)
