"""Reads columns of text as numbers or as categories."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from metavqc.classification.data.labels import label_key

_MISSING = {"", "nan", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "?"}
# Among text these may be categories.
_NO_NUMBER = {"-", "--", "–", "—", ".", "none", "missing", "unknown"}
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{group}' \u00a0\u202f]\d{{3}})+([{point}]\d*)?"
_THOUSANDS = {
    ".": re.compile(_GROUPED.format(group=",", point=".")),
    ",": re.compile(_GROUPED.format(group=".", point=",")),
}
# A measurement with a unit or a bound, which must not pass for a category or an identifier.
_QUANTITY = re.compile(
    r"[<>≤≥~(]?=?\s?[-+]?[$€£]?\s?-?\d[\d.,']*\)?\s?([%$€£]|[^\W\d]{1,4}(/\w+)?)?"
)
DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d{1,2}, \d{4})"
    r"([ t]\d.*)?|\d{1,2}:\d\d(:\d\d)?",
    re.IGNORECASE,
)
_FEW_CODES = 10


class Column(NamedTuple):
    """Floats with NaN for a gap, or the keys of categories with "" for a gap."""

    values: np.ndarray
    bad_rows: np.ndarray = np.empty(0, int)
    cause: str = ""  # what is wrong with the first of them


def is_missing(text: str, *, among_numbers: bool = False) -> bool:
    return text.lower() in _MISSING or (among_numbers and text.lower() in _NO_NUMBER)


def is_number(text: str) -> bool:
    return not (math.isnan(_number(text, ".")) and math.isnan(_number(text, ",")))


def categories(cells: np.ndarray) -> np.ndarray:
    """Equal keys for the spellings of one value, and "" for a gap."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    keys = ["" if is_missing(str(cell)) else label_key(cell) for cell in distinct]
    return np.array(keys, object)[codes]


def parse(
    columns: Sequence[np.ndarray], is_text: Sequence[bool | None], semicolons: bool
) -> list[Column]:
    """Each column as what `is_text` says, or with None as what its cells suggest."""
    written = [column for column in columns if column.dtype == object]
    # Each distinct cell is read once, with either decimal mark.
    codes, texts = pd.factorize(np.concatenate([np.empty(0, object), *written]))
    point = np.array([_number(text, ".") for text in texts])
    commas = np.array(["," in text for text in texts], bool)
    either = commas.any() or any(text.count(".") > 1 for text in texts[np.isnan(point)])
    comma = np.array([_number(text, ",") for text in texts]) if either else point
    number = ~(np.isnan(point) & np.isnan(comma))
    gap = ~number
    gap[gap] = [is_missing(text, among_numbers=True) for text in texts[gap]]

    parsed, numeric = {}, {}
    pieces = iter(np.split(codes, len(written) or 1))
    for place, (column, text) in enumerate(zip(columns, is_text, strict=True)):
        own = next(pieces) if column.dtype == object else None
        if text is None and own is not None:
            text = _holds_categories(column[~gap[own]], number[own[~gap[own]]])
        if text:
            parsed[place] = Column(categories(column))
        elif own is None:
            rows = np.flatnonzero(np.isinf(column))
            parsed[place] = Column(column, rows, _cause("inf", math.inf) if len(rows) else "")
        else:
            numeric[place] = own

    # One decimal mark fits the whole file: the one that reads more of its cells.
    used = np.bincount(np.concatenate([np.empty(0, int), *numeric.values()]), minlength=len(texts))
    lead = used[np.isnan(point)].sum() - used[np.isnan(comma)].sum()
    # Spreadsheets separate by semicolons exactly where the comma is the decimal mark.
    undecided = lead == 0 and used[commas & number].any()
    values = comma if lead > 0 or (undecided and semicolons) else point
    bad = ~gap & ~np.isfinite(values)
    if undecided and not semicolons:
        bad |= commas
    for place, own in numeric.items():
        rows = np.flatnonzero(bad[own])
        cause = _cause(texts[own[rows[0]]], values[own[rows[0]]]) if len(rows) else ""
        parsed[place] = Column(values[own], rows, cause)
    return [parsed[place] for place in range(len(columns))]


def _holds_categories(cells: np.ndarray, number: np.ndarray) -> bool:
    """Whether filled cells are text, and not numbers with a few mistakes or with units."""
    if number.all():
        return False
    counts = pd.Series(cells[~number]).value_counts()
    # Grades such as 1, 2, 3a and 4+ are few, and each occurs often.
    distinct = len(counts) + len(set(cells[number]))
    if distinct <= _FEW_CODES and counts.max() > 2:
        return True
    like = [bool(_QUANTITY.fullmatch(text)) and not DATE.fullmatch(text) for text in counts.index]
    words = counts[~np.array(like)]
    # By cells, for flags with a few slips; by values, for a measurement that is mostly "not done".
    return 2 * words.sum() > len(cells) and 2 * len(words) >= distinct


def _number(text: str, mark: str) -> float:
    """A number that may have thousands separators or a typographic minus; NaN if it is none."""
    # Python reads "1_2" as 12.
    if "_" in text:
        return math.nan
    try:
        return float(text) if mark == "." else _spelled_out(text, mark)
    except ValueError:
        return _spelled_out(text, mark)


def _spelled_out(text: str, mark: str) -> float:
    text = text.replace("−", "-")
    if _THOUSANDS[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if mark == "," and "." in text:
        return math.nan
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        return _TRUTH.get(text.lower(), math.nan)


def _cause(text: str, value: float) -> str:
    if math.isinf(value):
        return f"{text!r} is not a finite number"
    if math.isfinite(value):
        return (
            f"{text!r} could be {text.replace(',', '.')} or {text.replace(',', '')}; save the "
            "file with decimal points and without thousands separators"
        )
    if is_number(text):
        return f"{text!r} has another decimal mark than the other numbers"
    return f"{text[:60]!r} is not a number; correct it, or in training --ignore the column"
