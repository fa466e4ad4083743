"""What every target does: checks its runs, and copies their report to the fixed names."""

from pathlib import Path

from metavqc.layout import FEATURES, REPORTS, RUNS
from metavqc.pipeline.bundle import unpack
from metavqc.store import files
from metavqc.store.runs import check_run

# dvc.yaml names these for every study, also for one that params.yaml leaves out.
FOLDERS = ("plots", "tables", "figures")
BLANK = {"summary.csv": b"\n", "metrics.json": b"{}\n", **{f"{n}/.keep": b"" for n in FOLDERS}}


def run(runs: list[str], drawn: dict[str, str | None], others: dict[str, str]) -> None:
    """`drawn` has each study's bundle, or None. `others` has more bundles, by their folder."""
    for folder in runs:
        check_run(Path(folder))
    for study, bundle in drawn.items():
        _deliver_study(study, unpack(Path(bundle)) if bundle else BLANK)
    for folder, bundle in others.items():
        _copy(unpack(Path(bundle)), Path(folder))


def _deliver_study(study: str, contents: dict[str, bytes]) -> None:
    report = REPORTS / study
    for folder in (FEATURES, RUNS / study, *(report / name for name in FOLDERS)):
        folder.mkdir(parents=True, exist_ok=True)
    _copy({name: content for name, content in contents.items() if name != "page.json"}, report)
    for path in [path for name in FOLDERS for path in (report / name).iterdir()]:
        if path.is_file() and path.relative_to(report).as_posix() not in contents:
            path.unlink()


def _copy(contents: dict[str, bytes], folder: Path) -> None:
    """Leaves an unchanged file alone, so that its time says when it last changed."""
    for partial in folder.glob(f".*{files.PARTIAL_SUFFIX}"):
        partial.unlink()
    for name, content in contents.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            files.write_bytes(path, content)
