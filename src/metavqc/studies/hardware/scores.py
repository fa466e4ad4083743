"""What a row of results says, whether the expectations are ideal, emulated or live."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import binomtest

Decide = Callable[[np.ndarray], np.ndarray]  # expectations to the classes' probabilities


def score(
    measured: np.ndarray, ideal: np.ndarray, labels: np.ndarray, decide: Decide
) -> dict[str, Any]:
    """Scores expectations [samples, outputs] against the labels and the ideal expectations."""
    predicted, ideally = (decide(values).argmax(axis=1) for values in (measured, ideal))
    right = predicted == labels
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return {
        "samples": len(labels),
        "accuracy": float(right.mean()),
        "interval": [float(interval.low), float(interval.high)],
        "balanced_accuracy": float(np.mean([right[labels == c].mean() for c in np.unique(labels)])),
        "ideal_accuracy": float(np.mean(ideally == labels)),
        "majority_accuracy": float(np.bincount(labels).max() / len(labels)),
        "agreement": float(np.mean(predicted == ideally)),
        "expectation_error": round(float(np.abs(measured - ideal).mean()), 9),
    }


def describe(row: dict[str, Any]) -> str:
    """A row, with its classifier's names, as lines for the console."""
    low, high = row["interval"]
    scaled = f", errors × {row['noise_scale']:g}" if row["noise_scale"] != 1 else ""
    return (
        f"{row['dataset']}, {row['method']} on {row['device']}: {row['kind']} "
        f"({row['calibration']}{scaled})\n"
        f"  circuit   {row['qubits']} qubit(s), {row['two_qubit_gates']} two-qubit gate(s), "
        f"depth {row['depth']}\n"
        f"  accuracy  {row['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f}) "
        f"on {row['samples']:,} test samples × {row['shots']:,} shots\n"
        f"  ideal     {row['ideal_accuracy']:.3f}, {row['agreement']:.0%} of predictions the same\n"
        f"  majority  {row['majority_accuracy']:.3f}"
    )
