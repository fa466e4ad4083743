"""A job, and the name that makes it either present or absent, never stale."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from metavqc.pipeline import reads
from metavqc.pipeline.code import Code, Codebase
from metavqc.sources import is_local, top
from metavqc.store.files import checksum, read_json

DIGITS = 16
HASHED = re.compile(rf".+-[0-9a-f]{{{DIGITS}}}")
TASKS = "metavqc.pipeline.tasks"
SUMMARIES = ("verify", "collect", "draw", "page", "deliver")


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # a label and a hash of everything on which the output depends
    rule: str  # also the module in tasks/ whose `run(**arguments)` returns the output
    output: str
    arguments: dict[str, Any]
    code: Code
    needs: Sequence["Job"] = ()
    data: dict[str, str | None] = field(default_factory=dict)  # the state of each file it reads
    note: str = ""  # where it notes what else it reads, if it runs a user's code
    homes: Sequence[str] = ()  # the folders of that code
    about: list[str] = field(default_factory=list)  # what to blame in params.yaml if it fails

    @property
    def folder(self) -> str:
        return self.output.rpartition("/")[0]

    @property
    def summary(self) -> bool:
        """Whether it is redone when a job that it needs is."""
        return self.rule in SUMMARIES

    @property
    def done(self) -> bool:
        return os.path.exists(self.output)

    def is_newer_than(self, other: "Job") -> bool:
        try:
            return os.path.getmtime(self.output) > os.path.getmtime(other.output)
        except FileNotFoundError:
            return False


class Jobs:
    """Makes each distinct job once."""

    def __init__(self) -> None:
        self.codebase = Codebase()
        self.by_name: dict[str, Job] = {}  # each after the jobs that it needs
        self.notes: set[str] = set()  # that decided a name
        self.noted: set[str] = set()  # the files in them
        self._by_identity: dict[str, Job] = {}
        self._state = cache(reads.state)

    def add(
        self,
        rule: str,
        label: Iterable[object],
        output: str,
        arguments: dict[str, Any],
        *,
        needs: Sequence[Job] = (),
        modules: Iterable[str] = (),
        plugins: Sequence[str] = (),
        data: Iterable[Path] = (),
        about: str = "",
    ) -> Job:
        """`output` has {} for the name. The task loads our `modules` and `plugins` by name."""
        code = self.codebase.code([f"{TASKS}.{rule}", *modules, *plugins])
        states = {str(path): self._state(str(path)) for path in data}
        inputs = sorted(job.name for job in needs)
        identity = _digest([rule, arguments, code.digest, inputs, [*states.values()]])
        if identity not in self._by_identity:
            prefix, note = slug(label), ""
            name = f"{prefix}-{identity}"
            if plugins:
                pattern = output.partition("{}")[0] + "{}" + reads.SUFFIX
                while changed := self._changed(note := pattern.format(name)):
                    name = f"{prefix}-{_digest([name, changed])}"
                    states |= changed
            homes = [home for plugin in plugins for home in self._homes(plugin)]
            job = Job(name, rule, output.format(name), arguments, code, needs, states, note, homes)
            self._by_identity[identity] = self.by_name[name] = job
        job = self._by_identity[identity]
        if about and about not in job.about:
            job.about.append(about)
        return job

    def fixed(
        self,
        rule: str,
        name: str,
        arguments: dict[str, Any],
        needs: Sequence[Job],
        output: str = "",
    ) -> Job:
        """A job whose name has no hash: a target, or a copy to a fixed place."""
        code = self.codebase.code([f"{TASKS}.{rule}"])
        self.by_name[name] = Job(name, rule, output, arguments, code, needs)
        return self.by_name[name]

    def _changed(self, note: str) -> dict[str, str | None]:
        """The present state of the files in a note, if any of them differs from it."""
        if not os.path.exists(note):
            return {}
        then = read_json(Path(note))
        self.notes.add(note)
        self.noted.update(then)
        now = {name: self._state(name) for name in then}
        return now if now != then else {}

    def _homes(self, plugin: str) -> list[str]:
        spec = self.codebase.sources.find(top(plugin.partition(":")[0]))
        assert spec  # its code has been traced
        if spec.submodule_search_locations:
            return list(spec.submodule_search_locations)
        return [os.path.dirname(spec.origin)] if spec.origin and is_local(spec.origin) else []


def slug(parts: Iterable[object]) -> str:
    """A label that is safe in a path and in a shell, whatever the user named things."""
    words = (re.sub(r"[^A-Za-z0-9]+", "-", str(part)).strip("-")[:48] for part in parts if part)
    return "_".join(word or "x" for word in words)


def _digest(value: Any) -> str:
    return checksum(json.dumps(value, sort_keys=True).encode())[:DIGITS]
