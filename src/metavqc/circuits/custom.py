"""How settings name a user's circuit. This module imports neither Cirq nor Numba."""

import inspect
from os import PathLike
from pathlib import Path
from typing import Any

from metavqc.plugins import is_plugin, load_plugin


def is_qasm(circuit: Any) -> bool:
    return isinstance(circuit, str | PathLike) and str(circuit).lower().endswith(".qasm")


def is_custom(circuit: Any) -> bool:
    """False for the name of a built-in circuit."""
    return not isinstance(circuit, str) or is_qasm(circuit) or is_plugin(circuit)


def resolve(circuit: Any) -> Any:
    """The function or object that `module:object` names, or the Path of an OpenQASM file."""
    if is_qasm(circuit):
        return Path(circuit)
    return load_plugin(circuit) if isinstance(circuit, str) else circuit


def takes(circuit: Any, keyword: str) -> bool:
    """Whether a user's circuit is a function that takes `keyword` after its first two arguments."""
    function = resolve(circuit)
    if not callable(function):
        return False
    return any(
        parameter.kind is parameter.VAR_KEYWORD
        or (parameter.name == keyword and (i >= 2 or parameter.kind is parameter.KEYWORD_ONLY))
        for i, parameter in enumerate(inspect.signature(function).parameters.values())
    )
