"""Gives a callable a `module:object` name, so that settings stay plain values.

What its own module does not offer by name, such as a lambda, is kept here for the process's life.
"""

import contextlib
import inspect
import itertools
import pkgutil
import re
import zlib
from collections.abc import Mapping
from typing import Any

_KEYS = ("optimizer", "circuit", "ansatz", "device")  # that take a module:object
_kept: dict[str, Any] = {}


def name_of(value: Any) -> Any:
    """A callable's name; any other value as it is."""
    if not callable(value):
        return value
    own = getattr(value, "__qualname__", type(value).__name__)
    with contextlib.suppress(AttributeError, ImportError, ValueError):
        if pkgutil.resolve_name(name := f"{value.__module__}:{own}") is value:
            return name
    label = re.sub(r"\W", "", own.rpartition(".")[2])
    with contextlib.suppress(OSError, TypeError):  # so that another process's namesake is not taken
        label += f"_{zlib.crc32(inspect.getsource(value).encode()):08x}"
    labels = (f"{label}_{n}" if n else label for n in itertools.count())
    return f"{__name__}:{next(key for key in labels if _kept.setdefault(key, value) is value)}"


def named(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings with a name in the place of each callable."""
    return {
        key: named(value)
        if isinstance(value, Mapping)
        else name_of(value)
        if key in _KEYS
        else value
        for key, value in settings.items()
    }


def is_kept(name: str) -> bool:
    return name.startswith(f"{__name__}:")


def has_file(name: str) -> bool:
    """Whether the object's code can be found again, and so be told apart from an edited one."""
    return name.partition(":")[0] not in (__name__, "__main__")


def __getattr__(label: str) -> Any:
    if label not in _kept:
        raise AttributeError(
            f"{label} existed only in the process that trained this run; make that object yourself"
        )
    return _kept[label]
