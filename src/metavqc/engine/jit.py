"""Numba's decorators as the kernels use them, with a disk cache that is never stale.

Numba's own cache looks at the file that defines a function, so it would keep running old code after
an edit to a callee. Here the cache folder is named by a hash of that file and all that it imports.
"""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys

Function = Callable[..., Any]
_PACKAGE = Path(__file__).parents[1]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. Its machine code is cached on disk."""
    dispatcher = _jit(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def routine(function: Function) -> Function:
    """A compiled function that only kernels call."""
    return _jit(function, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A routine for a hot loop: it is inlined, and neither allocates nor counts references."""
    return _jit(function, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def _jit(function: Function, **options: Any) -> Any:
    _source(function.__module__)  # as it is imported: a later edit must not name this code
    return numba.njit(**_OPTIONS, **options)(function)


@functools.cache
def _source(module: str) -> str:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py").read_text(encoding="utf-8")


@functools.cache
def _source_hash(module: str) -> str:
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = _source(name)
            pending += re.findall(r"^from (metavqc\.[\w.]+) import", sources[name], re.MULTILINE)
    return hashlib.sha256(repr((numba.__version__, sorted(sources.items()))).encode()).hexdigest()


class _Locator(caching._CacheLocator):
    def __init__(self, function: Function) -> None:
        self._hash = _source_hash(function.__module__)[:20]

    @classmethod
    def from_function(cls, function: Function, path: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("metavqc")
        return os.path.join(root, self._hash)

    def get_source_stamp(self) -> str:
        return self._hash

    def get_disambiguator(self) -> str:
        return "0"


class _Implementation(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    """A cache whose failures cost a compilation and nothing else."""

    _impl_class = _Implementation

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first imports the whole compiler, half of a job's start-up time.
        # Finished machine code needs only the memory runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # an unreadable or cut-off cache file may raise anything
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # a read-only home, a full disk or a damaged index
            super().save_overload(signature, result)
