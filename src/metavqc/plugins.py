"""Finds a user's own object, named as `module:object`."""

import os
import pkgutil
import sys
from typing import Any

from metavqc.errors import UserError


def is_plugin(name: str) -> bool:
    return ":" in name


def search_working_folder() -> None:
    """Lets imports find modules beside params.yaml, which a console script would not."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def load_plugin(name: str) -> Any:
    search_working_folder()
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # the user's module may raise anything
        raise UserError(f"cannot load {name}: {type(error).__name__}: {error}") from error
