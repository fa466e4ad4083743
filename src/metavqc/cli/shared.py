"""Options and console output that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metavqc.errors import UserError

if TYPE_CHECKING:
    from metavqc.store.runs import Run

Environment = Annotated[
    str, typer.Argument(metavar="ENV_ID", help="A Gymnasium id, or your own as module:object.")
]
OptimizerOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="By default the preset's own.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the run.")]
Preset = Annotated[str, typer.Option(metavar="NAME", help="A preset, such as paper or tuned.")]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", help="Seed of the run.")]
BackendOption = Annotated[
    str | None,
    typer.Option("--backend", metavar="fast|qsim|cirq", help="What evaluates the circuits."),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting; may be repeated."),
]
Params = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Take the presets from this params.yaml, not the package's."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a different run in the folder.")]


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE texts, with dotted keys and YAML values, as a nested mapping."""
    from metavqc.params import parse_yaml
    from metavqc.schema import nest

    values = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set takes KEY=VALUE, not {assignment!r}")
        values[key.strip()] = parse_yaml(text)
    return nest(values)


def checkpoint_folder(out: Path, settings: dict[str, Any]) -> Path:
    """One for each set of settings, so that finishing other work in `out` does not discard it."""
    from metavqc.store import files

    return out / f"checkpoint-{files.checksum(files.json_bytes(settings))[:16]}"


def stored_run(
    out: Path, config: dict[str, Any], force: bool, train: Callable[[Path], "Run"]
) -> "Run":
    """Calls `train` with a checkpoint folder for these settings, and stores its run in `out`."""
    from metavqc.store import journal, runs

    checkpoint = checkpoint_folder(out, config)
    # A checkpoint shows that the files beside it are this run's own, from a kill while writing.
    if not (force or (checkpoint.exists() and not (out / runs.RECORD).exists())):
        runs.require_free(out, config)
    run = train(checkpoint)
    checkpoint.mkdir(parents=True, exist_ok=True)
    runs.write_run(out, run)
    journal.discard(checkpoint)
    return run


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that moves a progress bar, which shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
