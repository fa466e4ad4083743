"""The sentences of the RL report, computed from its cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from metavqc.report import statistics
from metavqc.report.groups import group_by
from metavqc.report.rl import published
from metavqc.report.rl.cells import Cell, leaders
from metavqc.report.statistics import FEWEST_SEEDS, Estimate
from metavqc.report.words import counted, listed, span, too_few


def headlines(cells: Sequence[Cell]) -> Iterator[str]:
    contests = []
    for environment, members in group_by(cells, lambda cell: cell.environment).items():
        bests = []
        for preset, rivals in _circuit_presets(members).items():
            top = leaders(rivals)
            who = top[0].name if len(top) == 1 else f"{len(top)} optimizers tie"
            bests.append(f"{top[0].mean(top[0].held_out).point} with the {preset} preset ({who})")
            contests += [rivals] * (len(rivals) > 1)
        chance = Estimate(members[0].random_actions, digits=environment.digits)
        yield (
            f"On {environment.name}, the highest mean held-out return is {listed(bests)}; "
            f"random actions score {chance}."
        )
    clear = [rivals for rivals in contests if len(_beaten(rivals)) == len(rivals) - 1]
    if _has_few_seeds(cells):
        yield f"{too_few(_counts(cells))} how sure any of this is."
    elif clear:
        wins = [f"{leaders(r)[0].name} on {r[0].environment.name} ({r[0].preset})" for r in clear]
        yield (
            f"With {_seeds(cells)}, the lead over every rival is clear in {len(clear)} of "
            f"{counted(len(contests), 'case')}: {listed(wins)}."
        )
    elif contests:
        yield f"With {_seeds(cells)}, no single optimizer is clearly ahead of all its rivals."


def environment_verdicts(cells: Sequence[Cell]) -> Iterator[str]:
    """What won on one environment: within each preset, between presets, and against the control."""
    presets = _circuit_presets(cells)
    for preset, rivals in presets.items():
        yield " ".join(_ranking(preset, rivals))
    for preset, rivals in presets.items():
        if preset != published.PRESET and published.PRESET in presets:
            yield from _against_paper(rivals, presets[published.PRESET])
    for control in cells:
        if control.is_classical and not presets.get(control.preset):
            yield _against_control(control, [c for c in cells if not c.is_classical])


def against_published(cells: Sequence[Cell]) -> Iterator[str]:
    """How one environment's cells of the paper preset compare with Table II."""
    known = [(cell, cell.published) for cell in cells if cell.published]
    if known and _has_few_seeds(cells):
        yield f"{too_few(_counts(cells))} whether our P_max matches Table II."
    elif known:
        signs = group_by(
            known,
            lambda pair: statistics.differs_from_published(
                pair[0].p_max, pair[1].p_max, pair[1].stability, published.RUNS
            ),
        )
        verbs = {0: "cannot be told from Table II's", 1: "is higher", -1: "is lower"}
        if 0 not in signs:
            verbs[max(signs)] += " than Table II's"
        parts = [
            f"{verb} for {listed(cell.name for cell, _ in signs[sign])}"
            for sign, verb in verbs.items()
            if sign in signs
        ]
        yield f"Our P_max {'; it '.join(parts)}."
    best, held_out = (
        Estimate(float(np.concatenate(returns).mean()), digits=cells[0].environment.digits)
        for returns in ([cell.p_max for cell in cells], [cell.held_out for cell in cells])
    )
    runs = counted(sum(len(cell.runs) for cell in cells), "run")
    yield f"Over {runs}, P_max averages {best}, and the same champions score {held_out} held out."


def _circuit_presets(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """Cells by preset, without the classical control unless nothing else ran."""
    circuits = [cell for cell in cells if not cell.is_classical]
    return group_by(circuits or cells, lambda cell: cell.preset)


def _ranking(preset: str, rivals: Sequence[Cell]) -> Iterator[str]:
    top = leaders(rivals)
    score, opening = top[0].mean(top[0].held_out), f"With the {preset} preset,"
    if len(rivals) == 1:
        yield f"{opening} {top[0].name} is the only optimizer, and its held-out return is {score}."
        return
    if len(top) == 1:
        yield f"{opening} {top[0].name} has the highest mean held-out return, {score}."
    else:
        who = f"all {len(top)} optimizers" if len(top) == len(rivals) else _names(top)
        yield f"{opening} {who} tie at a mean held-out return of {score.point}."
    subject, it = ("It is", "it") if len(top) == 1 else ("They are", "them")
    beaten, others = _beaten(rivals), len(rivals) - len(top)
    if _has_few_seeds(rivals):
        yield f"{too_few(_counts(rivals))} the optimizers apart."
    elif len(beaten) == others > 0:
        yield f"{subject} clearly ahead of {_names(beaten) if others < 4 else 'all the others'}."
    elif beaten:
        rest = f"{_seeds(rivals)} cannot tell {it} from the rest"
        yield f"{subject} clearly ahead of {_names(beaten)}; {rest}."
    elif others:
        yield f"{subject} not clearly ahead of any other in {_seeds(rivals)}."


def _beaten(rivals: Sequence[Cell]) -> list[Cell]:
    """The cells that every leader clearly beats."""
    wins = statistics.clear_wins([cell.ranked for cell in rivals])
    top = [rivals.index(cell) for cell in leaders(rivals)]
    return [cell for index, cell in enumerate(rivals) if wins[top, index].all()]


def _against_paper(cells: Sequence[Cell], paper: Sequence[Cell]) -> Iterator[str]:
    pairs = [(new, old) for new in cells for old in paper if new.optimizer == old.optimizer]
    if pairs and not _has_few_seeds([*cells, *paper]):
        signs = statistics.clear_differences([(new.ranked, old.ranked) for new, old in pairs])
        yield (
            f"Of the {counted(len(pairs), 'optimizer')} in both presets, {cells[0].preset} is "
            f"clearly better than {published.PRESET} for {signs.count(1) or 'none'} and clearly "
            f"worse for {signs.count(-1) or 'none'}."
        )


def _against_control(control: Cell, circuits: Sequence[Cell]) -> str:
    weights = counted(control.runs[0].record["weights"], "weight")
    opening = (
        f"The classical control, a network of {weights} trained by {control.name}, scores "
        f"{control.mean(control.held_out)}"
    )
    alike = [cell for cell in circuits if cell.optimizer == control.optimizer]
    if not alike or _has_few_seeds([control, *alike]):
        return f"{opening}."
    circuit = leaders(alike)[0]
    (sign,) = statistics.clear_differences([(control.ranked, circuit.ranked)])
    relation = {1: "is clearly above", -1: "is clearly below", 0: "cannot be told from"}[sign]
    if len(leaders([control, circuit])) == 2:
        relation = "ties with"
    return (
        f"{opening}, which {relation} the {circuit.preset} circuit's "
        f"{circuit.mean(circuit.held_out).point} under the same optimizer."
    )


def _counts(cells: Sequence[Cell]) -> list[int]:
    return [len(cell.runs) for cell in cells]


def _has_few_seeds(cells: Sequence[Cell]) -> bool:
    return min(_counts(cells)) < FEWEST_SEEDS


def _seeds(cells: Sequence[Cell]) -> str:
    return span(_counts(cells), "seed")


def _names(cells: Sequence[Cell]) -> str:
    return listed(cell.name for cell in cells)
