"""Until its callers leave the choice of columns to `FeatureMap.transform`."""

from collections.abc import Iterable, Sequence

import numpy as np


def select_columns(x: np.ndarray, names: Iterable[object], wanted: Sequence[str]) -> np.ndarray:
    from metavqc.classification.data.spreadsheets import Sheet
    from metavqc.classification.data.tables import named_columns

    sheet = Sheet.of_frame(dict(zip(names, np.atleast_2d(x).T, strict=True)))
    return named_columns(sheet, wanted, ())
