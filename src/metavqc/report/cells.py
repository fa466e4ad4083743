"""From a table of runs to one of cells: a cell is the runs that differ only in seed and fold."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metavqc.report.statistics import Estimate

Order = Mapping[str, Callable[[Any], Any]]  # columns, each with the sort key of its values


def ordered(table: pd.DataFrame, order: Order) -> pd.DataFrame:
    def places(column: pd.Series) -> pd.Series:
        values = sorted(column.dropna().unique(), key=order[column.name])
        return column.map({value: place for place, value in enumerate(values)})

    return table.sort_values(list(order), key=places, kind="stable")


def summarise(
    runs: pd.DataFrame, keys: Sequence[str], describe: Callable[[pd.DataFrame], Mapping[str, Any]]
) -> pd.DataFrame:
    """A row for each cell: its first run's, with its folders as `runs` and what `describe` adds."""
    rows = [
        {**first(seeds).to_dict(), "runs": list(seeds.run.dropna()), **describe(seeds)}
        for seeds in split(runs, *keys)
    ]
    # As objects, so that a count stays an integer beside a gap.
    cells = pd.DataFrame(rows, columns=None if rows else runs.columns, dtype=object)
    return cells.where(cells.notna(), None)


def split(table: pd.DataFrame, *keys: str) -> list[pd.DataFrame]:
    """The groups of rows that share `keys`, in the table's order."""
    return [group for _, group in table.groupby(list(keys), sort=False, dropna=False)]


def grouped(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """`table` with the rows that share `keys` brought together."""
    return pd.concat(split(table, *keys)) if len(table) else table


def first(table: pd.DataFrame) -> pd.Series:
    return table.iloc[0]


def mean_size(values: pd.Series) -> Any:
    """The mean of a size over seeds: an integer where they agree, and None where one lacks it."""
    sizes = values.to_numpy(float, na_value=np.nan)
    if np.isnan(sizes).any():
        return None
    return Estimate(float(sizes.mean()), digits=1) if np.ptp(sizes) else int(sizes[0])
