"""Stratified splits and folds, which keep the rows of a group together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError

SPLITS = ("train", "val", "test")
_TRAIN, _VAL, _TEST = range(3)
_FEW_GROUPS = ", since too few groups have it (`--group none` splits the samples one by one)"


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None  # a number for each row, equal where rows belong together

    def take(self, rows: np.ndarray) -> "Split":
        if rows.all():
            return self
        return Split(self.x[rows], self.y[rows], None if self.groups is None else self.groups[rows])


def divide(
    given: list[Split], names: Sequence[str], chosen: list[int], spec: FeatureSpec
) -> list[Split]:
    """Training, validation and test splits of the `chosen` classes, numbered in that order.

    `given` is all the data, or its own training and test splits, or all three.
    """
    if spec.classes == "all" and min(split.y.min() for split in given) < 0:
        raise UserError(f"{spec.dataset}: a held-out split has a class that training lacks")
    splits = [split.take(np.isin(split.y, chosen)) for split in given]
    if spec.folds and len(splits) > 1:
        if not spec.public:
            raise UserError(
                f"{spec.dataset} comes with its own splits, which `folds` would mix; "
                "leave it out, or give the samples unsplit"
            )
        splits = [Split(*(np.concatenate([split[i] for split in splits]) for i in (0, 1)))]
    if len(splits) < 3:
        whole, own_test = splits[0], splits[1:]
        parts = _assign(whole, names, chosen, spec, with_test=not own_test)
        splits = [whole.take(parts == part) for part in range(3 - len(own_test))] + own_test
    renumbered = np.full(len(names), -1)
    renumbered[chosen] = range(len(chosen))
    for part, split in zip(SPLITS, splits, strict=True):
        if lacking := [names[label] for label in chosen if label not in split.y]:
            cause = "" if split.groups is None else _FEW_GROUPS
            raise UserError(
                f"{spec.dataset}: the {part} split has no sample of class {lacking[0]!r}{cause}"
            )
    return [split._replace(y=renumbered[split.y]) for split in splits]


def _assign(
    whole: Split, names: Sequence[str], chosen: list[int], spec: FeatureSpec, *, with_test: bool
) -> np.ndarray:
    """The split of each row, as an index into SPLITS."""
    if whole.groups is not None:
        groups = np.unique(whole.groups, return_inverse=True)[1]
        # A group counts towards its rarest class, which is the hardest to get into every split.
        by_rarity = np.argsort(np.bincount(whole.y)[whole.y], kind="stable")
        first = np.unique(groups[by_rarity], return_index=True)[1]
        return _stratified(whole.y[by_rarity[first]], spec, with_test)[groups]
    least = max(2 + with_test, 4 if spec.folds == 2 else spec.folds or 0)
    for label in chosen:
        if (count := np.count_nonzero(whole.y == label)) < least:
            raise UserError(
                f"{spec.dataset}: class {names[label]!r} has too few rows ({count}); "
                f"each class needs at least {least}, so that every split has one"
            )
    return _stratified(whole.y, spec, with_test)


def _stratified(y: np.ndarray, spec: FeatureSpec, with_test: bool) -> np.ndarray:
    parts = np.full(len(y), _TRAIN)
    for label in np.unique(y).tolist():
        # A stream per class, so a sample keeps its split whichever other classes are chosen.
        rng = np.random.default_rng([spec.split_seed, label])
        rows = rng.permutation(np.flatnonzero(y == label))
        if spec.folds:
            parts[rows[spec.fold or 0 :: spec.folds]] = _TEST
            # Or every fold would validate on the same rows.
            rows = np.roll(rows, -(spec.fold or 0) * len(rows) // spec.folds)
        elif with_test:
            parts[rows[: _count(spec.test_share * len(rows), len(rows) - 2)]] = _TEST
        rest = rows[parts[rows] == _TRAIN]
        parts[rest[: _count(spec.val_share * len(rows), len(rest) - 1)]] = _VAL
    return parts


def _count(wanted: float, spare: int) -> int:
    return min(max(1, round(wanted)), max(0, spare))
