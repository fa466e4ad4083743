"""The points of a search's front, as its run stores them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store.files import pack_json, unpack_json
from metavqc.store.runs import Run

_OF_THE_CHAMPION = ("test_predicted", "test_ranks", "test_probabilities")


def with_front(
    run: Run,
    front: dict[str, list[float]],
    gates: Sequence[np.ndarray],
    records: list[dict[str, Any]],
) -> Run:
    """With front.csv, each point's gates, and what each point's record has of its own."""
    stored = {"front_gates": np.concatenate(gates), "front_records": pack_json(records)}
    arrays = run.arrays | {"champion": run.arrays["champion"] | stored}
    return replace(run, arrays=arrays, front=front)


def at_point(run: Run, point: int | None) -> Run:
    """The run with that row of its front.csv in place of its champion. None changes nothing."""
    if point is None:
        return run
    if not run.front:
        raise UserError("this run has no front to take a point from; the preset `search` makes one")
    sizes = [int(size) for size in run.front["gates"]]
    if not isinstance(point, int | np.integer) or not 0 <= point < len(sizes):
        raise UserError(
            f"point should be from 0 to {len(sizes) - 1}, as in front.csv, not {point!r}"
        )
    if point == run.record["point"]:
        return run
    champion, first = run.arrays["champion"], sum(sizes[:point])
    gates = champion["front_gates"][first : first + sizes[point]]
    arrays = {
        stem: {key: array for key, array in own.items() if key not in _OF_THE_CHAMPION}
        for stem, own in run.arrays.items()
    }
    arrays["champion"]["program_gates"] = gates
    record = run.record | unpack_json(champion["front_records"])[point] | {"point": int(point)}
    return replace(run, record=record, arrays=arrays)
