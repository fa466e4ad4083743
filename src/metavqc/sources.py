"""What code means and what it imports, found without running it.

Job names and Numba's cache both rest on this, so a comment or a docstring changes neither.
"""

import ast
import contextlib
import hashlib
import importlib.util
import json
import os
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

import platformdirs

from metavqc import _HOMES
from metavqc.errors import UserError

PACKAGE = "metavqc"


class Outline(NamedTuple):
    """All that is needed of a Python file."""

    meaning: str  # a checksum of its syntax tree
    imports: list[str]  # names that may be modules; a relative one starts with dots
    attributes: list[str]  # the x of each metavqc.x
    strings: list[str]  # literals that may name a file


class Reach(NamedTuple):
    files: dict[str, tuple[str, str]]  # module name to its path and fingerprint
    outside: set[tuple[str, str]]  # each top-level package that imports a library, and that library


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(PACKAGE))


def fingerprint(path: Path) -> str:
    """A checksum of what a Python file means, or of any other file's bytes."""
    if path.suffix == ".py":
        return outline(path).meaning
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def outline(path: Path) -> Outline:
    """Kept on disk by the file's bytes, since parsing would add a third to a job's start."""
    content = path.read_bytes()
    kept = cache_folder() / "sources" / hashlib.sha256(_own_source() + content).hexdigest()
    with contextlib.suppress(OSError, ValueError):
        return Outline(*json.loads(kept.read_bytes()))
    try:
        tree = ast.parse(content)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from None
    found = _outline(tree)
    with contextlib.suppress(OSError):  # a read-only home or a full disk
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(found))
    return found


def is_local(path: str) -> bool:
    """Whether a module's file is the user's to edit, rather than part of an installed release."""
    return not path.startswith((*site.getsitepackages(), site.getusersitepackages()))


def top(name: str) -> str:
    return name.partition(".")[0]


class Sources:
    """Follows imports. It reads each module once, however many others import it."""

    def __init__(self) -> None:
        self.find = cache(self._find)
        self._read = cache(self._read_module)

    def reach(self, roots: Iterable[str]) -> Reach:
        """The roots, and what they import of their own packages, of ours and of local modules."""
        waiting = [(name, PACKAGE) for root in roots for name in _with_parents(root)]
        named = {PACKAGE, *(top(name) for name, _ in waiting)}
        seen: set[str] = set()
        reach = Reach({}, set())
        while waiting:
            name, importer = waiting.pop()
            package = top(name)
            if name in seen or (package in sys.stdlib_module_names and package not in named):
                continue
            if package in named or (importer != PACKAGE and self._is_local(package)):
                seen.add(name)
                files, imports = self._read(name)
                reach.files.update(files)
                waiting += [(imported, package) for imported in imports]
            else:
                reach.outside.add((importer, package))
        return reach

    def _find(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if not parent:
            importable = last.isidentifier() and last != "__main__"
            return importlib.util.find_spec(name) if importable else None
        above = self.find(parent)
        folders = list(above.submodule_search_locations or ()) if above else []
        return PathFinder.find_spec(last, folders)

    def _is_local(self, package: str) -> bool:
        spec = self.find(package)
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return any(place and is_local(place) for place in places)

    def _read_module(self, name: str) -> tuple[dict[str, tuple[str, str]], set[str]]:
        """A module's files, and the modules that it imports."""
        spec = self.find(name)
        if not (spec and spec.origin and spec.has_location):
            return {}, set()
        path = Path(spec.origin)
        if path.suffix != ".py":
            return {name: (spec.origin, fingerprint(path))}, set()
        found = outline(path)
        files = {name: (spec.origin, found.meaning)}
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        imports = {_absolute(imported, package) for imported in found.imports}
        if top(name) == PACKAGE:  # templates and the like count with the modules that name them
            for text in found.strings:
                if "/" not in text and os.path.isfile(beside := path.parent / text):
                    files[f"{name}/{text}"] = (str(beside), fingerprint(beside))
        else:  # the public names, such as metavqc.Optimizer, load their modules on first use
            used = imports | {f"{PACKAGE}.{attribute}" for attribute in found.attributes}
            imports |= {f"{PACKAGE}.{_HOMES[key]}" for key in _HOMES if f"{PACKAGE}.{key}" in used}
        return files, {module for full in imports for module in _with_parents(full)}


@cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


def _outline(tree: ast.Module) -> Outline:
    nodes = list(ast.walk(tree))
    aliases = {n.asname or n.name for n in nodes if isinstance(n, ast.alias) and n.name == PACKAGE}
    attributes = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in aliases
    }
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    literals = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in prose)
    strings = {text for text in literals if isinstance(text, str) and "." in text[-8:-1]}
    meaning = hashlib.sha256(_spell(tree).encode()).hexdigest()
    return Outline(meaning, sorted(_imports(tree.body)), sorted(attributes), sorted(strings))


def _spell(node: object) -> str:
    """A syntax tree as text, without docstrings, and alike on every version of Python.

    `ast.dump` is not: versions add fields, which stay empty, and split f-strings differently.
    """
    if isinstance(node, list):
        return ",".join(filter(None, map(_spell, node)))
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    ):
        return ""
    if isinstance(node, ast.Constant):
        return f"Constant({node.value!a})"
    if isinstance(node, ast.JoinedStr):
        parts = (
            "".join(f"{ord(letter)} " for letter in str(part.value))
            if isinstance(part, ast.Constant)
            else _spell(part)
            for part in node.values
        )
        return f"f({''.join(parts)})"
    fields = ((key, _spell(value)) for key, value in ast.iter_fields(node) if value is not None)
    return f"{type(node).__name__}({';'.join(f'{key}={text}' for key, text in fields if text)})"


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    """From every import that can run, those in functions too."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (module + alias.name for alias in node.names)
        elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            yield from _imports(node.orelse)
        else:
            for part in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imports(getattr(node, part, []))


def _absolute(name: str, package: str) -> str:
    rest = name.lstrip(".")
    level = len(name) - len(rest)
    return f"{package.rsplit('.', level - 1)[0]}.{rest}" if level else name


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]
