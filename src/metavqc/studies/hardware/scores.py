"""What a row of results says, whether the expectations are ideal, emulated or live."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import binomtest, t

Row = dict[str, Any]
Decide = Callable[[np.ndarray], np.ndarray]  # expectations to the classes' probabilities


def score_classifier(
    measured: np.ndarray,
    ideal: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
    decide: Decide,
) -> Row:
    """Scores expectations [samples, outputs] against the labels and the ideal expectations."""
    predicted, ideally = (decide(values).argmax(axis=1) for values in (measured, ideal))
    right = predicted == labels
    # Rows of one group, such as a patient, are not independent, so the interval counts groups.
    count = len(labels) if groups is None else len(np.unique(groups))
    interval = binomtest(round(right.mean() * count), count).proportion_ci(method="wilson")
    return {
        "samples": len(labels),
        "groups": None if groups is None else count,
        "accuracy": float(right.mean()),
        "interval": [float(interval.low), float(interval.high)],
        "balanced_accuracy": float(np.mean([right[labels == c].mean() for c in np.unique(labels)])),
        "ideal_accuracy": float(np.mean(ideally == labels)),
        "majority_accuracy": float(np.bincount(labels).max() / len(labels)),
        "agreement": float(np.mean(predicted == ideally)),
        "expectation_error": _distance(measured, ideal),
    }


def score_episodes(returns: np.ndarray, ideal: np.ndarray) -> Row:
    """Scores each episode's return against that of the ideal circuit from the same start."""
    mean, count = float(returns.mean()), len(returns)
    margin = float(t.ppf(0.975, count - 1) * returns.std(ddof=1) / np.sqrt(count))
    return {
        "episodes": count,
        "return": mean,
        "interval": [mean - margin, mean + margin],
        "ideal_return": float(ideal.mean()),
    }


def score_steps(measured: np.ndarray, ideal: np.ndarray, gains: np.ndarray | None) -> Row:
    """Compares a policy's expectations [steps, outputs]. With `gains`, one action is the best."""
    agreement = None
    if gains is not None:
        agreement = float(np.mean((measured * gains).argmax(1) == (ideal * gains).argmax(1)))
    return {"agreement": agreement, "expectation_error": _distance(measured, ideal)}


def describe(row: Row) -> str:
    """A row, with its model's names, as lines for the console."""
    low, high = row["interval"]
    scaled = f", errors × {row['noise_scale']:g}" if row["noise_scale"] != 1 else ""
    task = row.get("environment") or row.get("title") or row["dataset"]
    trained = f", trained under {row['trained_on']}," if row.get("trained_on") else ""
    start = (
        f"{task}, {row['method']}{trained} on {row['device']}: {row['kind']} "
        f"({row['calibration']}{scaled})\n"
        f"  circuit   {row['qubits']} qubit(s), {row['two_qubit_gates']} two-qubit gate(s), "
        f"depth {row['depth']}\n"
    )
    if "return" not in row:
        return start + (
            f"  accuracy  {row['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f}) "
            f"on {row['samples']:,} test samples × {row['shots']:,} shots\n"
            f"  ideal     {row['ideal_accuracy']:.3f}, {row['agreement']:.0%} of predictions the "
            f"same\n  majority  {row['majority_accuracy']:.3f}"
        )
    basis = (
        f"on {row['episodes']:,} episodes, with {row['shots']:,} shots a step"
        if row["episodes"]
        else f"from {row['samples']:,} observations × {row['shots']:,} shots"
    )
    same = "" if row["agreement"] is None else f", {row['agreement']:.0%} of best actions the same"
    return start + (
        f"  return    {row['return']:.4g} (95% interval {low:.4g} to {high:.4g}) {basis}\n"
        f"  ideal     {row['ideal_return']:.4g}{same}\n"
        f"  random    {row['random_return']:.4g}"
    )


def _distance(measured: np.ndarray, ideal: np.ndarray) -> float:
    return round(float(np.abs(measured - ideal).mean()), 9)
