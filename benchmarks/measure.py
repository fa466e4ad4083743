"""Timing, and the rows of the Markdown tables that the benchmarks print."""

import os
import statistics
import time
from pathlib import Path

RAW = (
    Path(os.environ["METAVQC_TEST_DATA"], "data")
    if "METAVQC_TEST_DATA" in os.environ
    else Path("data/raw")
)


def once(function):
    """The result of one call, and its seconds."""
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def typical(function, seconds=0.4):
    """The median seconds of a warm call, over at least three."""
    times, spent = [], 0
    while len(times) < 3 or spent < seconds:
        times.append(once(function)[1])
        spent += times[-1]
    return statistics.median(times)


def alternating(*functions, seconds=0.3):
    """The least seconds of each warm call. They take turns, so that noise falls on all alike."""
    for function in functions:
        function()
    rounds, end = [], time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < end:
        rounds.append([once(function)[1] for function in functions])
    return [min(column) for column in zip(*rounds, strict=True)]


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def times(ratio):
    return f"{float(f'{ratio:.3g}'):,g}x"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def verdict(target, met):
    return f"{target}: {'met' if met else 'MISSED'}"


def comparison_header(unit):
    header("Work", f"metavqc, {unit}", "Peer", "Its time", "Ratio", "Target", "Its compilation")


def comparison(work, ours, peer, theirs, target=None, compilation=None):
    goal = verdict(times(target), theirs / ours >= target) if target else ""
    compiled = duration(compilation) if compilation else ""
    row(work, duration(ours), peer, duration(theirs), times(theirs / ours), goal, compiled)
