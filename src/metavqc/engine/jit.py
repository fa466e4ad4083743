"""Numba's decorators as the kernels use them, with a disk cache that is never stale.

Numba's own cache looks at the file that defines a function, so it would keep running old code after
an edit to a callee. Here the cache folder is named by a hash of that file and all that it imports.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from metavqc.sources import Sources, cache_folder

Function = Callable[..., Any]
_SOURCES = Sources()
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. Its machine code is cached on disk."""
    dispatcher = _jit(function)
    if _SOURCES.find(function.__module__):  # a script or a notebook has no module to hash
        dispatcher._cache = _Cache(function)
    return dispatcher


def routine(function: Function) -> Function:
    """A compiled function that only kernels call."""
    return _jit(function, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A routine for a hot loop: it is inlined, and neither allocates nor counts references."""
    return _jit(function, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def _jit(function: Function, **options: Any) -> Any:
    _source_hash(function.__module__)  # as it is imported: a later edit must not name this code
    return numba.njit(**_OPTIONS, **options)(function)


@functools.cache
def _source_hash(module: str) -> str:
    files = _SOURCES.reach([module]).files
    meanings = sorted((name, meaning) for name, (_, meaning) in files.items())
    return hashlib.sha256(repr((numba.__version__, meanings)).encode()).hexdigest()


class _Locator(caching._CacheLocator):
    def __init__(self, function: Function) -> None:
        self._hash = _source_hash(function.__module__)[:20]

    @classmethod
    def from_function(cls, function: Function, path: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(cache_folder() / self._hash)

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
