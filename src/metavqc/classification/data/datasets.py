"""Any data set as training, validation and test splits of the chosen classes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metavqc.classification.data import arrays, tables
from metavqc.classification.data.catalogue import (
    EMBEDDED,
    TABLE_SUFFIXES,
    is_file,
    is_table,
    source_files,
)
from metavqc.classification.data.features import as_numbers
from metavqc.classification.data.labels import ANY_FINDING, choose_classes, number_labels
from metavqc.classification.data.published import MEDMNIST, MNIST
from metavqc.classification.data.spec import FeatureSpec
from metavqc.classification.data.splits import Split, divide
from metavqc.errors import UserError


@dataclass(frozen=True)
class Dataset:
    """Raw samples, with labels that index `class_names`. Only a table has `columns`."""

    name: str
    class_names: list[str]
    columns: list[str] | None
    train: Split
    val: Split
    test: Split
    checksum: str
    notes: list[str]  # what a user should know about how the data was read


class _Source(NamedTuple):
    """All classes of a set, in the splits that it comes with: one, train and test, or three."""

    class_names: Sequence[str]
    splits: list[Split]
    columns: list[str] | None = None
    notes: Sequence[str] = ()


def load_dataset(spec: FeatureSpec, raw: Path) -> Dataset:
    """The splits that `spec` describes. Downloaded sets lie in the folder `raw`."""
    return _divided(_read(spec, raw), spec)


def load_again(spec: FeatureSpec, checksum: str | None, data: Path | None, raw: Path) -> Dataset:
    """The splits that a run was made from. `data` is where its file or folder lies now."""
    if data and spec.public:
        raw = data if data.is_dir() else data.parent
    elif data:
        moved = data / Path(spec.dataset).name if data.is_dir() else data
        spec = FeatureSpec.parse({**spec.model_dump(), "dataset": str(moved)})
    if not spec.public and not Path(spec.dataset).exists():
        raise UserError(
            f"a run holds none of your samples, and {spec.dataset} is not there; "
            "say where the data lies now, with --data PATH"
        )
    source = _read(spec, raw)
    if checksum and _checksum(source) != checksum:
        raise UserError(
            f"{spec.dataset} is not the data that the run was trained on: its checksum differs; "
            "pass the original with --data PATH"
        )
    return _divided(source, spec)


def dataset_of(X: Any, y: ArrayLike, spec: FeatureSpec, groups: ArrayLike | None) -> Dataset:
    """The splits of samples in memory."""
    names, (labels,) = number_labels(np.ravel(y).tolist())
    codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
    return _divided(_Source(names, [Split(as_numbers(X, "X"), labels, codes)]), spec)


def _divided(source: _Source, spec: FeatureSpec) -> Dataset:
    chosen = choose_classes(source.class_names, spec.classes, spec.dataset)
    names = [source.class_names[place] for place in chosen]
    notes = list(source.notes)
    if dropped := [name for name in source.class_names if name not in names]:
        notes.append(f"classes left out: {' | '.join(dropped)} (--classes all keeps them)")
    if spec.folds and len(source.splits) > 1:
        notes.append(
            "the folds are cut from all published splits together, so scores do not compare "
            "with published ones, and one patient's images may lie in several folds"
        )
    train, val, test = divide(source.splits, source.class_names, chosen, spec)
    return Dataset(spec.name, names, source.columns, train, val, test, _checksum(source), notes)


def _checksum(source: _Source) -> str:
    """SHA-256 of the samples, labels and groups as read, before any is chosen or split."""
    digest = hashlib.sha256(json.dumps([source.class_names, source.columns]).encode())
    for array in (array for split in source.splits for array in split if array is not None):
        mixed = array.dtype == object
        digest.update(json.dumps(array.tolist()).encode() if mixed else array.ravel().data)
    return digest.hexdigest()


def read_samples(path: Path, columns: Sequence[str] | None) -> np.ndarray:
    """Raw samples to predict. A CSV file's `columns` are found by name and its others ignored."""
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    if is_table(path):
        return tables.read_columns(path, columns)
    if path.suffix.lower() in (".npy", ".npz"):
        return as_numbers(arrays.read_unlabelled(path), str(path))
    raise UserError(f"cannot read {path}: save it as {', '.join(TABLE_SUFFIXES)}, .npy or .npz")


def _read(spec: FeatureSpec, raw: Path) -> _Source:
    files = source_files(spec, raw)
    if is_table(spec.dataset):
        columns, x, labels = tables.read_labelled(files[0], spec.label, spec.ignore)
        names, (y,) = number_labels(labels)
        return _Source(names, [Split(x, y)], columns)
    if spec.label is not None or spec.ignore:
        raise UserError(f"{spec.dataset} is not a CSV file, so it has no column to label or ignore")
    if spec.dataset in EMBEDDED:
        return _embedded(spec.dataset)
    if spec.dataset == "mnist":
        return _official(MNIST.labels, [arrays.read_idx(*files[:2]), arrays.read_idx(*files[2:])])
    return _from_npz(files[0], official=not is_file(spec.dataset))


def _embedded(name: str) -> _Source:
    from sklearn.datasets import load_breast_cancer, load_digits

    if name == "digits":
        digits = load_digits()
        return _Source(MNIST.labels, [Split(digits.images.astype(np.uint8), digits.target)])
    wdbc = load_breast_cancer()
    names, columns = wdbc.target_names.tolist(), wdbc.feature_names.tolist()
    return _Source(names, [Split(wdbc.data, wdbc.target)], columns)


def _from_npz(path: Path, *, official: bool) -> _Source:
    samples, labels = zip(*arrays.read_splits(path), strict=True)
    flat = [y.reshape(len(y), -1) for y in labels]
    for part, y in zip(arrays.SPLITS, flat, strict=True):
        if y.dtype.kind not in "SU":
            as_numbers(y, f"{part}_labels of {path}")
    published = MEDMNIST.get(path.stem.lower())
    if flat[0].shape[1] > 1:
        if not all(np.isin(y, (0, 1)).all() for y in flat):
            raise UserError(f"{path}: labels with several columns should hold only 0 and 1")
        if published or (flat[0].sum(axis=1) != 1).any():
            findings = [y.any(axis=1).astype(np.int64) for y in flat]
            return _Source(ANY_FINDING, list(map(Split, samples, findings)))
        if any((y.sum(axis=1) != 1).any() for y in flat):
            raise UserError(f"{path}: train_labels is one-hot, but val_labels or test_labels not")
        flat = [y.argmax(axis=1) for y in flat]
    if published and all(np.isin(y, range(len(published.labels))).all() for y in flat):
        return _official(published.labels, list(zip(samples, flat, strict=True)))
    if official:
        raise UserError(f"{path} holds labels that {path.stem} does not have")
    flat = [
        np.char.decode(y, "utf-8", "backslashreplace") if y.dtype.kind == "S" else y for y in flat
    ]
    names, numbered = number_labels(*(y.ravel().astype(str).tolist() for y in flat))
    return _Source(names, list(map(Split, samples, numbered)))


def _official(names: Sequence[str], splits: list[tuple[np.ndarray, np.ndarray]]) -> _Source:
    return _Source(names, [Split(x, y.ravel().astype(np.int64)) for x, y in splits])
