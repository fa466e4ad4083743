"""Numbers the classes that labels name, and finds the ones that a user asks for."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from metavqc.errors import UserError
from metavqc.schema import unknown

MAX_CLASSES = 100
ANY_FINDING = ("no finding", "any finding")


def folded(text: str) -> str:
    """What two spellings of one name share: letter case, spacing and Unicode form do not count."""
    return _tidied(text, "NFKC").casefold()


def _tidied(text: str, form: Literal["NFC", "NFKC"]) -> str:
    return " ".join(unicodedata.normalize(form, text).split())


def label_key(label: object) -> float | str:
    """Equal for labels of one class, such as "Yes" and " yes.", or 1 and "1.0"."""
    text = folded(str(label)).removesuffix(".")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text
    # Python reads "1_2" as 12.
    return number if math.isfinite(number) and "_" not in text else text


def number_labels(train: Iterable, *others: Iterable) -> tuple[list[str], list[np.ndarray]]:
    """The sorted class names of `train`, and each split's indices into them (-1 if unknown)."""
    splits = [list(labels) for labels in (train, *others)]
    spellings: dict[float | str, str] = {}
    for label, _ in Counter(splits[0]).most_common():
        key = label_key(label)
        name = f"{key:.15g}" if isinstance(key, float) else _tidied(str(label), "NFC")
        spellings.setdefault(key, name)
    keys = sorted(spellings, key=lambda key: (isinstance(key, str), key))
    places = {key: place for place, key in enumerate(keys)}
    index = {label: places.get(label_key(label), -1) for label in set().union(*splits)}
    numbered = [np.array([index[label] for label in split], dtype=np.int64) for split in splits]
    return [spellings[key] for key in keys], numbered


def choose_classes(
    names: Sequence[str], wanted: Sequence[int | str] | str, where: str
) -> list[int]:
    """The indices in `names` of the `wanted` classes, in the order asked for."""
    if len(names) < 2:
        raise UserError(
            f"{where} has a single class, {names[0]!r} (letter case does not count); "
            "training needs two or more"
        )
    places = {label_key(name): place for place, name in enumerate(names)}
    # Where labels are numbers, a number can only mean a label.
    if not any(isinstance(key, float) for key in places):
        places |= {float(place): place for place in range(len(names))}
    chosen = list(range(len(names))) if wanted == "all" else []
    for item in [] if wanted == "all" else wanted:
        place = places.get(label_key(item))
        if place is None:
            raise UserError(f"{where}: {unknown('class', item, names[:MAX_CLASSES])}")
        if place in chosen:
            raise UserError(f"{where}: class {names[place]!r} is listed twice")
        chosen.append(place)
    if len(chosen) > MAX_CLASSES:
        raise UserError(
            f"{where} has {len(chosen):,} different labels, past the limit of {MAX_CLASSES} "
            "classes; do they hold a measurement rather than a class?"
        )
    return chosen
