"""A finished loop's learning curve."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence

from metavqc.training.genomes import Candidate
from metavqc.training.loop import Loop, Point

VALIDATED = 20  # points of a curve


def learning_curve(
    loops: Sequence[Loop], validate: Callable[..., float] | None = None, last: float | None = None
) -> dict[str, list[float]]:
    """Columns for each field of a Point, and `validation`, which is NaN but at about 20 rows.

    There is a row for each improvement too. Several loops count as if they had advanced in step,
    with their accounts added and their fitness averaged. `validate` takes each loop's champion of
    the moment, long after training. `last` is its value at the end, where that is known.
    """
    validate = validate or (lambda champion: loops[0].problem.validate(*champion.decode()))
    histories = [sorted({*loop.improvements, *(s[0] for s in loop.snapshots)}) for loop in loops]
    begin = max(loop.snapshots[0][0].cost for loop in loops)
    longest = max(loops, key=lambda loop: loop.cost)
    steps = [longest.cost * (i + 1) / VALIDATED for i in range(VALIDATED)]
    validated = {max(begin, _snapshot(longest, cost)[0].cost) for cost in steps}
    costs = validated | {point.cost for loop in loops for point in loop.improvements}
    curve: dict[str, list[float]] = {name: [] for name in (*Point._fields, "validation")}
    scores: dict[bytes, float] = {}
    for cost in sorted(cost for cost in costs if cost >= max(h[0].cost for h in histories)):
        points = [h[bisect_right(h, cost, key=lambda point: point.cost) - 1] for h in histories]
        for name, values in zip(Point._fields, zip(*points, strict=True), strict=True):
            curve[name].append(sum(values) / len(values) if name == "best" else sum(values))
        score = math.nan
        if cost == longest.cost and last is not None:
            score = last
        elif cost in validated:
            champions = [_snapshot(loop, cost)[1] for loop in loops]
            key = b"".join(champion.vector.tobytes() for champion in champions)
            score = scores[key] if key in scores else scores.setdefault(key, validate(*champions))
        curve["validation"].append(score)
    return curve


def _snapshot(loop: Loop, cost: float) -> tuple[Point, Candidate]:
    """The latest one within that cost, or else the first."""
    later = bisect_right(loop.snapshots, cost, key=lambda snapshot: snapshot[0].cost)
    return loop.snapshots[max(0, later - 1)]
