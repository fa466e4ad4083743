"""Estimates with 95% intervals, and comparisons between groups of seeds."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
RESAMPLES = 2000
CURVE_POINTS = 40
# With three seeds a side, even a clean sweep happens by chance one time in ten.
FEWEST_SEEDS = 4


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval if there is one, and the decimals worth showing."""

    value: float
    low: float | None = None
    high: float | None = None
    digits: int = 3

    @property
    def margins(self) -> tuple[float, float]:
        """The distances down and up to the ends of the interval."""
        if self.low is None or self.high is None:
            return 0.0, 0.0
        return max(self.value - self.low, 0.0), max(self.high - self.value, 0.0)

    @property
    def point(self) -> "Estimate":
        return Estimate(self.value, digits=self.digits)

    def within(self, lowest: float | None, highest: float | None) -> "Estimate":
        """The interval cut to the values that are possible."""
        if self.low is None or self.high is None:
            return self
        low = self.low if lowest is None else min(max(self.low, lowest), self.value)
        high = self.high if highest is None else max(min(self.high, highest), self.value)
        return replace(self, low=low, high=high)

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        value, low, high = (
            None if number is None else f"{number:z,.{self.digits}f}".replace("-", "−")
            for number in (self.value, self.low, self.high)
        )
        return f"{value}" if low is None else f"{value} [{low}, {high}]"


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    margin: np.ndarray  # half the 95% interval


def t_margin(values: ArrayLike) -> np.ndarray:
    """Half the Student-t interval of the mean along the first axis; zero for a single value."""
    values = np.asarray(values, dtype=float)
    if len(values) < 2:
        return np.zeros(values.shape[1:])
    return stats.t.isf(ALPHA / 2, len(values) - 1) * values.std(0, ddof=1) / math.sqrt(len(values))


def mean(values: ArrayLike, digits: int = 3) -> Estimate:
    values = np.asarray(values, dtype=float)
    centre, margin = float(values.mean()), float(t_margin(values))
    if len(values) < 2:
        return Estimate(centre, digits=digits)
    return Estimate(centre, centre - margin, centre + margin, digits)


def mean_curve(curves: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Curve:
    """The mean of step curves (x, y), on one thin grid.

    The grid starts once every run has a score. A run that stopped early keeps its last one.
    """
    start, end = max(x[0] for x, _ in curves), max(x[-1] for x, _ in curves)
    places = np.unique(np.geomspace(max(start, 1e-6), max(end, 1e-6), CURVE_POINTS))
    values = np.array([np.take(y, np.searchsorted(x, places, "right") - 1) for x, y in curves])
    return Curve(places, values.mean(0), t_margin(values))


def interquartile_mean(strata: Sequence[np.ndarray], digits: int = 3) -> Estimate:
    """The mean of the middle half of all scores, with a stratified percentile bootstrap.

    Agarwal et al., NeurIPS 2021. A stratum holds the seeds of one environment.
    """

    def statistic(*samples: np.ndarray, axis: int = -1) -> np.ndarray:
        return stats.trim_mean(np.concatenate(samples, axis=axis), 0.25, axis=axis)

    value = float(statistic(*strata))
    if min(map(len, strata)) < FEWEST_SEEDS:
        return Estimate(value, digits=digits)
    low, high = stats.bootstrap(
        strata,
        statistic,
        n_resamples=RESAMPLES,
        batch=500,
        confidence_level=1 - ALPHA,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value, float(low), float(high), digits)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> float:
    """The probability that a run of `first` beats a run of `second`. A tie counts as half."""
    second = np.sort(second)
    halves = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
    return float(halves.mean() / (2 * len(second)))


def clear_differences(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[int]:
    """For each pair, 1 or -1 if the first or the second scores clearly higher, and else 0.

    Each takes a two-sided Mann-Whitney test. Benjamini-Hochberg holds the false discoveries among
    them to 5%, so that many comparisons do not produce a winner by chance.
    """
    if not pairs:
        return []
    adjusted = stats.false_discovery_control([_p_value(*pair) for pair in pairs])
    signs = [1 if probability_of_improvement(*pair) > 0.5 else -1 for pair in pairs]
    return [sign if p < ALPHA else 0 for sign, p in zip(signs, adjusted, strict=True)]


def clear_wins(groups: Sequence[np.ndarray]) -> np.ndarray:
    """[i, j] is true where group i scores clearly above group j, with all pairs tested together."""
    wins = np.zeros((len(groups), len(groups)), dtype=bool)
    pairs = list(itertools.combinations(range(len(groups)), 2))
    signs = clear_differences([(groups[i], groups[j]) for i, j in pairs])
    for (i, j), sign in zip(pairs, signs, strict=True):
        wins[i, j], wins[j, i] = sign > 0, sign < 0
    return wins


def differs_from_published(values: np.ndarray, centre: float, deviation: float, runs: int) -> int:
    """1 or -1 if Welch's t-test puts `values` above or below a published mean, and else 0."""
    ours = values.mean(), values.std(ddof=1), len(values)
    test = stats.ttest_ind_from_stats(*ours, centre, deviation, runs, equal_var=False)
    return int(np.sign(test.statistic)) if test.pvalue < ALPHA else 0


def _p_value(first: np.ndarray, second: np.ndarray) -> float:
    if min(len(first), len(second)) < FEWEST_SEEDS or np.ptp(np.concatenate([first, second])) == 0:
        return 1.0
    # With ties SciPy approximates, and can go below the least that so few seeds can show.
    least = 2 / math.comb(len(first) + len(second), len(first))
    return max(float(stats.mannwhitneyu(first, second).pvalue), least)


def profile(strata: Sequence[np.ndarray], thresholds: np.ndarray) -> np.ndarray:
    """The share of runs that score at least each threshold, with strata weighted equally."""
    return np.mean([1 - np.searchsorted(np.sort(s), thresholds) / len(s) for s in strata], axis=0)
