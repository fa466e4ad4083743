"""The sentences of the hardware report, computed from its cells."""

from collections.abc import Iterator

import pandas as pd

from metavqc.report.hardware import published
from metavqc.report.statistics import Estimate
from metavqc.report.words import counted, listed, span


def headlines(cells: pd.DataFrame) -> Iterator[str]:
    for kind, group in cells[cells.kind != "ideal"].groupby("kind"):
        devices = counted(group.device.nunique(), f"{kind} device")
        effects = group.groupby("classifier", sort=False).change.agg(_effect)
        each = listed(f"{effect} for {name}" for name, effect in effects.items())
        yield f"On {devices}, accuracy differs from the ideal by {each}."
    margin = max(max(accuracy.margins) for accuracy in cells.accuracy)
    samples = span(cells.samples, "test sample")
    yield f"With {samples}, an accuracy is itself uncertain by up to {margin:.2f}."
    if "live" not in set(cells.kind):
        yield "Nothing ran on a real device."


def classifier_verdict(cells: pd.DataFrame) -> Iterator[str]:
    """How one classifier fares, from its cells on devices."""
    for kind, group in cells.groupby("kind"):
        worst = group.loc[group.agreement.astype(float).idxmin()]
        if worst.agreement == 1:
            yield f"On {kind} devices, every prediction equals the ideal one."
        else:
            percent = int(round(100 * worst.agreement, 6))  # rounded down, as "at least" needs
            yield (
                f"On {kind} devices, at least {percent}% of predictions equal the "
                f"ideal ones; the fewest are for {worst.dataset} on {worst.device}."
            )
    low, high = (str(pick(cells.two_qubit_gates, key=float)) for pick in (min, max))
    count = high if low == high else f"{low} to {high}"
    yield f"Its compiled circuits have {count} native two-qubit gate{'s' * (count != '1')}."


def against_published(cells: pd.DataFrame) -> Iterator[str]:
    """From the cells of the paper's classifier."""
    yield (
        f"The paper reports an accuracy of {published.ACCURACY['ideal']} on {published.DATASET}, "
        "the same in simulation and on two real devices."
    )
    if published.DATASET not in set(cells.dataset):
        yield "That data set is not in this study, so only the change from ideal can be compared."
    shared = cells[(cells.kind != "ideal") & cells.device.isin(published.ACCURACY)]
    for kind, group in shared.groupby("kind"):
        devices, effect = listed(group.device.unique()), _effect(group.change)
        yield f"On {kind} {devices}, our accuracy differs from the ideal by {effect}."


def _effect(changes: pd.Series) -> str:
    ends = round(changes.min(), 3), round(changes.max(), 3)
    low, high = (f"{'+' * bool(change > 0)}{Estimate(change)}" for change in ends)
    return low if low == high else f"{low} to {high}"
