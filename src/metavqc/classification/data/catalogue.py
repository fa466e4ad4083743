"""What a data set's name means and where its files lie. Imports nothing heavy."""

import os
import re
from pathlib import Path

from metavqc.classification.data.published import MEDMNIST, MNIST
from metavqc.errors import UserError
from metavqc.schema import unknown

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
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".xlsx")
FILE_SUFFIXES = (".npz", *TABLE_SUFFIXES)
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_ARRAY_BYTES = 2 * 2**30
_SPELLINGS = {
    name.replace("_", "").replace("mnist", ending) or name: name
    for name in NAMES
    for ending in ("mnist", "")
}


def is_file(dataset: str) -> bool:
    """Whether `dataset` is the path of a user's file or folder rather than the name of a set."""
    return is_folder(dataset) or Path(dataset).suffix.lower() in FILE_SUFFIXES


def is_name(dataset: str) -> bool:
    return _letters(dataset) in _SPELLINGS


def is_folder(dataset: str) -> bool:
    return dataset.endswith("/")


def is_table(dataset: str | Path) -> bool:
    return not is_folder(str(dataset)) and Path(dataset).suffix.lower() in TABLE_SUFFIXES


def canonical_source(dataset: str) -> str:
    """A set's name, a file's path, or a folder's path with a final slash. A name comes first."""
    if is_file(dataset):
        return dataset
    path = Path(dataset)
    if dataset and not is_name(dataset):
        if path.is_dir() or ("/" in dataset and not path.suffix):
            return f"{dataset}/"
        if path.suffix:
            kinds = ", ".join(FILE_SUFFIXES)
            raise UserError(f"cannot read {dataset}: save it as {kinds}, or as a folder of images")
    return canonical_name(dataset)


def canonical_name(name: str) -> str:
    """The catalogue's spelling of `name`: "organA" and "OrganAMNIST" are "organamnist"."""
    if re.fullmatch(r"[a-z]+3d(64)?", _letters(name)):
        raise UserError(f"{name} is a set of 3D volumes, and only 2D images can be read")
    found = _SPELLINGS.get(_letters(name))
    if found is None:
        raise UserError(unknown("data set", name, [known for known in NAMES if "_" not in known]))
    if found in PUBLISHED and (size := PUBLISHED[found].array_bytes) > MAX_ARRAY_BYTES:
        raise UserError(
            f"{found} holds {size / 2**30:.1f} GiB of images, past the limit of "
            f"{MAX_ARRAY_BYTES / 2**30:g} GiB; take a smaller size"
        )
    return found


def _letters(name: str) -> str:
    return re.sub("[ _-]", "", name.lower())


def class_count(name: str) -> int:
    # Chest's 14 findings are read as any against none.
    known = {"digits": 10, "wdbc": 2, "chestmnist": 2}
    return known.get(name.partition("_")[0]) or len(PUBLISHED[name].labels)


def medmnist_folder() -> Path:
    """Where the `medmnist` package keeps its downloads."""
    return Path.home() / ".medmnist"


def files_in(folder: Path, name: str) -> list[Path]:
    """The paths that a named set's files would have in `folder`; none for an embedded set."""
    name = canonical_name(name)
    return [] if name in EMBEDDED else [folder / part.file for part in PUBLISHED[name].downloads]


def is_present(name: str, raw: Path) -> bool:
    """Whether a set is embedded, lies whole in `raw`, or is a user's and exists."""
    if is_folder(name):
        return Path(name).is_dir()
    paths = [Path(name)] if is_file(name) else files_in(raw, name)
    return all(path.is_file() for path in paths)


def visible_files(folder: Path) -> list[Path]:
    """All files below `folder`, sorted, without those that systems and archivers hide there."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def fetch_command(name: str) -> str:
    return f"metavqc data {canonical_name(name)}"


def source_files(name: str, raw: Path) -> list[Path]:
    """A user's file or images, or a set's files in `raw` or else in ~/.medmnist."""
    if is_file(name) and not is_present(name, raw):
        raise UserError(f"there is no {'folder' if is_folder(name) else 'file'} {name}")
    if is_folder(name):
        files = [f for f in visible_files(Path(name)) if f.suffix.lower() in IMAGE_SUFFIXES]
        if not files:
            raise UserError(f"{name} holds no images that end in {', '.join(IMAGE_SUFFIXES)}")
        return files
    if is_file(name):
        return [Path(name)]
    for folder in (raw, medmnist_folder()):
        if is_present(name, folder):
            return files_in(folder, name)
    also = ", or `make data` in a checkout" if name in PAPER_SETS else ""
    if Path(name).is_dir():
        also += f"; for the folder of that name, write {name}/"
    raise UserError(f"{name} is not in {raw}; get it with `{fetch_command(name)}`{also}")
