"""Finds the table in a CSV file as people save it: its separator, header and rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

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
        return cls(path, separator, line, [" ".join(cell.split()) for cell in cells])

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """The columns that go by each `column_key`."""
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(column_key(name), []).append(place)
        return places

    def rows(self) -> Iterator[Row]:
        """The line number and cells of each sample, at least as many cells as the header has."""
        width = len(self.names)
        for line, cells in _filled_rows(self.path, self.separator):
            # Files that were joined end to end repeat their header.
            if line <= self.header_line or cells == self.names:
                continue
            if _width(cells) > width:
                raise UserError(
                    f"{self.path}, line {line}: {_width(cells)} cells, but the header on line "
                    f"{self.header_line} has {width}"
                )
            yield line, cells + [""] * (width - len(cells))


def _filled_rows(path: Path, separator: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)) and not re.fullmatch("sep=.?", cells[0]):
                    yield line, cells
                line = reader.line_num + 1
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
        except csv.Error as error:
            raise UserError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _width(cells: list[str]) -> int:
    """The number of cells up to the last filled one."""
    width = len(cells)
    while not cells[width - 1].strip():
        width -= 1
    return width


def _header(opening: list[Row], width: int, known_column: str | None) -> Row:
    """The first row that names `known_column` above the numbers, or else the first full row."""
    full = []
    for line, cells in opening:
        filled = [cell for cell in cells if cell.strip()]
        # A header may leave its index column unnamed.
        if len(filled) < max(min(2, width), width - 1):
            continue
        if known_column and column_key(known_column) in map(column_key, filled):
            return line, cells
        full.append((line, cells))
        if 2 * sum(isinstance(label_key(cell), float) for cell in filled) > len(filled):
            break
    return (full or opening)[0]
