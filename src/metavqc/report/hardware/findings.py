"""The sentences of the hardware report, computed from its cells."""

from collections.abc import Iterator, Sequence

from metavqc.report.groups import group_by
from metavqc.report.hardware import published
from metavqc.report.hardware.cells import Cell
from metavqc.report.statistics import Estimate
from metavqc.report.words import counted, listed, span


def headlines(cells: Sequence[Cell]) -> Iterator[str]:
    kinds = group_by(cells, lambda cell: cell.key.kind)
    for kind in "emulated", "live":
        if kind in kinds:
            devices = counted(len({cell.key.device for cell in kinds[kind]}), f"{kind} device")
            groups = group_by(kinds[kind], lambda cell: cell.classifier)
            effects = [f"{_effect(group)} for {name}" for name, group in groups.items()]
            yield f"On {devices}, accuracy differs from the ideal by {listed(effects)}."
    margin = max(max(cell.accuracy.margins) for cell in cells)
    samples = span((cell.key.samples for cell in cells), "test sample")
    yield f"With {samples}, an accuracy is itself uncertain by up to {margin:.2f}."
    if "live" not in kinds:
        yield "Nothing ran on a real device."


def classifier_verdict(cells: Sequence[Cell]) -> Iterator[str]:
    """How one classifier fares, from its cells on devices."""
    for kind, group in group_by(cells, lambda cell: cell.key.kind).items():
        worst = min(group, key=lambda cell: cell.mean("agreement"))
        agreement = worst.mean("agreement")
        if agreement == 1:
            yield f"On {kind} devices, every prediction equals the ideal one."
        else:
            percent = int(round(100 * agreement, 6))  # rounded down, as "at least" needs
            yield (
                f"On {kind} devices, at least {percent}% of predictions equal the "
                f"ideal ones; the fewest are for {worst.key.dataset} on {worst.key.device}."
            )
    sizes = [size for cell in cells if (size := cell.count("two_qubit_gates"))]
    if sizes:
        low, high = (str(pick(sizes, key=lambda size: size.value)) for pick in (min, max))
        count = high if low == high else f"{low} to {high}"
        yield f"Its compiled circuits have {count} native two-qubit gate{'s' * (count != '1')}."


def against_published(cells: Sequence[Cell]) -> Iterator[str]:
    """From the cells of the paper's classifier."""
    yield (
        f"The paper reports an accuracy of {published.ACCURACY['ideal']} on {published.DATASET}, "
        "the same in simulation and on two real devices."
    )
    if all(cell.key.dataset != published.DATASET for cell in cells):
        yield "That data set is not in this study, so only the change from ideal can be compared."
    shared = [c for c in cells if c.key.kind != "ideal" and c.key.device in published.ACCURACY]
    for kind, group in group_by(shared, lambda cell: cell.key.kind).items():
        devices = listed(dict.fromkeys(cell.key.device for cell in group))
        yield f"On {kind} {devices}, our accuracy differs from the ideal by {_effect(group)}."


def _effect(cells: Sequence[Cell]) -> str:
    changes = sorted(round(cell.change, 3) for cell in cells)
    low, high = (f"{'+' * (c > 0)}{Estimate(c)}" for c in (changes[0], changes[-1]))
    return low if low == high else f"{low} to {high}"
