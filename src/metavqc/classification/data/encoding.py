"""Turns a table's columns into numbers: an indicator for each category, and NaN for a gap."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from metavqc.errors import UserError

# What fewer training rows or groups have is not stored, since it could name a person.
MIN_COUNT = 3
MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Encoding:
    columns: list[str]
    categories: dict[str, list[str]]  # of the columns that are not read as numbers

    @classmethod
    def fit(cls, x: np.ndarray, columns: list[str], groups: np.ndarray | None) -> Self:
        """`x` holds floats and the keys of categories, as `tables` gives them."""
        owners = np.arange(len(x)) if groups is None else groups
        categories = {}
        for name, values in zip(columns, x.T, strict=True):
            if isinstance(values[0], str):
                counts = Counter(key for key, _ in set(zip(values, owners, strict=True)) if key)
                common = sorted((-n, key) for key, n in counts.items() if n >= MIN_COUNT)
                categories[name] = sorted(key for _, key in common[:MAX_CATEGORIES])
            else:
                gaps = np.isnan(values.astype(float))
                # The mean of so few values would give them away.
                if gaps.any() and len(set(owners[~gaps])) < MIN_COUNT:
                    categories[name] = []
        return cls(columns, categories)

    @property
    def unused(self) -> list[str]:
        """The columns with too few values, or none that is common enough."""
        return [name for name, known in self.categories.items() if not known]

    def transform(self, raw: Any) -> Any:
        """Numbers [samples, values]. An unknown or missing category sets none of its indicators.

        A data frame's columns are found by name, and an array's by place.
        """
        names = list(raw.keys()) if hasattr(raw, "iloc") else []
        # A frame made from a bare array has only positions for names.
        by_name = bool(names) and names != list(range(len(self.columns)))
        # Fitted on an array, the columns go by their index in it, and some may be left out.
        by_index = all(map(str.isdecimal, self.columns))
        if not (by_name or by_index or self.categories or _holds_text(raw)):
            return raw
        from metavqc.classification.data.spreadsheets import Sheet
        from metavqc.classification.data.tables import named_columns

        if by_name:
            sheet = Sheet.of_frame(raw if raw.ndim == 2 else raw.to_frame().T)
        else:
            rows = np.atleast_2d(np.asarray(raw, object))
            fits = rows.shape[1] == len(self.columns)
            if rows.ndim != 2 or not (fits or by_index):
                raise UserError(
                    f"expected rows of {len(self.columns)} values, not an array of shape "
                    f"{rows.shape}"
                )
            sheet = Sheet.of_frame(dict(zip(self.columns, rows.T, strict=True)) if fits else rows)
        x = named_columns(sheet, self.columns, self.categories)
        return np.column_stack(
            [
                values[:, None] == np.array(self.categories[name], object)
                if name in self.categories
                else values.astype(float)
                for name, values in zip(self.columns, x.T, strict=True)
            ]
        ).astype(float)


def _holds_text(raw: Any) -> bool:
    """Whether `raw` is a row or rows in which something is no number."""
    try:
        values = np.asarray(raw)
    except ValueError:
        return False
    return values.dtype.kind in "OU" and values.ndim in (1, 2)


def is_frame(raw: Any) -> bool:
    """Whether `raw` is a table whose columns must be looked at, and not bare numbers."""
    named = hasattr(raw, "iloc") and list(raw.keys()) != list(range(raw.shape[-1]))
    return (named or _holds_text(raw)) and np.ndim(raw) == 2
