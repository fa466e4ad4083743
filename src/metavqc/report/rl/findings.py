"""The sentences of the RL report, computed from its cells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metavqc.report import statistics
from metavqc.report.cells import first, split
from metavqc.report.rl import published
from metavqc.report.rl.summary import leaders
from metavqc.report.statistics import FEWEST_SEEDS, Estimate
from metavqc.report.words import counted, listed, span, too_few


def headlines(cells: pd.DataFrame) -> Iterator[str]:
    contests = []
    for members in split(cells, "environment"):
        bests = []
        for rivals in split(_circuits(members), "preset"):
            top, best = leaders(rivals), first(leaders(rivals))
            who = best.label if len(top) == 1 else f"{len(top)} optimizers tie"
            bests.append(f"{best.held_out.point} with the {best.preset} preset ({who})")
            contests += [rivals] * (len(rivals) > 1)
        random = Estimate(first(members).random_actions, digits=best.digits)
        yield (
            f"On {best.environment}, the highest mean held-out return is {listed(bests)}; "
            f"random actions score {random}."
        )
    clear = [
        first(leaders(rivals)) for rivals in contests if len(_beaten(rivals)) == len(rivals) - 1
    ]
    seeds = span(cells.seeds, "seed")
    if cells.seeds.min() < FEWEST_SEEDS:
        yield f"{too_few(cells.seeds)} how sure any of this is."
    elif clear:
        wins = [f"{best.label} on {best.environment} ({best.preset})" for best in clear]
        yield (
            f"With {seeds}, the lead over every rival is clear in {len(clear)} of "
            f"{counted(len(contests), 'case')}: {listed(wins)}."
        )
    elif contests:
        yield f"With {seeds}, no single optimizer is clearly ahead of all its rivals."


def environment_verdicts(cells: pd.DataFrame) -> Iterator[str]:
    """What won on one environment: within each preset, between presets, and against the control."""
    circuits = _circuits(cells)
    for rivals in split(circuits, "preset"):
        yield " ".join(_ranking(rivals))
    is_paper = circuits.preset == published.PRESET
    for rivals in split(circuits[~is_paper], "preset"):
        yield from _against_paper(rivals, circuits[is_paper])
    for _, control in cells.drop(circuits.index).iterrows():
        yield _against_control(control, circuits[circuits.optimizer == control.optimizer])


def against_published(cells: pd.DataFrame) -> Iterator[str]:
    """How one environment's cells of the paper preset compare with Table II."""
    known = cells[cells.published_p_max.notna()]
    if len(known) and cells.seeds.min() < FEWEST_SEEDS:
        yield f"{too_few(cells.seeds)} whether our P_max matches Table II."
    elif len(known):
        signs = [
            statistics.differs_from_published(
                cell.bests,
                cell.published_p_max.value,
                cell.published_stability.value,
                published.RUNS,
            )
            for cell in known.itertuples()
        ]
        names = known.label.groupby(np.array(signs)).agg(listed)
        verbs = {0: "cannot be told from Table II's", 1: "is higher", -1: "is lower"}
        if 0 not in signs:
            verbs[max(signs)] += " than Table II's"
        parts = [f"{verb} for {names[sign]}" for sign, verb in verbs.items() if sign in signs]
        yield f"Our P_max {'; it '.join(parts)}."
    best, held_out = (
        Estimate(np.concatenate(list(returns)).mean(), digits=first(cells).digits)
        for returns in (cells.bests, cells.returns)
    )
    runs = counted(cells.seeds.sum(), "run")
    yield f"Over {runs}, P_max averages {best}, and the same champions score {held_out} held out."


def _circuits(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the classical control, unless nothing else ran."""
    circuits = cells[cells.encoding != "classical"]
    return cells if circuits.empty else circuits


def _ranking(rivals: pd.DataFrame) -> Iterator[str]:
    top, best = leaders(rivals), first(leaders(rivals))
    score, opening = best.held_out, f"With the {best.preset} preset,"
    if len(rivals) == 1:
        yield f"{opening} {best.label} is the only optimizer, and its held-out return is {score}."
        return
    if len(top) == 1:
        yield f"{opening} {best.label} has the highest mean held-out return, {score}."
    else:
        who = f"all {len(top)} optimizers" if len(top) == len(rivals) else listed(top.label)
        yield f"{opening} {who} tie at a mean held-out return of {score.point}."
    subject, it = ("It is", "it") if len(top) == 1 else ("They are", "them")
    beaten, others, seeds = _beaten(rivals), len(rivals) - len(top), span(rivals.seeds, "seed")
    if rivals.seeds.min() < FEWEST_SEEDS:
        yield f"{too_few(rivals.seeds)} the optimizers apart."
    elif len(beaten) == others > 0:
        yield f"{subject} clearly ahead of {listed(beaten) if others < 4 else 'all the others'}."
    elif beaten:
        rest = f"{seeds} cannot tell {it} from the rest"
        yield f"{subject} clearly ahead of {listed(beaten)}; {rest}."
    elif others:
        yield f"{subject} not clearly ahead of any other in {seeds}."


def _beaten(rivals: pd.DataFrame) -> list[str]:
    """The optimizers that every leader clearly beats."""
    wins = statistics.clear_wins(list(rivals.ranked))
    return list(rivals.label[wins[rivals.index.isin(leaders(rivals).index)].all(0)])


def _against_paper(cells: pd.DataFrame, paper: pd.DataFrame) -> Iterator[str]:
    pairs = cells.merge(paper, on="optimizer")
    if len(pairs) and min(*cells.seeds, *paper.seeds) >= FEWEST_SEEDS:
        signs = statistics.clear_differences(list(zip(pairs.ranked_x, pairs.ranked_y, strict=True)))
        yield (
            f"Of the {counted(len(pairs), 'optimizer')} in both presets, {first(cells).preset} is "
            f"clearly better than {published.PRESET} for {signs.count(1) or 'none'} and clearly "
            f"worse for {signs.count(-1) or 'none'}."
        )


def _against_control(control: pd.Series, alike: pd.DataFrame) -> str:
    opening = (
        f"The classical control, a network of {counted(control.parameters, 'weight')} trained by "
        f"{control.label}, scores {control.held_out}"
    )
    if alike.empty or min(control.seeds, *alike.seeds) < FEWEST_SEEDS:
        return f"{opening}."
    circuit = first(leaders(alike))
    (sign,) = statistics.clear_differences([(control.ranked, circuit.ranked)])
    relation = {1: "is clearly above", -1: "is clearly below", 0: "cannot be told from"}[sign]
    if str(control.held_out.point) == str(circuit.held_out.point):
        relation = "ties with"
    return (
        f"{opening}, which {relation} the {circuit.preset} circuit's "
        f"{circuit.held_out.point} under the same optimizer."
    )
