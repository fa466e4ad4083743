"""Intervals for scores on a finite split: its sampling error and the spread over seeds together.

A split's error is shared by every seed, so averaging over seeds does not shrink it. Where its
rows are grouped, `sizes` and `samples` count groups, through `independent`.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from metavqc.report.statistics import ALPHA, Estimate, t_margin

Z = float(stats.norm.isf(ALPHA / 2))


def independent(groups: np.ndarray) -> float:
    """How many independent samples these rows are worth, if a group's all agree (Kish)."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def proportion(per_seed: ArrayLike, samples: float) -> Estimate:
    """The mean of shares that every seed measured on the same `samples` items."""
    value = float(np.asarray(per_seed).mean())
    return _combine(value, _wilson(value, samples), per_seed)


def balanced_accuracy(confusions: np.ndarray, sizes: np.ndarray) -> Estimate:
    """From [seeds, true, predicted] counts, and the size of each class."""
    recalls = confusions.diagonal(axis1=1, axis2=2) / confusions.sum(2)
    margins = [_wilson(r, n) for r, n in zip(recalls.mean(0), sizes, strict=True)]
    sampling = np.linalg.norm(margins, axis=0) / len(margins)
    return _combine(float(recalls.mean()), sampling, recalls.mean(1))


def f1_score(hits: np.ndarray, misses: np.ndarray) -> Estimate:
    """From each seed's true positives and its errors of both kinds.

    F1 is 2J / (1 + J), where J = hits / (hits + misses) is a plain proportion.
    """
    per_seed = 2 * hits / (2 * hits + misses)
    value = float(per_seed.mean())
    share = value / (2 - value)
    down, up = _wilson(share, float((hits + misses).mean()))
    low, high = (2 * end / (1 + end) for end in (share - down, share + up))
    return _combine(value, (value - low, high - value), per_seed)


def auc(per_seed: ArrayLike, sizes: np.ndarray) -> Estimate:
    """Newcombe's score interval, averaged over one-vs-rest pairs."""
    value, total = float(np.asarray(per_seed).mean()), float(sizes.sum())
    margins = [newcombe(value, ((size, total - size),)) for size in sizes.tolist()]
    return _combine(value, np.mean(margins, axis=0), per_seed)


def paired_gain(
    first: np.ndarray, second: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> Estimate:
    """The balanced accuracy of `first` minus that of `second`, from [seeds, samples] of hits."""
    classes = [labels == label for label in np.unique(labels)]
    weights = np.mean([members / members.sum() for members in classes], axis=0)
    gains = first.mean(0) - second.mean(0)
    residuals = gains - sum(members * gains[members].mean() for members in classes)
    variance = (np.bincount(groups, weights * residuals) ** 2).sum()
    # An imagined win and loss per class keep a handful of disagreements from looking decisive.
    variance += sum(2 / (len(classes) * independent(groups[members])) ** 2 for members in classes)
    seeds = [float(t_margin(hits @ weights)) for hits in (first, second)]
    value, margin = float(gains @ weights), math.hypot(Z * math.sqrt(variance), *seeds)
    return Estimate(value, value - margin, value + margin).within(-1, 1)


@cache
def newcombe(value: float, sizes: tuple[tuple[float, float], ...]) -> tuple[float, float]:
    """The margins of a mean of AUCs, each of two sizes (Statistics in Medicine, 2006)."""
    alone = sum(1 / (m * n) for m, n in sizes) / len(sizes) ** 2
    shared = sum(((m + n) / 2 - 1) / (m * n) for m, n in sizes) / len(sizes) ** 2
    return _score_margins(value, lambda a: alone + shared * ((1 - a) / (2 - a) + a / (1 + a)))


def _combine(value: float, sampling: ArrayLike, per_seed: ArrayLike) -> Estimate:
    """Independent margins add in quadrature, each side apart (Zou and Donner's MOVER)."""
    down, up = np.hypot(sampling, t_margin(per_seed)).tolist()
    return Estimate(value, value - down, value + up).within(0, 1)


def _wilson(value: float, samples: float) -> tuple[float, float]:
    return _score_margins(value, lambda _: 1 / samples)


def _score_margins(value: float, factor: Callable[[float], float]) -> tuple[float, float]:
    """How far the truth p can lie from `value`, if the variance is p(1 - p) factor(p)."""

    def excess(p: float) -> float:
        return (p - value) ** 2 - Z**2 * p * (1 - p) * factor(p)

    inside = min(max(value, 1e-12), 1 - 1e-12)
    low = optimize.brentq(excess, 0, inside) if value > 0 else 0.0
    high = optimize.brentq(excess, inside, 1) if value < 1 else 1.0
    return value - low, high - value
