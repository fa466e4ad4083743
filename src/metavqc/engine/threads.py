"""Spreads a large batch over threads. Kernels release the GIL, and any split gives one result."""

import os
import threading
from collections.abc import Callable
from itertools import pairwise

WORTHWHILE = 1e-3  # seconds of work below which starting threads costs more than it saves
_PIECES = 4  # for each thread, so that uneven pieces even out
_inside = threading.local()


def thread_count() -> int:
    """OMP_NUM_THREADS, which Snakemake sets for each job, or else the cores open to us."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    if setting.isdecimal():
        return max(1, int(setting))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    work: Callable[[int, int], object], count: int, seconds: float, step: int = 1
) -> None:
    """Calls work(start, stop) on pieces of range(count), cut at multiples of `step`.

    `seconds` is a rough estimate of the whole.
    """
    if seconds < WORTHWHILE or count <= step or hasattr(_inside, "pool") or thread_count() == 1:
        work(0, count)
        return
    from concurrent.futures import ThreadPoolExecutor

    threads = thread_count()
    pieces = min(_PIECES * threads, max(2, int(seconds / WORTHWHILE)))
    size = -(-count // (pieces * step)) * step
    with ThreadPoolExecutor(threads, initializer=lambda: setattr(_inside, "pool", True)) as pool:
        list(pool.map(lambda ends: work(*ends), pairwise([*range(0, count, size), count])))
