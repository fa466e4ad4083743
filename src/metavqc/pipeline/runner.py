"""Runs one job from its order: `python -m metavqc.pipeline.runner NAME LOG`.

Hundreds of short jobs start here, so it imports little and plans nothing.
"""

import contextlib
import faulthandler
import fcntl
import gc
import os
import shutil
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from metavqc.errors import UserError
from metavqc.layout import CHECKPOINTS, ORDERS
from metavqc.sources import fingerprint
from metavqc.store import files
from metavqc.store.runs import Run, write_run


def run(name: str) -> None:
    path = ORDERS / f"{name}.json"
    with path.open("r+b") as held:
        # The job of a killed scheduler may still be running, and would share the checkpoint.
        fcntl.flock(held, fcntl.LOCK_EX)
        order = files.read_json(path)
        if not (order["output"] and Path(order["output"]).exists()):
            _make(name, order)


def _make(name: str, order: dict[str, Any]) -> None:
    watched = {**files.read_json(Path(order["code"])), **order["data"]}
    _require_unchanged(watched)
    task = import_module(order["task"])
    options = {"checkpoint": CHECKPOINTS / name} if getattr(task, "RESUMES", False) else {}
    product = task.run(**order["arguments"], **options)
    if product is None:
        return
    _require_unchanged(watched)
    output = Path(order["output"])
    leftovers = ".*" if isinstance(product, Run) else f".{output.name}.*"
    for partial in output.parent.glob(leftovers + files.PARTIAL_SUFFIX):
        partial.unlink()
    if isinstance(product, Run):
        write_run(output.parent, product)
    else:
        files.write_bytes(output, product)
    shutil.rmtree(CHECKPOINTS / name, ignore_errors=True)


def _require_unchanged(watched: dict[str, str]) -> None:
    for name, expected in watched.items():
        path = Path(name)
        if not path.is_file() or fingerprint(path) != expected:
            raise UserError(f"{path} changed after this job was planned; run the command again")


def main(name: str, log: str) -> int:
    """Sends all output to the log, and one line to the console if the job fails."""
    console = os.dup(2)
    try:
        descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        faulthandler.enable()
        run(name)
        sys.stdout.flush()
        return 0
    except (Exception, SystemExit) as error:  # a plug-in may raise anything
        plain = isinstance(error, UserError | OSError)
        cause = str(error) if plain else f"{type(error).__name__}: {error}"
        message = f"error: job {name} failed: {cause} (log: {log})\n"
        os.write(console, message.encode(errors="replace"))
        with contextlib.suppress(OSError):  # the disk may be full
            sys.stdout.flush()
            traceback.print_exc()
            print(message, end="", file=sys.stderr, flush=True)
        return 1


if __name__ == "__main__":
    # Collecting while libraries load, and tearing them down, each cost a tenth of a short job.
    gc.set_threshold(500_000)
    os._exit(main(*sys.argv[1:]))
