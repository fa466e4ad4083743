"""`metavqc init`, `plan` and `prune`: commands for a study folder."""

import gc
import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the study goes.")],
) -> None:
    """Write a study folder in which `dvc repro` runs."""
    from metavqc.pipeline.scaffold import write_study

    write_study(folder)
    print(f"Wrote a study. Edit its params.yaml, then: cd {shlex.quote(str(folder))} && dvc repro")


def plan() -> None:
    """Check params.yaml, count the runs that are due, and list them in data/plans."""
    gc.disable()  # every `dvc repro` waits for this command, which makes no garbage to speak of
    from metavqc.pipeline.plan import Plan

    planned = Plan()
    planned.write()
    for name, study in planned.studies.items():
        if study.drawn:
            print(f"{name}: {len(study.runs)} runs, {sum(map(planned.is_due, study.runs))} due")
    for note in planned.notes():
        print(note)


def prune(
    yes: Annotated[bool, typer.Option("--yes", help="Delete them; otherwise only list.")] = False,
) -> None:
    """List or delete the runs that params.yaml and the code no longer name."""
    from metavqc.pipeline.plan import Plan
    from metavqc.pipeline.prune import unplanned
    from metavqc.pipeline.workspace import lock
    from metavqc.store.runs import RECORD

    planned = Plan()
    with lock("metavqc prune"):
        paths = unplanned(planned)
        for path in paths:
            print(path)
            if yes and path.is_dir():
                # Its record goes first, so that a half-deleted run does not pass for finished.
                (path / RECORD).unlink(missing_ok=True)
                shutil.rmtree(path)
            elif yes:
                path.unlink()
    if not paths:
        print("Nothing to prune.")
    elif yes:
        print(f"Deleted these {len(paths)}.")
    else:
        print(f"`metavqc prune --yes` deletes these {len(paths)}.")
