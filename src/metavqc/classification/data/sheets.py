"""Finds the table in a CSV file as people save it: its separator, header and rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np

from metavqc.classification.data.labels import folded, label_key
from metavqc.errors import UserError

MAX_CSV_BYTES = 512 * 2**20
# The comma comes last, because decimal commas also cut every line into equal parts.
_SEPARATORS = "\t;|,"
_OPENING_ROWS = 100

Row = tuple[int, list[str]]


def column_key(name: str) -> str:
    """Equal for "Sepal Length" and "sepal_length"."""
    return folded(name.replace("_", " "))


def column_places(names: Iterable[object]) -> dict[str, list[int]]:
    """The columns that go by each `column_key`."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(column_key(str(name)), []).append(place)
    return places


def select_columns(x: np.ndarray, names: Iterable[object], wanted: Sequence[str]) -> np.ndarray:
    """The `wanted` columns, in that order, of a row or rows whose columns have these `names`."""
    places, chosen = column_places(names), []
    for name in wanted:
        found = places.get(column_key(name), [])
        if len(found) != 1:
            amount = f"{len(found)} columns named" if found else "no column"
            raise UserError(f"the samples have {amount} {name!r}")
        chosen += found
    return x[..., chosen]


def holds_numbers(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are numbers, as in a sample and few headers."""
    numeric = [isinstance(label_key(cell), float) for cell in cells if cell.strip()]
    return 2 * sum(numeric) >= len(numeric)


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    header_line: int
    names: list[str]

    @classmethod
    def open(cls, path: Path, known_column: str | None) -> Self:
        """`known_column` tells the header from a title as wide as the table."""
        size = path.stat().st_size
        if size > MAX_CSV_BYTES:
            raise UserError(
                f"{path} is {size / 2**20:,.0f} MiB, past the limit of "
                f"{MAX_CSV_BYTES / 2**20:,.0f} MiB for a CSV file; save it as npz"
            )
        for separator in _SEPARATORS:
            opening = list(islice(_filled_rows(path, separator), _OPENING_ROWS))
            if not opening:
                raise UserError(f"{path} is empty")
            # The lower half, so that a title does not outvote a short table.
            widths = Counter(_width(cells) for _, cells in opening[len(opening) // 2 :])
            width = max(widths, key=lambda width: (widths[width], width))
            if width > 1:
                break
        line, cells = _header(opening, width, known_column)
        if len(opening[0][1]) == 1 and _names(opening[0], known_column) and holds_numbers(cells):
            # One column alone: its commas are decimal marks.
            separator, (line, cells) = ";", opening[0]
        return cls(path, separator, line, [" ".join(cell.split()) for cell in cells])

    @cached_property
    def places(self) -> dict[str, list[int]]:
        return column_places(self.names)

    def rows(self) -> Iterator[Row]:
        """The line number and cells of each sample, at least as many cells as the header has."""
        width = len(self.names)
        # Files that were joined end to end repeat their header; one of numbers may be a sample.
        worded = any(isinstance(label_key(name), str) for name in self.names)
        for line, cells in _filled_rows(self.path, self.separator):
            if line <= self.header_line or (worded and cells == self.names):
                continue
            if _width(cells) > width:
                raise UserError(
                    f"{self.path}, line {line}: {_width(cells)} cells, but the header on line "
                    f"{self.header_line} has {width}"
                )
            yield line, cells + [""] * (width - len(cells))


def _filled_rows(path: Path, separator: str) -> Iterator[Row]:
    # Under a separator that is only being tried, a whole line of a wide table is one cell.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CSV_BYTES))
    with path.open(encoding="utf-8-sig", newline="") as file:
        # The added line stays a row of no cells, unless an open quote swallows it.
        reader = csv.reader(chain(file, ["\n"]), delimiter=separator, skipinitialspace=True)
        line = following = 1
        try:
            for cells in reader:
                line, following = following, reader.line_num + 1
                if any(map(str.strip, cells)) and not re.fullmatch("sep=.?", cells[0]):
                    yield line, cells
            if cells:
                raise UserError(f"{path}, line {line}: a quote is never closed")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None


def _width(cells: list[str]) -> int:
    """The number of cells up to the last filled one."""
    width = len(cells)
    while not cells[width - 1].strip():
        width -= 1
    return width


def _header(opening: list[Row], width: int, known_column: str | None) -> Row:
    """The first full row that names `known_column`, or else the first full row."""
    # A header may leave its index column unnamed.
    least = max(min(2, width), width - 1)
    full = [row for row in opening if sum(map(bool, map(str.strip, row[1]))) >= least] or opening
    for row in full:
        # Further down, a row of numbers is a sample whose label happens to be that name.
        if _names(row, known_column) and (row is full[0] or not holds_numbers(row[1])):
            return row
    return full[0]


def _names(row: Row, column: str | None) -> bool:
    return column is not None and column_key(column) in map(column_key, row[1])
