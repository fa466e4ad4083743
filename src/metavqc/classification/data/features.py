"""Turns images or rows into angles: principal components, scaled to a range.

Nothing here depends on the number of BLAS threads, so the same data gives the same bytes.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from metavqc.classification.data.edges import DIRECTIONS, describe, units
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.store.files import Arrays

MAX_MAGNITUDE = 1e100
# PCA diagonalises a square matrix whose side is the smaller of samples and values per sample.
MAX_PCA_SIDE = 4096
# With fewer samples than values, the whole training split is held as float64.
MAX_WIDE_VALUES = 2**27
_BLOCK_VALUES = 2**20
_MOST_COLOURS = 4
# A component with less than this share of the first one's variance is rounding error.
_NEGLIGIBLE = 1e-12


def as_numbers(raw: ArrayLike, what: str) -> np.ndarray:
    """`raw` as an array of finite real numbers. `what` names it in the message of a fault."""
    try:
        values = np.asarray(raw)
        values = values.astype(float) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        raise UserError(f"{what} should be an array of numbers: {error}") from None
    if values.dtype.kind not in "buif":
        raise UserError(f"{what} should hold real numbers, not {values.dtype}")
    if values.dtype.kind == "f" and values.size:
        largest = float(np.maximum(values.max(), -values.min()))
        if not math.isfinite(largest):
            place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
            raise UserError(f"NaN or infinity in {what}, first at {[int(i) for i in place]}")
        if largest > MAX_MAGNITUDE:
            raise UserError(f"{largest:g} in {what} is past the limit of {MAX_MAGNITUDE:g}")
    return values


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """angles = clip(offset + gain * components @ ((sample - mean) / unit), *limits)"""

    sample_shape: tuple[int, ...]
    standardise: bool
    edges: bool
    # The training images were whole numbers past 1, so images scaled to 0..1 are a mistake.
    whole_pixels: bool
    # The training images were scaled, so whole numbers past this are a mistake.
    pixel_limit: float
    mean: np.ndarray
    unit: np.ndarray
    components: np.ndarray
    gain: np.ndarray
    offset: np.ndarray
    limits: np.ndarray

    @classmethod
    def fit(cls, train_x: ArrayLike, spec: FeatureSpec) -> Self:
        """Fits on rows [samples, columns] or on images [samples, height, width, ...]."""
        x = as_numbers(train_x, "the training samples")
        if x.ndim < 2 or not x.size:
            raise UserError(f"training samples should be rows or images, not of shape {x.shape}")
        images, rows = x.ndim > 2, x.reshape(len(x), -1)
        standardise, edges = images and spec.standardise, images and spec.edges
        whole, limit = _pixel_scale(rows) if images and not standardise else (False, math.inf)
        if edges:
            rows = _described(rows, x.shape[1:], standardise)
        _check_size(*rows.shape)
        count = spec.features or rows.shape[1]
        blocks = _blocks(rows, standardise and not edges)
        mean = sum(block.sum(axis=0) for block in blocks) / len(rows)
        if edges:
            unit = units(rows)
        elif images:
            unit = np.full(rows.shape[1], 1.0 if standardise else 255.0)
        else:
            mean, unit = _column_units(rows, np.asarray(mean))
        unscaled = cls(
            sample_shape=x.shape[1:],
            standardise=standardise,
            edges=edges,
            whole_pixels=whole,
            pixel_limit=limit,
            mean=np.asarray(mean),
            unit=unit,
            components=np.zeros((count, rows.shape[1])),
            gain=np.ones(count),
            offset=np.zeros(count),
            limits=spec.centre + spec.span * np.array([-0.5, 0.5]),
        )
        if spec.features:
            axes = _principal_axes(unscaled._centred(rows), *rows.shape, count)
        else:
            axes = np.eye(count)
        unscaled.components[: len(axes)] = axes
        gain, offset = _angle_scale(unscaled._scores(rows), spec)
        return replace(unscaled, gain=gain, offset=offset)

    @property
    def rank(self) -> int:
        """How many features vary. The rest, which the data cannot fill, are one constant angle."""
        return int(np.count_nonzero(self.gain))

    def transform(self, raw: ArrayLike) -> np.ndarray:
        """Angles [samples, features] of one sample or many, shaped as in training or flat."""
        rows = self._rows(as_numbers(raw, "the samples"))
        self._check_pixels(rows)
        if self.edges and len(rows):
            rows = _described(rows, self.sample_shape, self.standardise)
        with np.errstate(over="ignore", invalid="ignore"):
            angles = self.offset + self.gain * self._scores(rows)
        if not np.isfinite(angles).all():
            raise UserError("the samples overflow when scaled as in training; check their units")
        return np.clip(angles, *self.limits)

    def to_arrays(self) -> Arrays:
        return {
            f"map_{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        stored = {field.name: arrays[f"map_{field.name}"] for field in fields(cls)}
        return cls(
            tuple(stored.pop("sample_shape").tolist()),
            bool(stored.pop("standardise")),
            bool(stored.pop("edges")),
            bool(stored.pop("whole_pixels")),
            float(stored.pop("pixel_limit")),
            **stored,
        )

    def _rows(self, x: np.ndarray) -> np.ndarray:
        size = math.prod(self.sample_shape)
        # Axes of length 1, such as a grey image's channel, do not change the order of values.
        known = (_squeezed(self.sample_shape), _squeezed((size,)))
        if _squeezed(x.shape) in known or (x.ndim > 1 and _squeezed(x.shape[1:]) in known):
            return x.reshape(-1, size)
        images = f"images of shape {self.sample_shape} or " if len(self.sample_shape) > 1 else ""
        raise UserError(f"expected {images}rows of {size} values, not an array of shape {x.shape}")

    def _check_pixels(self, rows: np.ndarray) -> None:
        largest = float(rows.max(initial=0))
        if self.whole_pixels and largest <= 1 and not _whole(rows):
            raise UserError(
                "these images look scaled to 0..1, but the model was trained on whole pixel "
                "values; pass them unscaled"
            )
        if largest > self.pixel_limit and _whole(rows):
            raise UserError(
                f"these images hold whole pixel values up to {largest:g}, but the model was "
                "trained on scaled ones; scale them in the same way"
            )

    def _centred(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for block in _blocks(rows, self.standardise and not self.edges):
            block -= self.mean
            block /= self.unit
            yield block

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum sums each row in one order, whatever the batch and the threads.
        scores = [np.einsum("nd,kd->nk", block, self.components) for block in self._centred(rows)]
        return np.concatenate(scores) if scores else np.empty((0, len(self.components)))


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _whole(rows: np.ndarray) -> bool:
    return rows.dtype.kind != "f" or not any((block % 1).any() for block in _blocks(rows))


def _pixel_scale(rows: np.ndarray) -> tuple[bool, float]:
    """`whole_pixels` and `pixel_limit` of the training images."""
    largest = float(rows.max())
    return (True, math.inf) if largest > 1 and _whole(rows) else (False, max(1, 2 * largest))


def _check_size(samples: int, size: int) -> None:
    if size > MAX_PCA_SIDE and (samples > MAX_PCA_SIDE or samples * size > MAX_WIDE_VALUES):
        most = min(MAX_PCA_SIDE, MAX_WIDE_VALUES // size)
        raise UserError(
            f"{samples:,} training samples of {size:,} values each are past the limit; use at "
            f"most {MAX_PCA_SIDE:,} values a sample (64 × 64 grey), or at most {most:,} samples"
        )


def _blocks(rows: np.ndarray, standardise: bool = False, growth: int = 1) -> Iterator[np.ndarray]:
    """Float64 copies of a few rows at a time, which keeps memory near that of the raw bytes."""
    step = max(1, _BLOCK_VALUES // (growth * rows.shape[1]))
    for start in range(0, len(rows), step):
        block = rows[start : start + step].astype(float, order="C")
        if standardise:
            blank = np.ptp(block, axis=1, keepdims=True) == 0
            block -= block.mean(axis=1, keepdims=True)
            block /= np.where(blank, np.inf, block.std(axis=1, keepdims=True))
        yield block


def _described(rows: np.ndarray, shape: tuple[int, ...], standardise: bool) -> np.ndarray:
    """The edge descriptors of flattened images, whose channels come last or, if few, first."""
    shape = _squeezed(shape)
    blocks = _blocks(rows, standardise, growth=4 * DIRECTIONS)
    if len(shape) == 3 and shape[0] <= _MOST_COLOURS < shape[2]:
        channels, height, width = shape
        blocks = (b.reshape(len(b), channels, -1).swapaxes(1, 2).copy() for b in blocks)
    else:
        height, width, *_ = (*shape, 1, 1)
    return np.concatenate([describe(b.reshape(len(b), height, width, -1)) for b in blocks])


def _column_units(rows: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation. A constant column is centred exactly and not stretched."""
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    constant = low == high
    # Dividing by the range first keeps the squares from underflowing.
    extent = np.where(constant, 1.0, high - low)
    squares = sum(np.square((block - mean) / extent).sum(axis=0) for block in _blocks(rows))
    deviation = extent * np.sqrt(squares / len(rows))
    return np.where(constant, low, mean), np.where(constant, 1.0, deviation)


def _principal_axes(
    centred: Iterator[np.ndarray], samples: int, size: int, count: int
) -> np.ndarray:
    """Up to `count` unit vectors [axes, size], by falling variance, largest loading positive."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        if samples < size:
            wide = np.concatenate(list(centred))
            axes = _leading_eigenvectors(wide @ wide.T, count) @ wide
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        else:
            scatter = sum((block.T @ block for block in centred), np.zeros((size, size)))
            axes = _leading_eigenvectors(scatter, count)
    # Loadings can tie, as those of two columns always do; rounding must not pick among them.
    loadings = np.abs(axes)
    largest = np.argmax(loadings >= loadings.max(axis=1, keepdims=True) * (1 - 1e-9), axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), largest])[:, None]


def _leading_eigenvectors(matrix: np.ndarray, count: int) -> np.ndarray:
    variances, vectors = np.linalg.eigh(matrix)
    return vectors.T[variances > _NEGLIGIBLE * variances[-1]][::-1][:count]


def _angle_scale(scores: np.ndarray, spec: FeatureSpec) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset that bring the training split's scores into the range of angles."""
    low, high = scores.min(axis=0), scores.max(axis=0)
    varies = high > low
    if spec.scaling == "global":
        high = np.full_like(high, np.abs(scores).max())
        low = -high
    gain = np.divide(spec.span, high - low, out=np.zeros_like(high), where=varies)
    return gain, spec.centre - gain * (low + high) / 2
