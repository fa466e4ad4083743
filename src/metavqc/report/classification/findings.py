"""The comparisons and sentences of the classification report, computed from its cells."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from metavqc.report.cells import first, split
from metavqc.report.classification import published
from metavqc.report.classification.summary import SIZES, circuits, controls, gain, leaders, of_paper
from metavqc.report.statistics import FEWEST_SEEDS, Estimate
from metavqc.report.words import counted, listed, method_name, too_few

AGAINST_CONTROL = "the chosen circuit", "the chosen classical control"


def contrasts(cells: pd.DataFrame) -> pd.DataFrame:
    """The questions that the study asks: the gain of `subject` over `rival` on each data set.

    Each side is fixed, or chosen on validation data.
    """
    rows = []
    for members in split(cells, "dataset"):
        sides = {AGAINST_CONTROL: (circuits(members), controls(members))}
        search, name = of_paper(members, published.SEARCH), method_name(published.SEARCH)
        for preset, group in circuits(members).groupby("preset", sort=False):
            if preset != published.PRESET:
                sides[f"the {preset} preset's circuit", name] = group, search
        for rival in published.GRADIENT, published.RANDOM:
            sides[name, method_name(rival)] = search, of_paper(members, rival)
        for names, groups in sides.items():
            pair = [first(leaders(group)) for group in groups if len(group)]
            if len(pair) == 2 and (found := gain(*pair)):
                rows.append((pair[0].dataset, *names, found, pair[0].runs + pair[1].runs))
    return pd.DataFrame(rows, columns=["dataset", "subject", "rival", "gain", "runs"])


def contrast(gains: pd.DataFrame) -> str:
    """One question's answer, from its rows of `contrasts`."""
    signs, parts = gains.gain.map(lambda found: _sign(found, 0)), []
    for sign, verdict in (1, "clearly ahead"), (-1, "clearly behind"), (0, "not clearly different"):
        if names := list(gains.dataset[signs == sign]):
            count = f"{'all' if sign else 'any of the'} {len(gains)} data sets"
            parts.append(f"{verdict} on {count if len(names) == len(gains) > 2 else listed(names)}")
    return f"Against {first(gains).rival}, {first(gains).subject} is {'; '.join(parts)}."


def headlines(cells: pd.DataFrame, found: pd.DataFrame, absent: Sequence[str]) -> Iterator[str]:
    winners = []
    for top in map(leaders, split(circuits(cells), "dataset")):
        best = first(top)
        who = f"{best.trainer}, {best.preset}" if len(top) == 1 else f"{len(top)} methods tie"
        scores = sorted(round(mean.value, 3) for mean in top.test_balanced_accuracy)
        score = f"{scores[0]:.3f}" + (f" to {scores[-1]:.3f}" if scores[0] < scores[-1] else "")
        winners.append(f"{score} on {best.dataset} ({who})")
    if winners:
        opening = "The circuit chosen on validation data has a test balanced accuracy of"
        yield f"{opening} {listed(winners)}."
    yield from map(contrast, split(found[found.subject == AGAINST_CONTROL[0]], "rival"))
    yield from few_seeds(cells)
    if absent:
        yield f"{counted(len(absent), 'listed data set')} {'are' if absent[1:] else 'is'} absent."


def few_seeds(cells: pd.DataFrame) -> Iterator[str]:
    if (circuits(cells).seeds < FEWEST_SEEDS).any():
        yield (
            f"{too_few(circuits(cells).seeds)} how methods compare in general; this describes only "
            "the circuits that were trained."
        )


def against_published(cells: pd.DataFrame) -> Iterator[str]:
    known = cells[cells.test_published.notna()]
    if known.empty:
        yield "No published figure applies to these runs."
        return
    signs = known.test_accuracy.combine(known.test_published, _sign)
    yield (
        f"Of {counted(len(known), 'published test result')}, our 95% interval holds "
        f"{(signs == 0).sum() or 'none'}."
    )
    for sign, side in (1, "above"), (-1, "below"):
        names = known[signs == sign].groupby("dataset", sort=False).trainer.agg(", ".join)
        if where := [f"on {dataset} ({methods})" for dataset, methods in names.items()]:
            yield f"It lies {side} the published accuracy {listed(where)}."
    for dataset, group in known.groupby("dataset", sort=False):
        share = np.bincount(first(group).labels).max() / len(first(group).labels)
        if weak := list(group.trainer[group.test_published <= round(share, 2)]):
            yield (
                f"On {dataset}, the largest class is {share:.3f} of the test split, which the "
                f"published accuracy of {listed(weak)} does not exceed."
            )


def against_references(cells: pd.DataFrame) -> Iterator[str]:
    known = cells[cells.is_published_task & cells.dataset.isin(published.REFERENCES)]
    for members in split(circuits(known), "dataset"):
        best = first(leaders(members))
        auc, others = best.test_auc, published.REFERENCES[best.dataset]
        yield f"On {best.dataset}, {best.label} has a test AUC of {auc}."
        for sign, verb in (1, "lies above"), (0, "holds"), (-1, "lies below"):
            if names := [f"{o.auc} for {o.name}" for o in others if _sign(auc, o.auc) == sign]:
                yield f"That interval {verb} the published {listed(names)}."


def readings(varied: pd.DataFrame, baselines: pd.DataFrame) -> Iterator[str]:
    gains = [
        (found, cell)
        for _, cell in varied.iterrows()
        for _, baseline in baselines[baselines.dataset == cell.dataset].iterrows()
        if (found := gain(cell, baseline))
    ]
    if gains:
        clear = sum(_sign(found, 0) != 0 for found, _ in gains)
        largest, cell = max(gains, key=lambda pair: abs(pair[0].value))
        yield (
            f"Other readings of the paper clearly move {cell.trainer}'s test balanced accuracy in "
            f"{clear or 'none'} of {counted(len(gains), 'case')}, each tested alone. The largest "
            f"move is {largest}, on {cell.dataset} with the reading '{cell.reading}'."
        )


def light_cone(cells: pd.DataFrame) -> Iterator[str]:
    for group in split(of_paper(cells, published.SEARCH), "method"):
        gates, live, read = np.average(group[list(SIZES)].map(float), 0, list(group.seeds))
        yield (
            f"On average over {counted(group.seeds.sum(), 'champion')} of {first(group).trainer}, "
            f"{live:.1f} of {gates:.1f} gates can reach the measurement, and {read:.1f} of "
            f"{first(group).features} features are read."
        )


def _sign(estimate: Estimate, value: float) -> int:
    """1 or -1 if the whole interval is above or below `value`, and else 0."""
    down, up = estimate.margins
    return int(estimate.value - down > value) - int(estimate.value + up < value)
