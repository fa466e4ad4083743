"""The comparisons and sentences of the classification report, computed from its cells."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from metavqc.report.classification import published
from metavqc.report.classification.cells import (
    Cell,
    by_dataset,
    chosen,
    circuits,
    controls,
    of_paper,
)
from metavqc.report.groups import group_by
from metavqc.report.statistics import FEWEST_SEEDS, Estimate
from metavqc.report.words import counted, listed, method_name, too_few

# For each pair of names, the first one's gain in test balanced accuracy on each data set.
Contrasts = Mapping[tuple[str, str], Mapping[str, Estimate]]
AGAINST_CONTROL = "the chosen circuit", "the chosen classical control"


def contrasts(cells: Sequence[Cell]) -> Contrasts:
    """The questions that the study asks. Each side is fixed, or chosen on validation data."""
    found: dict[tuple[str, str], dict[str, Estimate]] = {}
    for dataset, members in by_dataset(cells).items():
        sides = {AGAINST_CONTROL: (chosen(circuits(members)), chosen(controls(members)))}
        search, name = of_paper(members, published.SEARCH), method_name(published.SEARCH)
        for preset, group in group_by(circuits(members), lambda cell: cell.preset).items():
            if preset != published.PRESET:
                sides[f"the {preset} preset's circuit", name] = chosen(group), search
        for rival in published.GRADIENT, published.RANDOM:
            sides[name, method_name(rival)] = search, of_paper(members, rival)
        for names, (first, second) in sides.items():
            if first and second and (gain := first[0].gain_over(second[0])):
                found.setdefault(names, {})[dataset] = gain
    return found


def contrast(names: tuple[str, str], gains: Mapping[str, Estimate]) -> str:
    signs = group_by(gains, lambda dataset: _sign(gains[dataset], 0))
    parts = []
    for sign, verdict in (1, "clearly ahead"), (-1, "clearly behind"), (0, "not clearly different"):
        if sign in signs:
            everywhere = len(signs[sign]) == len(gains) > 2
            count = f"{'all' if sign else 'any of the'} {len(gains)} data sets"
            parts.append(f"{verdict} on {count if everywhere else listed(signs[sign])}")
    return f"Against {names[1]}, {names[0]} is {'; '.join(parts)}."


def headlines(cells: Sequence[Cell], found: Contrasts, absent: Sequence[str]) -> Iterator[str]:
    winners = []
    for dataset, members in by_dataset(circuits(cells)).items():
        top = chosen(members)
        who = f"{top[0].name}, {top[0].preset}"
        scores = sorted(round(cell.test.balanced_accuracy.value, 3) for cell in top)
        score = f"{scores[0]:.3f}" + (f" to {scores[-1]:.3f}" if scores[0] < scores[-1] else "")
        winners.append(
            f"{score} on {dataset} ({who if len(top) == 1 else f'{len(top)} methods tie'})"
        )
    if winners:
        opening = "The circuit chosen on validation data has a test balanced accuracy of"
        yield f"{opening} {listed(winners)}."
    if AGAINST_CONTROL in found:
        yield contrast(AGAINST_CONTROL, found[AGAINST_CONTROL])
    yield from few_seeds(cells)
    if absent:
        yield f"{counted(len(absent), 'listed data set')} {'are' if absent[1:] else 'is'} absent."


def few_seeds(cells: Sequence[Cell]) -> Iterator[str]:
    seeds = [len(cell.runs) for cell in circuits(cells)]
    if seeds and min(seeds) < FEWEST_SEEDS:
        yield (
            f"{too_few(seeds)} how methods compare in general; this describes only the circuits "
            "that were trained."
        )


def against_published(cells: Sequence[Cell]) -> Iterator[str]:
    known = [(cell, value) for cell in cells if (value := cell.published("test")) is not None]
    if not known:
        yield "No published figure applies to these runs."
        return
    signs = group_by(known, lambda pair: _sign(pair[0].test.accuracy, pair[1]))
    yield (
        f"Of {counted(len(known), 'published test result')}, our 95% interval holds "
        f"{len(signs.get(0, [])) or 'none'}."
    )
    for sign, side in (1, "above"), (-1, "below"):
        if sign in signs:
            groups = by_dataset(cell for cell, _ in signs[sign])
            where = [f"on {name} ({', '.join(c.name for c in g)})" for name, g in groups.items()]
            yield f"It lies {side} the published accuracy {listed(where)}."
    for dataset, group in by_dataset(cell for cell, _ in known).items():
        sizes = group[0].test.confusions[0].sum(1)
        share = sizes.max() / sizes.sum()
        weak = [c.name for c in group if (c.published("test") or 0) <= round(share, 2)]
        if weak:
            yield (
                f"On {dataset}, the largest class is {share:.3f} of the test split, which the "
                f"published accuracy of {listed(weak)} does not exceed."
            )


def against_references(cells: Sequence[Cell]) -> Iterator[str]:
    for dataset, members in by_dataset(circuits(c for c in cells if c.is_published_task)).items():
        if dataset in published.REFERENCES:
            best = chosen(members)[0]
            auc = best.test.auc
            yield f"On {dataset}, {best.label} has a test AUC of {auc}."
            others = published.REFERENCES[dataset]
            for sign, verb in (1, "lies above"), (0, "holds"), (-1, "lies below"):
                if names := [f"{o.auc} for {o.name}" for o in others if _sign(auc, o.auc) == sign]:
                    yield f"That interval {verb} the published {listed(names)}."


def readings(varied: Sequence[Cell], baselines: Mapping[str, Cell]) -> Iterator[str]:
    gains = [
        (gain, cell)
        for cell in varied
        if cell.dataset in baselines and (gain := cell.gain_over(baselines[cell.dataset]))
    ]
    if gains:
        clear = sum(_sign(gain, 0) != 0 for gain, _ in gains)
        largest, cell = max(gains, key=lambda pair: abs(pair[0].value))
        yield (
            f"Other readings of the paper clearly move {cell.name}'s test balanced accuracy in "
            f"{clear or 'none'} of {counted(len(gains), 'case')}, each tested alone. The largest "
            f"move is {largest}, on {cell.dataset} with the reading '{cell.reading}'."
        )


def light_cone(cells: Sequence[Cell]) -> Iterator[str]:
    for label, group in group_by(of_paper(cells, published.SEARCH), lambda c: c.name).items():
        records = [run.record for cell in group for run in cell.runs]
        gates, live = (np.mean([r[key] for r in records]) for key in ("gates", "effective_gates"))
        read = np.mean([len(record["features_read"]) for record in records])
        yield (
            f"On average over {counted(len(records), 'champion')} of {label}, {live:.1f} of "
            f"{gates:.1f} gates can reach the measurement, and {read:.1f} of "
            f"{group[0].config['data']['features']} features are read."
        )


def _sign(estimate: Estimate, value: float) -> int:
    """1 or -1 if the whole interval is above or below `value`, and else 0."""
    down, up = estimate.margins
    return int(estimate.value - down > value) - int(estimate.value + up < value)
