"""The code on which a job depends: the sources that its imports reach, and libraries' versions."""

import importlib
import importlib.metadata
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from metavqc.errors import UserError
from metavqc.plugins import search_working_folder
from metavqc.sources import PACKAGE, Sources, fingerprint
from metavqc.store.files import checksum

# Of what the package imports, these can move a number or a figure. Every library that a plug-in
# imports counts.
LIBRARIES = {
    "PIL": ("pillow",),
    "cirq": ("cirq-core", "scipy", "sympy"),
    "cmaes": ("cmaes",),
    "gymnasium": ("gymnasium",),
    "jinja2": ("jinja2",),
    "matplotlib": ("matplotlib",),
    "minigrid": ("minigrid",),
    "moocore": ("moocore",),
    "networkx": ("networkx",),
    "numba": ("numba", "llvmlite"),
    "numpy": ("numpy",),
    "pandas": ("pandas",),
    "qsimcirq": ("qsimcirq",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn", "scipy"),
    "sympy": ("sympy",),
}


@dataclass(frozen=True)
class Code:
    sources: dict[str, str]  # module name to fingerprint; the same wherever the code is installed
    versions: dict[str, str]
    files: dict[str, str]  # path to fingerprint; what a job checks before it publishes

    @cached_property
    def digest(self) -> str:
        return checksum(json.dumps([self.sources, self.versions], sort_keys=True).encode())


class Codebase:
    """The code as it is now. Each set of roots is traced once, however many jobs start from it."""

    def __init__(self) -> None:
        search_working_folder()
        importlib.invalidate_caches()
        self.sources = Sources()
        self._traced = cache(self._trace)

    def code(self, roots: Iterable[str]) -> Code:
        """What the modules `roots` reach. A root may be a plug-in's `module:object`."""
        return self._traced(frozenset(root.partition(":")[0] for root in roots))

    def _trace(self, roots: frozenset[str]) -> Code:
        for root in roots:
            if self.sources.find(root) is None:
                raise UserError(f"cannot find the module {root}")
        files, outside = self.sources.reach(roots)
        libraries: set[str] = set()
        for importer, package in outside:
            if package in LIBRARIES:
                libraries.update(LIBRARIES[package])
            elif importer != PACKAGE:
                libraries.update(_distributions().get(package, ()))
        releases = {library: _release(library) for library in sorted(libraries)}
        return Code(
            sources={name: digest for name, (_, digest) in sorted(files.items())},
            versions={library: version for library, (version, _) in releases.items()},
            files=dict([*files.values(), *(f for _, marks in releases.values() for f in marks)]),
        )


_distributions = cache(importlib.metadata.packages_distributions)


@cache
def _release(library: str) -> tuple[str, list[tuple[str, str]]]:
    """A library's version, and a file that vanishes when another version is installed."""
    distribution = importlib.metadata.distribution(library)
    folder = f"{distribution.name.replace('-', '_')}-{distribution.version}.dist-info"
    marker = Path(str(distribution.locate_file(f"{folder}/WHEEL")))
    return distribution.version, [(str(marker), fingerprint(marker))] if marker.is_file() else []
