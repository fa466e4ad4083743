"""`metavqc data`: gets the published data sets."""

from pathlib import Path
from typing import Annotated

import typer

from metavqc.cli.shared import progress
from metavqc.errors import UserError
from metavqc.layout import RAW


def data(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="MNIST or 2D MedMNIST sets; by default the paper's eight."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Copy the sets it holds; use no network."),
    ] = None,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the files go.")] = RAW,
) -> None:
    """Download or copy data sets and check their MD5s."""
    from metavqc.classification.data.catalogue import PAPER_SETS, canonical_name, fetch_command
    from metavqc.classification.data.download import BusyError

    wanted = dict.fromkeys(canonical_name(name) for name in names or PAPER_SETS)
    # A shell leaves the tilde of `make data FROM=~/folder` as it is.
    folder = folder.expanduser() if folder else None
    if folder and not folder.is_dir():
        raise UserError(f"--from takes a folder, and {folder} is not one")
    absent, errors = [], []
    for name in wanted:
        try:
            outcome = _get(name, folder, to)
        except BusyError as error:
            # The other sets lie on the same server.
            errors.append(f"{name}: {error}")
            break
        except UserError as error:
            # One bad file or answer does not cost the user the other sets.
            errors.append(f"{name}: {error}")
            outcome = "failed"
        if outcome is None:
            absent.append(name)
            outcome = f"absent; get it with `{fetch_command(name)}`"
        print(f"{name:<15} {outcome}", flush=True)
    if errors:
        advice = "Try again later, or get the files another way and pass --from FOLDER."
        raise UserError("\n".join(errors if folder else [*errors, advice]))
    if absent and (names or len(absent) == len(wanted)):
        raise UserError(f"{folder} does not hold the files of {', '.join(absent)}")


def _get(name: str, folder: Path | None, to: Path) -> str | None:
    """Completes one set in `to` and says how, or returns None if `folder` cannot complete it."""
    from metavqc.classification.data import download
    from metavqc.classification.data.catalogue import EMBEDDED, PUBLISHED

    if name in EMBEDDED:
        return "embedded; needs no download"
    needed = [p for p in PUBLISHED[name].downloads if not download.is_intact(to / p.file, p)]
    for part in needed:
        if (to / part.file).exists():
            raise UserError(
                f"{to / part.file} does not have the published MD5 checksum; "
                "move it away to get the published file"
            )
    if folder and not all((folder / part.file).is_file() for part in needed):
        return None
    outcome = f"already in {to}"
    for part in needed:
        if folder:
            download.copy(part, folder, to)
            outcome = f"copied from {folder}"
        else:
            outcome = download.fetch(part, to, progress)
    return f"{outcome}, MD5 checked"
