"""Reads features and labels from the columns of a CSV file."""

import math
import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metavqc.classification.data.labels import folded
from metavqc.classification.data.sheets import Sheet, column_key, holds_numbers
from metavqc.errors import UserError
from metavqc.schema import unknown

_TOTALS = {"total", "totals", "grand total", "sum"}
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "?"}
# Row numbers and identifiers would give the class away in a file that is sorted by it.
_IDENTIFIER = re.compile(r"unnamed: \d+(\.\d+)?|index|(.*[ .-])?id|row|rownames|#|no\.|nr\.?")
_JOINED_ID = re.compile(r"(?<=[a-z])(?=I[Dd]$)")  # as in PatientID, but not in Lipid
_FRACTION = r"-?\d*[.,]0*[1-9]\d*"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{group}' \u00a0\u202f]\d{{3}})+([{point}]\d*)?"
_GROUPED_WITH_POINT = re.compile(_GROUPED.format(group=",", point="."))
_GROUPED_WITH_COMMA = re.compile(_GROUPED.format(group=".", point=","))
_LISTED = 40


class _Cell(NamedTuple):
    line: int
    column: int
    text: str


def read_labelled(
    path: Path, label: str | None, ignore: Sequence[str]
) -> tuple[list[str], np.ndarray, list[str]]:
    """The names of the feature columns, their values [rows, columns] and each row's label."""
    sheet = Sheet.open(path, label)
    if label is None:
        raise UserError(
            f"{path}: say which column holds the class, with --label COLUMN; "
            f"its columns are {', '.join(_listed(sheet))}"
        )
    target = _find(sheet, label, "label column")
    columns = _feature_columns(sheet, {target, *(_find(sheet, name) for name in ignore)})
    x = _numbers(sheet, columns)
    labels = []
    for line, cells in sheet.rows():
        if folded(cells[target]) in _MISSING:
            raise UserError(
                f"{_place(sheet, line, target)}: the label is missing ({cells[target]!r}); "
                "name its class or delete the row"
            )
        labels.append(cells[target])
    return [sheet.names[column] for column in columns], x, labels


def read_columns(path: Path, names: Sequence[str] | None) -> np.ndarray:
    """The named columns, in that order. Without names: every feature column but one "label"."""
    sheet = Sheet.open(path, names[0] if names else None)
    _refuse_totals(sheet)
    if names:
        return _numbers(sheet, [_find(sheet, name) for name in names])
    filled = [name for name in sheet.names if name]
    pandas_header = filled == [str(place) for place in range(len(filled))]
    if pandas_header and sheet.names[0] and len(filled) <= 2:
        raise UserError(
            f"{path}, line {sheet.header_line}: {','.join(filled)} could be a sample or the "
            "header that pandas writes; give the file a header of names"
        )
    if not pandas_header and all(_with_point(name) is not None for name in filled):
        numbered = [str(place + 1) for place in range(len(sheet.names))]
        sheet = replace(sheet, header_line=sheet.header_line - 1, names=numbered)
    labels = {place for place, name in enumerate(sheet.names) if column_key(name) == "label"}
    return _numbers(sheet, _feature_columns(sheet, labels))


def _refuse_totals(sheet: Sheet) -> None:
    """In training its label gives such a row away; among samples to predict, nothing else does."""
    lines = [(line, folded(cells[0]).rstrip(":") in _TOTALS) for line, cells in sheet.rows()]
    if lines and lines[-1][1] and sum(total for _, total in lines) == 1:
        raise UserError(
            f"{sheet.path}, line {lines[-1][0]}: a row of totals is no sample; delete it"
        )


def _listed(sheet: Sheet) -> list[str]:
    names = [name for name in sheet.names if name]
    return names if len(names) <= _LISTED else [*names[: _LISTED - 5], "...", *names[-4:]]


def _find(sheet: Sheet, name: str, kind: str = "column") -> int:
    places = sheet.places.get(column_key(name), [])
    if len(places) > 1:
        raise UserError(f"{sheet.path} has {len(places)} columns named {name!r}; rename one")
    if places:
        return places[0]
    if len(sheet.names) == 1:
        raise UserError(
            f"{sheet.path} has no {kind} {name!r}: it reads as one column; "
            "separate the columns by commas, semicolons or tabs"
        )
    numeric = holds_numbers(sheet.names)
    hint = f" (line {sheet.header_line} holds numbers: is the header missing?)" if numeric else ""
    raise UserError(f"{sheet.path}: {unknown(kind, name, _listed(sheet))}{hint}")


def _feature_columns(sheet: Sheet, taken: set[int]) -> list[int]:
    named = [place for place, name in enumerate(sheet.names) if name]
    # An unnamed column on the left is a saved index; any other must be empty.
    if unnamed := sorted(set(range(named[0], len(sheet.names))) - set(named)):
        for _, cells in sheet.rows():
            for place in unnamed:
                if cells[place].strip():
                    raise UserError(f"{sheet.path}: column {place + 1} has values but no name")
    columns = [
        _find(sheet, sheet.names[place])
        for place in named
        if place not in taken and not _is_identifier(sheet, place)
    ]
    if not columns:
        raise UserError(f"{sheet.path} has no feature columns, only {', '.join(_listed(sheet))}")
    return columns


def _is_identifier(sheet: Sheet, column: int) -> bool:
    """Named like one, and without the fractions of a measurement that shares the name."""
    if not _IDENTIFIER.fullmatch(column_key(_JOINED_ID.sub(" ", sheet.names[column]))):
        return False
    return not any(re.fullmatch(_FRACTION, cells[column].strip()) for _, cells in sheet.rows())


def _numbers(sheet: Sheet, columns: list[int]) -> np.ndarray:
    """The cells as numbers, with the one decimal mark that fits the whole file."""
    point, grouped = _parse(sheet, columns, _with_point)
    if isinstance(point, np.ndarray) and grouped is None:
        if not len(point):
            raise UserError(f"{sheet.path} has no rows below its header")
        return point
    comma, _ = _parse(sheet, columns, _with_comma)
    if isinstance(point, _Cell):
        if isinstance(comma, _Cell):
            # The mark that got further is the file's, so its fault is the real one.
            raise UserError(_fault(sheet, max(point, comma)))
        return comma
    if isinstance(comma, _Cell):
        return point
    # Spreadsheets separate by semicolons exactly where the comma is the decimal mark.
    if sheet.separator == ";":
        return comma
    assert grouped is not None
    text = grouped.text.strip()
    raise UserError(
        f"{_place(sheet, grouped.line, grouped.column)}: {text!r} could be "
        f"{text.replace(',', '.')} or {text.replace(',', '')}; save the file with decimal "
        "points and without thousands separators"
    )


def _parse(
    sheet: Sheet, columns: list[int], number: Callable[[str], float | None]
) -> tuple[np.ndarray | _Cell, _Cell | None]:
    """The values or the first cell that is no finite number, and the first cell with a comma."""
    values, with_comma = array("d"), None
    for line, cells in sheet.rows():
        for column in columns:
            text = cells[column]
            value = number(text)
            # Python reads "1_2" as 12.
            if value is None or not math.isfinite(value) or "_" in text:
                return _Cell(line, column, text), with_comma
            if with_comma is None and "," in text:
                with_comma = _Cell(line, column, text)
            values.append(value)
    return np.frombuffer(values).reshape(-1, len(columns)), with_comma


def _with_point(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return _spelled_out(text, _GROUPED_WITH_POINT, ".")


def _with_comma(text: str) -> float | None:
    return _spelled_out(text, _GROUPED_WITH_COMMA, ",")


def _spelled_out(text: str, grouped: re.Pattern[str], mark: str) -> float | None:
    """A number that may have thousands separators or a typographic minus."""
    text = text.strip().replace("−", "-")
    if grouped.fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if mark == "," and "." in text:
        return None
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        return None


def _place(sheet: Sheet, line: int, column: int) -> str:
    return f"{sheet.path}, line {line}, column {sheet.names[column]!r}"


def _fault(sheet: Sheet, cell: _Cell) -> str:
    place, text = _place(sheet, cell.line, cell.column), cell.text.strip()[:60]
    if folded(text) in _MISSING:
        return f"{place}: the value is missing or NaN ({text!r}); fill it in or delete the row"
    value = _with_point(text) or _with_comma(text)
    if value is None or "_" in text:
        return (
            f"{place}: {text!r} is not a number; features must be numeric "
            "(in training, --ignore COLUMN or the data setting `ignore` leaves a column out)"
        )
    if not math.isfinite(value):
        return f"{place}: {text!r} is not a finite number"
    return f"{place}: {text!r} has another decimal mark than the numbers before it"
