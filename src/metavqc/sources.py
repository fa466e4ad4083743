"""The code on which a job depends, found by following imports without running them."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import json
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from metavqc import _HOMES
from metavqc.errors import UserError
from metavqc.plugins import search_working_folder

PACKAGE = "metavqc"
# Of what the package imports, these can move a number or a figure. Every library that a plug-in
# imports counts.
LIBRARIES = {
    "cirq": ("cirq-core", "scipy", "sympy"),
    "cmaes": ("cmaes",),
    "gymnasium": ("gymnasium",),
    "jinja2": ("jinja2",),
    "matplotlib": ("matplotlib",),
    "minigrid": ("minigrid",),
    "networkx": ("networkx",),
    "numba": ("numba", "llvmlite"),
    "numpy": ("numpy",),
    "pandas": ("pandas",),
    "qsimcirq": ("qsimcirq",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn", "scipy"),
    "sympy": ("sympy",),
}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Code:
    sources: dict[str, str]  # module name to checksum; the same wherever the code is installed
    versions: dict[str, str]
    files: dict[str, str]  # path to checksum; what a job checks before it publishes

    @cached_property
    def digest(self) -> str:
        return checksum(json.dumps([self.sources, self.versions], sort_keys=True).encode())


@dataclass(frozen=True)
class _Module:
    files: dict[str, tuple[str, str]]  # name to path and checksum
    imports: set[str]


class Sources:
    """Reads each module once, however many jobs use it."""

    def __init__(self) -> None:
        search_working_folder()
        importlib.invalidate_caches()
        self._specs: dict[str, ModuleSpec | None] = {}
        self._modules: dict[str, _Module] = {}
        self._code: dict[frozenset[str], Code] = {}

    def code(self, roots: Iterable[str]) -> Code:
        """What the modules `roots` reach. A root may be a plug-in's `module:object`."""
        modules = frozenset(root.partition(":")[0] for root in roots)
        if modules not in self._code:
            self._code[modules] = self._trace(modules)
        return self._code[modules]

    def _trace(self, roots: frozenset[str]) -> Code:
        for root in roots:
            if self._find(root) is None:
                raise UserError(f"cannot find the module {root}")
        named = {PACKAGE, *(_top(root) for root in roots)}
        waiting = [(name, PACKAGE) for root in roots for name in _with_parents(root)]
        seen: set[str] = set()
        libraries: set[str] = set()
        found: dict[str, tuple[str, str]] = {}
        while waiting:
            name, importer = waiting.pop()
            top = _top(name)
            if name in seen or top in sys.stdlib_module_names:
                continue
            if top in LIBRARIES:
                libraries.update(LIBRARIES[top])
            elif top in named or (importer != PACKAGE and self._is_local(top)):
                seen.add(name)
                module = self._read(name)
                found.update(module.files)
                waiting += [(imported, top) for imported in module.imports]
            elif importer != PACKAGE:
                libraries.update(_distributions().get(top, ()))
        releases = {library: _release(library) for library in sorted(libraries)}
        return Code(
            sources={name: digest for name, (_, digest) in sorted(found.items())},
            versions={library: version for library, (version, _) in releases.items()},
            files=dict([*found.values(), *(f for _, files in releases.values() for f in files)]),
        )

    def _find(self, name: str) -> ModuleSpec | None:
        if name not in self._specs:
            parent, _, last = name.rpartition(".")
            if not parent:
                self._specs[name] = importlib.util.find_spec(name) if last.isidentifier() else None
            else:
                above = self._find(parent)
                folders = list(above.submodule_search_locations or ()) if above else []
                self._specs[name] = PathFinder.find_spec(last, folders)
        return self._specs[name]

    def _is_local(self, top: str) -> bool:
        """Whether a module is the user's to edit, rather than an installed release."""
        spec = self._find(top)
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        installed = (*site.getsitepackages(), site.getusersitepackages())
        return any(place and not place.startswith(installed) for place in places)

    def _read(self, name: str) -> _Module:
        if name not in self._modules:
            spec = self._find(name)
            self._modules[name] = (
                _read_file(name, Path(spec.origin)) if spec and spec.origin else _Module({}, set())
            )
        return self._modules[name]


def _read_file(name: str, path: Path) -> _Module:
    content = path.read_bytes()
    files = {name: (str(path), checksum(content))}
    if path.suffix != ".py":
        return _Module(files, set())
    try:
        tree = ast.parse(content)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from None
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports = set(_imports(tree.body, package))
    if _top(name) != PACKAGE:
        imports.update(_public_homes(tree, imports))
    else:  # templates and the like count with the modules that name them
        for beside in _resources(path.parent):
            if beside.name.encode() in content:
                files[f"{name}/{beside.name}"] = (str(beside), checksum(beside.read_bytes()))
    return _Module(files, {module for full in imports for module in _with_parents(full)})


def _public_homes(tree: ast.Module, imports: set[str]) -> list[str]:
    """The modules behind the names such as `metavqc.Optimizer` that a plug-in uses."""
    nodes = list(ast.walk(tree))
    spellings = {
        n.asname or n.name for n in nodes if isinstance(n, ast.alias) and n.name == PACKAGE
    }
    used = imports | {
        f"{PACKAGE}.{node.attr}"
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in spellings
    }
    return [f"{PACKAGE}.{home}" for name, home in _HOMES.items() if f"{PACKAGE}.{name}" in used]


@cache
def _resources(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.*") if path.suffix != ".py" and path.is_file()]


def _imports(statements: list[ast.stmt], package: str) -> Iterator[str]:
    """Names that may be modules, from every import that can run, those in functions too."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [above, node.module]))
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            yield from _imports(node.orelse, package)
        else:
            for part in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imports(getattr(node, part, []), package)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


_distributions = cache(importlib.metadata.packages_distributions)


@cache
def _release(library: str) -> tuple[str, list[tuple[str, str]]]:
    """A library's version, and a file that vanishes when another version is installed."""
    distribution = importlib.metadata.distribution(library)
    folder = f"{distribution.name.replace('-', '_')}-{distribution.version}.dist-info"
    marker = Path(str(distribution.locate_file(f"{folder}/WHEEL")))
    files = [(str(marker), checksum(marker.read_bytes()))] if marker.is_file() else []
    return distribution.version, files
