"""Where a run checkpoints, and which finished runs it may continue."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store import runs
from metavqc.store.files import Arrays, checksum
from metavqc.store.journal import Journal
from metavqc.training.settings import RunConfig


def open_journal(
    config: RunConfig,
    inputs: Iterable[np.ndarray],
    checkpoint: Path | None,
    earlier: Sequence[Path],
    code: str,
) -> Journal:
    """A journal that knows the checkpoint, and the longest of the `earlier` runs that this extends.

    `inputs` and `code` stand for what the scores depend on besides the settings.
    """
    dumped = config.model_dump(mode="json")
    sums = [checksum(array.tobytes()) for array in inputs]
    journal = Journal(checkpoint, [config.without_budget(dumped), sums, code])
    shorter = []
    for folder in earlier:
        with contextlib.suppress(UserError):  # an absent or damaged run is only of no help
            times = runs.read_times(folder)
            related = times.get("journal") == journal.name
            if related and config.extends(runs.read_record(folder)["config"]):
                shorter.append((times["seconds"], folder))
    for seconds, folder in sorted(shorter)[-1:]:
        with contextlib.suppress(UserError):
            journal.remember(runs.read_run(folder).arrays["journal"], seconds)
    return journal


def resumable_run(
    record: dict[str, Any],
    curve: Mapping[str, list[float]],
    columns: Mapping[str, str],
    arrays: dict[str, Arrays],
    journal: Journal,
) -> runs.Run:
    """A trained run with its journal. `columns` gives the study's names for those of the curve."""
    times = {"seconds": journal.seconds, "curve": curve["seconds"], "journal": journal.name}
    named = {name: curve[column] for column, name in columns.items()}
    return runs.Run(record, named, arrays | {"journal": journal.to_arrays()}, times)
