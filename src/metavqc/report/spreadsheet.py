"""CSV files in which text stays text, for a spreadsheet and when read back."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

# Text that a spreadsheet would run, or that would read back as such text's escaped form.
_FORMULA = re.compile(r"(?![+-]?\d+\.?\d*$)'*\s*[=+\-@]")


def csv_bytes(table: pd.DataFrame, digits: int | None = 8) -> bytes:
    """`table` with a leading apostrophe on each formula, and floats of `digits` or all digits."""
    rows = [[csv_cell(value, digits) for value in row] for row in table.astype(object).to_numpy()]
    cells = pd.DataFrame(rows, columns=list(map(csv_cell, table)), dtype=object)
    return cells.to_csv(index=False, lineterminator="\n").encode()


def csv_cell(value: Any, digits: int | None = 8) -> Any:
    if isinstance(value, float) and digits:
        return float(f"{value:z.{digits}g}")
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def read_csv(path: str | Path, text: Sequence[str]) -> pd.DataFrame:
    """What `csv_bytes` wrote. The `text` columns are read as they were, even "NA" or "1.10"."""

    def unescaped(cell: str) -> str:
        return cell.removeprefix("'") if _FORMULA.match(cell) else cell

    return pd.read_csv(
        path, converters=dict.fromkeys(text, unescaped), float_precision="round_trip"
    )
