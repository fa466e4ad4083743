"""Checkpoints as a journal of scores.

An optimizer repeats exactly from its seed, so a run resumes by being told its old scores again.
That serves any optimizer, a user's included, and no object has to be serialised.
"""

import contextlib
import time
import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store import files

INTERVAL = 10.0  # seconds between checkpoints; shorter runs write none


class Journal:
    """Remembers the results of a run's batches, in order, in numbered files under `folder`.

    `identity` is a JSON value that stands for everything on which the scores depend. A journal
    with another identity is discarded. Without a folder, nothing is kept.
    """

    def __init__(self, folder: Path | None, identity: Any, interval: float = INTERVAL) -> None:
        self._folder, self._interval = folder, interval
        self._name = files.checksum(files.json_bytes(identity))[:16]
        self._unread = deque(sorted(folder.glob(f"{self._name}-*.npz")) if folder else [])
        self._segments = len(self._unread)
        self._past: deque[tuple[np.ndarray, float]] = deque()
        self._new: list[np.ndarray] = []
        self._stamps: list[float] = []
        self._expected = 0
        self._saved = self._start = 0.0  # set by the first batch, so that imports do not count
        self.seconds = 0.0  # the run's age at its latest batch, across restarts

    def score(
        self, function: Callable[..., np.ndarray], batch: np.ndarray, *args: Any
    ) -> np.ndarray:
        """`function(batch, *args)`, an array with a row per candidate, or its remembered result."""
        if self._past or self._unread:
            return self._replay(lambda: function(batch, *args), batch)
        if not self._start:
            self._saved = self._start = time.perf_counter()
        result = function(batch, *args)
        now = time.perf_counter()
        self.seconds = now - self._start
        if self._folder:
            self._new.append(result)
            self._stamps.append(self.seconds)
            if now - self._saved >= self._interval:
                self._save(self._folder, batch)
        return result

    def _save(self, folder: Path, batch: np.ndarray) -> None:
        segment = {
            "results": np.concatenate(self._new),
            "ends": np.cumsum([len(result) for result in self._new]),
            "seconds": self._stamps,
            "last_batch": zlib.crc32(batch.tobytes()),
        }
        files.write_arrays(folder / f"{self._name}-{self._segments:08}.npz", segment)
        self._segments += 1
        self._new, self._stamps, self._saved = [], [], time.perf_counter()

    def _replay(self, recompute: Callable[[], np.ndarray], batch: np.ndarray) -> np.ndarray:
        if not self._past:
            segment = files.read_arrays(self._unread.popleft())
            results = np.split(segment["results"], segment["ends"][:-1])
            self._past.extend(zip(results, segment["seconds"].tolist(), strict=True))
            self._expected = int(segment["last_batch"])
        result, self.seconds = self._past.popleft()
        strayed = not self._past and zlib.crc32(batch.tobytes()) != self._expected
        if not (strayed or self._past or self._unread):  # a user's environment may have changed
            strayed = not np.array_equal(result, recompute(), equal_nan=True)
        if strayed or len(result) != len(batch):
            raise UserError(
                f"the checkpoint in {self._folder} is not of this run: its code changed, or does "
                "not repeat from its seed. Delete that folder to start again"
            )
        self._saved = time.perf_counter()
        self._start = self._saved - self.seconds
        return result


def discard(folder: Path) -> None:
    """Deletes a checkpoint, once its run is stored."""
    for segment in folder.glob(f"{'?' * 16}-{'[0-9]' * 8}.npz"):
        segment.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()
