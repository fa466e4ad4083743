"""Writes a new study folder, or upgrades one that an earlier release wrote."""

import os
import re
from pathlib import Path

from metavqc.errors import UserError
from metavqc.layout import CHECKPOINTS, FEATURES, PLANS, RAW, REPORTS, RUNS, TUNING
from metavqc.params import STUDIES, template_folder
from metavqc.pipeline.bundle import unpack
from metavqc.pipeline.tasks.deliver import FOLDERS, MANIFEST, manifest
from metavqc.store.files import checksum, write_bytes

# pyproject.toml puts the same files, from the root of the repository, into the wheel.
WORKFLOW = (
    "Snakefile",
    "dvc.yaml",
    "profiles/default/config.yaml",
    *(f"workflow/rules/{name}.smk" for name in ("common", *STUDIES, "report")),
)
SETTINGS = ("params.yaml", "suite.yaml", "profiles/slurm/config.yaml", ".dvc/plots/bars.json")
IGNORES = (".gitignore", ".dvcignore", ".dvc/.gitignore", f"{RAW}/.gitignore")
FILES = (*WORKFLOW, *SETTINGS, *IGNORES, ".dvc/config")
OUTDATED = (
    "an earlier metavqc wrote this study; `metavqc init .` upgrades it, "
    "and keeps your parameters, data and runs"
)
# What the pipeline, or a checkout by DVC, overwrites.
_OUTPUTS = (
    *(FEATURES, RUNS, PLANS, CHECKPOINTS, TUNING),
    *(REPORTS / name for name in (*STUDIES, "tuning", "suite", "index.html", "headlines.txt")),
)
# The size and checksum of each file that has changed since the first release wrote it.
_RELEASED = {
    "Snakefile": (2413, "ede84c96daf4be86"),
    "dvc.yaml": (3189, "ba3de307da8e8f73"),
    "profiles/default/config.yaml": (556, "44bc924f26389f95"),
    "profiles/slurm/config.yaml": (1303, "72945cc738556efc"),
    ".gitignore": (372, "4b70431b79d011ed"),
}


def require_current() -> None:
    if _is_old(Path()):
        raise UserError(OUTDATED)


def write_study(folder: Path) -> list[str]:
    """Copies the default study, into a new git repository unless the folder is inside one.

    Where a study was there already, it returns what the user should know.
    """
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file; a study needs a folder")
    old, contents, notes = _is_old(folder), {}, []
    ours = old or _holds(folder / "workflow/rules/common.smk", b"from metavqc")
    for name in FILES:
        path, new = folder / name, (template_folder() / name).read_bytes()
        own = path.read_bytes() if path.exists() else None
        if ours and name == "suite.yaml":
            continue  # it builds on presets that the user's params.yaml may not have
        if own is None:
            contents[path] = new
        elif new in own or name == ".dvc/config":
            continue
        elif old and (replaced := _replace_released(name, own, new)):
            contents[path] = replaced
        elif name in IGNORES:  # DVC needs git to see the pointers in data/raw
            contents[path] = re.sub(rb"(?m)^/?data/raw/?\r?$", b"", own) + b"\n" + new
        elif not ours:
            raise _clash(path)
        elif old and name in WORKFLOW:
            backup = Path(f"{path}.old")
            if backup.exists() and backup.read_bytes() != own:
                raise _clash(backup)
            contents |= {backup: own, path: new}
            notes.append(f"You had changed {path}. Your version is now {backup}.")
    for path in [] if ours else [folder / name for name in _OUTPUTS]:
        if path.is_file() or any(path.glob("*")):
            raise _clash(path)
    if old:
        contents |= _claim_outputs(folder)
    # The Snakefile goes last, so that an upgrade which is cut short can be given again.
    for path in sorted(contents, key=lambda path: path.name == "Snakefile"):
        write_bytes(path, contents[path])
    _provide_repository(folder)
    if old:
        return ["Upgraded the study. `dvc repro` trains its runs again with this release.", *notes]
    return [f"{folder} is a study already, and needs no upgrade."] if ours else []


def _is_old(folder: Path) -> bool:
    return _holds(folder / "Snakefile", b"Schedule(workflow)")


def _holds(path: Path, text: bytes) -> bool:
    return path.is_file() and text in path.read_bytes()


def _clash(path: Path) -> UserError:
    return UserError(
        f"{path} already exists, so nothing was written; move it away or choose another folder"
    )


def _replace_released(name: str, own: bytes, new: bytes) -> bytes | None:
    """The new text in place of the released one, between whatever the user has added around it."""
    size, digest = _RELEASED.get(name, (0, "none"))
    for line in re.finditer(rb"(?m)^", own):
        if checksum(own[line.start() : line.start() + size]).startswith(digest):
            return own[: line.start()] + new + own[line.start() + size :]
    return None


def _claim_outputs(folder: Path) -> dict[Path, bytes]:
    """Lists the figures and tables that the earlier release wrote, so that they can be replaced."""
    lock = folder / "dvc.lock"
    if _holds(lock, f"path: {RAW}\n".encode()) and not (folder / RAW).exists():
        raise UserError(f"{folder / RAW} is yet to be pulled; run `dvc pull`, then this again")
    contents = {}
    for study in STUDIES:
        names = {f"{part}/.keep" for part in FOLDERS}
        names.update(*map(unpack, (folder / RUNS / study).glob("drawn/*.zip")))
        contents[folder / REPORTS / study / MANIFEST] = manifest(names)
    return contents


def _provide_repository(folder: Path) -> None:
    from scmrepo.exceptions import SCMError
    from scmrepo.git import Git

    try:
        with Git(str(folder)) as around:
            inside = not around.is_ignored(os.path.abspath(folder / "dvc.lock"))
    except SCMError:
        inside = False
    if not inside:
        Git.init(str(folder)).close()
