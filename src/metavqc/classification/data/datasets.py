"""Any data set as training, validation and test splits of the chosen classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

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
from metavqc.errors import UserError


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Dataset:
    """Raw samples, with labels that index `class_names`. Only a table has `columns`."""

    name: str
    class_names: list[str]
    columns: list[str] | None
    train: Split
    val: Split
    test: Split


class _Source(NamedTuple):
    """All classes of a set, in the splits that it comes with: one, train and test, or three."""

    class_names: Sequence[str]
    splits: list[Split]
    columns: list[str] | None = None


def load_dataset(spec: FeatureSpec, raw: Path) -> Dataset:
    """The splits that `spec` describes. Downloaded sets lie in the folder `raw`."""
    source = _read(spec, raw)
    chosen = choose_classes(source.class_names, spec.classes, spec.dataset)
    names = [source.class_names[place] for place in chosen]
    splits = source.splits
    if len(splits) == 1:
        test, val, train = _deal(source, chosen, [spec.test_share, spec.val_share], spec)
        splits = [train, val, test]
    elif len(splits) == 2:
        val, train = _deal(source, chosen, [spec.val_share], spec)
        splits = [train, val, splits[1]]
    renumbered = np.full(len(source.class_names) + 1, -1)
    renumbered[chosen] = range(len(chosen))
    kept = []
    for part, (x, y) in zip(arrays.SPLITS, splits, strict=True):
        if spec.classes == "all" and y.min() < 0:
            raise UserError(f"{spec.dataset}: {part}_labels has a class that train_labels lacks")
        y = renumbered[y]
        counts = np.bincount(y[y >= 0], minlength=len(names))
        if not counts.all():
            lacking = names[counts.argmin()]
            raise UserError(f"{spec.dataset}: the {part} split has no sample of class {lacking!r}")
        kept.append(Split(x, y) if y.min() >= 0 else Split(x[y >= 0], y[y >= 0]))
    return Dataset(spec.name, names, source.columns, *kept)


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


def _deal(
    source: _Source, chosen: list[int], shares: list[float], spec: FeatureSpec
) -> list[Split]:
    """Cuts the first split into the `shares` and a rest, each with at least one of every class."""
    x, y = source.splits[0]
    part_of = np.full(len(y), -1)
    for label in chosen:
        # A stream per class, so a sample keeps its split whichever other classes are chosen.
        rows = np.random.default_rng([spec.split_seed, label]).permutation(
            np.flatnonzero(y == label)
        )
        if len(rows) <= len(shares):
            raise UserError(
                f"{spec.dataset}: class {source.class_names[label]!r} has too few rows "
                f"({len(rows)}); each class needs at least {len(shares) + 1}, one for each split"
            )
        for part, share in enumerate(shares):
            spare = len(rows) - (len(shares) - part)
            count = min(max(1, round(share * np.count_nonzero(y == label))), spare)
            part_of[rows[:count]], rows = part, rows[count:]
        part_of[rows] = len(shares)
    return [Split(x[part_of == part], y[part_of == part]) for part in range(len(shares) + 1)]
