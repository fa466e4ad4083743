"""Stored runs, and grouping them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from metavqc.store import runs

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Stored:
    """A run's folder, as the inputs spell it, and its run.json."""

    folder: str
    record: dict[str, Any]

    @property
    def config(self) -> dict[str, Any]:
        return self.record["config"]

    def curve(self) -> dict[str, list[float]]:
        return runs.read_curve(Path(self.folder), self.record)


class Group(Protocol):
    @property
    def runs(self) -> list[Stored]: ...


def runs_of(groups: Iterable[Group]) -> list[Stored]:
    return [run for group in groups for run in group.runs]


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Groups and their members keep the order of `items`."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
