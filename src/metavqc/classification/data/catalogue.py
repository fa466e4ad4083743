"""What a data set's name means and where its files lie. Imports nothing heavy."""

from pathlib import Path
from typing import TYPE_CHECKING

from metavqc.classification.data.published import MEDMNIST, MNIST
from metavqc.errors import UserError
from metavqc.schema import unknown

if TYPE_CHECKING:
    from metavqc.classification.data.spec import FeatureSpec

EMBEDDED = ("digits", "wdbc")
PUBLISHED = {**MEDMNIST, "mnist": MNIST}
NAMES = (*EMBEDDED, *PUBLISHED)
PAPER_SETS = (
    "breastmnist",
    "chestmnist",
    "octmnist",
    "pneumoniamnist",
    "organamnist",
    "organcmnist",
    "organsmnist",
    "mnist",
)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
FILE_SUFFIXES = (".npz", *TABLE_SUFFIXES)


def is_file(dataset: str) -> bool:
    """Whether `dataset` is the path of a user's file rather than the name of a set."""
    return Path(dataset).suffix.lower() in FILE_SUFFIXES


def is_table(dataset: str | Path) -> bool:
    return Path(dataset).suffix.lower() in TABLE_SUFFIXES


def canonical_name(name: str) -> str:
    """The catalogue's spelling of `name`: "organA" and "OrganAMNIST" are "organamnist"."""
    folded = "".join(letter for letter in name.lower() if letter not in " -_")
    for candidate in (folded, f"{folded}mnist"):
        if folded and candidate in NAMES:
            return candidate
    raise UserError(unknown("data set", name, NAMES))


def class_count(name: str) -> int:
    # Chest's 14 findings are read as any against none.
    known = {"digits": 10, "wdbc": 2, "chestmnist": 2}
    return known.get(name) or len(PUBLISHED[name].labels)


def medmnist_folder() -> Path:
    """Where the `medmnist` package keeps its downloads."""
    return Path.home() / ".medmnist"


def files_in(folder: Path, name: str) -> list[Path]:
    """The paths that a named set's files would have in `folder`; none for an embedded set."""
    name = canonical_name(name)
    return [] if name in EMBEDDED else [folder / part.file for part in PUBLISHED[name].downloads]


def is_present(name: str, raw: Path) -> bool:
    """Whether a set is embedded, lies whole in `raw`, or is a user's file that exists."""
    paths = [Path(name)] if is_file(name) else files_in(raw, name)
    return all(path.is_file() for path in paths)


def fetch_command(name: str) -> str:
    return f"metavqc data {canonical_name(name)}"


def source_files(spec: "FeatureSpec", raw: Path) -> list[Path]:
    """The files that `spec` reads: a user's file, or a set's in `raw` or else in ~/.medmnist."""
    name = spec.dataset
    if is_file(name):
        if not is_present(name, raw):
            raise UserError(f"there is no file {name}")
        return [Path(name)]
    for folder in (raw, medmnist_folder()):
        if is_present(name, folder):
            return files_in(folder, name)
    also = ", or `make data` in a checkout" if name in PAPER_SETS else ""
    raise UserError(f"{name} is not in {raw}; get it with `{fetch_command(name)}`{also}")
