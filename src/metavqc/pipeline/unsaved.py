"""Keeps finished work that DVC has not snapshotted yet, which `dvc exp run` would delete.

An experiment starts with a forced checkout. So each new file gets a second hard link outside DVC's
outputs, from which the experiment puts it back.
"""

import contextlib
import os
import shutil
from pathlib import Path

from metavqc.layout import SCRATCH
from metavqc.store.runs import RECORD

_SPARE = SCRATCH / "unsaved"


def keep(*paths: Path) -> None:
    for path in paths:
        (_SPARE / path).unlink(missing_ok=True)
        _link(path, _SPARE / path)


def reconcile() -> None:
    """Puts back what an experiment's checkout deleted. Otherwise the user did, so it stays so."""
    spares = [path for path in _SPARE.rglob("*") if path.is_file()]
    for spare in sorted(spares, key=lambda path: path.name == RECORD):  # it marks a run as whole
        path = spare.relative_to(_SPARE)
        if path.exists():
            continue
        if "DVC_EXP_NAME" in os.environ:
            _link(spare, path)
        else:
            spare.unlink()


def release(folder: Path) -> None:
    """For a folder that DVC is about to snapshot."""
    shutil.rmtree(_SPARE / folder, ignore_errors=True)


def _link(source: Path, target: Path) -> None:
    with contextlib.suppress(OSError):  # not every file system has hard links
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target)
