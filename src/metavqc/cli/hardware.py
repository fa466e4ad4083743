"""Commands that take a trained classifier to a device: emulated, or live on Braket."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metavqc.errors import UserError
from metavqc.layout import LIVE

if TYPE_CHECKING:
    from metavqc.studies.hardware.trial import Trial

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run of metavqc classify.")]
Shots = Annotated[int, typer.Option(metavar="N", help="Shots for each sample.")]
Samples = Annotated[int, typer.Option(metavar="N", help="Test samples, chosen by a fixed shuffle.")]
Data = Annotated[
    Path | None,
    typer.Option(metavar="FILE|FOLDER", help="Where your own data file is now, if it has moved."),
]
Live = Annotated[Path, typer.Option(metavar="DIR", help="The folder that records live runs.")]


def hardware(
    folder: Folder,
    device: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE", help="garnet, ankaa-3, cepheus, or Braket device properties."
        ),
    ],
    shots: Shots = 1024,
    samples: Samples = 100,
    data: Data = None,
    noise: Annotated[float, typer.Option(metavar="X", help="A factor on every error.")] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the shots.")] = 0,
    backend: Annotated[str, typer.Option(metavar="qsim|cirq", help="The simulator.")] = "qsim",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score a trained classifier on an emulated device."""
    from metavqc.hardware.catalogue import load_device
    from metavqc.studies.hardware.settings import Config

    load_device(device).check_shots(shots)
    if not 0 <= noise < float("inf"):
        raise UserError(f"--noise must be a factor of 0 or more, not {noise}")
    config = Config.parse({"devices": [device], "shots": shots, "seed": seed, "backend": backend})
    trial = _trial(folder, samples, data)

    from metavqc.studies.hardware.scores import describe
    from metavqc.studies.hardware.study import Emulator

    row = {**trial.names, **Emulator(trial, device, config).row(shots, noise)}
    print(json.dumps(row, indent=1) if as_json else describe(row))


def submit(
    folder: Folder,
    device: Annotated[
        str, typer.Option(metavar="NAME|ARN", help="garnet, cepheus, or a QPU's ARN.")
    ],
    bucket: Annotated[
        str | None, typer.Option(metavar="NAME", help="The S3 bucket that Braket writes to.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(
            metavar="USD",
            help="The most that the job may cost; without it, only the cost is shown.",
        ),
    ] = None,
    shots: Shots = 1024,
    samples: Samples = 100,
    data: Data = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Send the circuits that failed again.")
    ] = False,
    repeat: Annotated[
        int, typer.Option(metavar="N", min=1, help="Another number makes a new job, paid again.")
    ] = 1,
    live: Live = LIVE,
) -> None:
    """Send a trained classifier to a real device on Amazon Braket, which costs money."""
    from metavqc.studies.hardware.live.submit import submit

    submit(
        _trial(folder, samples, data),
        device,
        shots=shots,
        bucket=bucket,
        max_cost=max_cost,
        live=live,
        repeat=repeat,
        retry_failed=retry_failed,
    )


def collect(live: Live = LIVE, data: Data = None) -> None:
    """Fetch and score the results of submitted jobs."""
    from metavqc.studies.hardware.live.collect import collect

    collect(live, data)


def _trial(folder: Path, samples: int, data: Path | None) -> "Trial":
    from metavqc.studies.hardware.trial import Trial

    if samples < 1:
        raise UserError(f"--samples must be at least 1, not {samples}")
    trial = Trial.load(folder, samples, data=data)
    if (kept := len(trial.labels)) < samples:
        print(f"note: there are only {kept:,} test samples, and all are used", file=sys.stderr)
    return trial
