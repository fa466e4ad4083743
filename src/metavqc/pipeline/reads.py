"""Notices what a plug-in reads that no import statement shows: modules by name, and data files.

A job notes each such file, with its state, beside its output. Once a file differs from its note,
the plan gives the job another name.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from metavqc.layout import CHECKPOINTS, FEATURES, RUNS
from metavqc.sources import cache_folder, fingerprint, is_local, outline
from metavqc.store import files

SUFFIX = ".reads"
_LISTING = "/*"  # after a folder of which only the names were read
_BOOKKEEPING = re.compile(r"^\.|^__pycache__$|\.dvc$")


def state(name: str) -> str | None:
    """A checksum of a file, of a whole folder or of a listing; None if there is no such thing."""
    path = Path(name.removesuffix(_LISTING))
    if not path.is_dir():
        return fingerprint(path) if path.is_file() else None
    names = sorted(entry for entry in os.listdir(path) if not _BOOKKEEPING.search(entry))
    contents = [] if name.endswith(_LISTING) else [state(f"{path}/{entry}") for entry in names]
    return files.checksum(json.dumps([names, contents]).encode())


class Watcher:
    """Notes the files that this process reads in the study, or in the folders `homes`."""

    def __init__(self, note: Path, homes: list[str], known: dict[str, str]) -> None:
        self.seen: dict[str, str | None] = files.read_json(note) if note.exists() else {}
        self._note, self._study = note, os.getcwd() + os.sep
        self._homes = tuple(home + os.sep for home in homes)
        ours = (RUNS, FEATURES, CHECKPOINTS, cache_folder(), Path(__file__).parents[1])
        self._ours = tuple(os.path.abspath(folder) + os.sep for folder in ours)
        self._skipped = {os.path.abspath(path) for path in known} | {os.getcwd()}
        self._busy = False
        # A library written in C opens files unseen, so a file that a plug-in spells out counts too.
        for source in map(Path, known):
            if source.suffix == ".py" and self._name(str(source)):
                for text in outline(source).strings:
                    for path in filter(os.path.isfile, [text, os.path.join(source.parent, text)]):
                        self._read(path)
        sys.addaudithook(self._audit)

    def adopt(self, note: Path) -> bool:
        """Whether what another job read is unchanged. If so, this job may build on it."""
        theirs = files.read_json(note) if note.exists() else {}
        if any(state(name) != then for name, then in theirs.items()):
            return False
        if theirs:
            self.seen |= theirs
            files.write_json(self._note, self.seen)
        return True

    def stop(self) -> None:
        self._busy = True  # a hook cannot be removed

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "exec", "os.listdir", "os.scandir") or self._busy:
            return
        if event == "exec":
            path = getattr(arguments[0], "co_filename", "")
        elif "importlib._bootstrap" in sys._getframe(1).f_code.co_filename:
            return  # the search for a module, which `exec` then reports
        else:
            path = arguments[0]
        if not isinstance(path, str | os.PathLike) or str(path).startswith("<") or not path:
            return
        self._busy = True
        try:
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._written(os.fspath(path))
            else:
                self._read(os.fspath(path), _LISTING if event.startswith("os.") else "")
        finally:
            self._busy = False

    def _read(self, path: str, suffix: str = "") -> None:
        name = self._name(path)
        if not name or os.path.abspath(path) in self._skipped or name + suffix in self.seen:
            return
        if suffix or not os.path.isdir(path):
            self.seen[name + suffix] = state(name + suffix)
            # At once, so that a killed job's checkpoint is not resumed after an edit.
            files.write_json(self._note, self.seen)

    def _written(self, path: str) -> None:
        """A plug-in's own log or cache is no input."""
        self._skipped.add(os.path.abspath(path))
        if (name := self._name(path)) in self.seen:
            del self.seen[name]
            files.write_json(self._note, self.seen)

    def _name(self, path: str) -> str | None:
        """The name under which a file is noted, or None if it is not the user's."""
        full = os.path.abspath(path)
        if full.startswith(self._ours):
            return None
        if full.startswith(self._study) or not os.path.isabs(path):
            name = os.path.relpath(full)
            hidden = any(part[0] == "." and part != ".." for part in name.split(os.sep))
            if is_local(full):
                return None if hidden else name
        return full if full.startswith(self._homes) else None
