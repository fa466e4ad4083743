"""A job, and the name that makes it either present or absent, never stale."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from metavqc.layout import ORDERS
from metavqc.pipeline.code import Code, Codebase
from metavqc.store.files import checksum, json_bytes, write_json

DIGITS = 16
HASHED = re.compile(rf".+-[0-9a-f]{{{DIGITS}}}")
TASKS = "metavqc.pipeline.tasks"


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # a label and a hash of everything on which the output depends
    output: str
    task: str  # the module whose `run(**arguments)` returns the output
    arguments: dict[str, Any]
    code: Code
    needs: Sequence["Job"] = ()
    data: Mapping[str, str] = field(default_factory=dict)  # path to checksum of files that it reads
    summary: bool = False  # whether it is redone when a job that it needs is

    @property
    def folder(self) -> str:
        return self.output.rpartition("/")[0]


class Jobs:
    """Makes each distinct job once."""

    def __init__(self) -> None:
        self.sources = Codebase()
        self.by_name: dict[str, Job] = {}

    def add(
        self,
        task: str,
        label: Iterable[object],
        output: str,
        arguments: dict[str, Any],
        *,
        needs: Sequence[Job] = (),
        modules: Iterable[str] = (),
        data: Mapping[str, str] | None = None,
        summary: bool = False,
    ) -> Job:
        """`output` has {} for the name. `modules` are those that the task loads by name."""
        task, data = f"{TASKS}.{task}", data or {}
        code = self.sources.code([task, *modules])
        identity = [task, arguments, code.digest, [job.name for job in needs], list(data.values())]
        name = f"{slug(label)}-{checksum(json.dumps(identity).encode())[:DIGITS]}"
        if name not in self.by_name:
            job = Job(name, output.format(name), task, arguments, code, needs, data, summary)
            self.by_name[name] = job
        return self.by_name[name]

    def target(self, name: str, arguments: dict[str, Any], needs: Sequence[Job]) -> Job:
        """A job with no output, which therefore always runs. It has the name of its rule."""
        task = f"{TASKS}.deliver"
        self.by_name[name] = Job(name, "", task, arguments, self.sources.code([task]), needs)
        return self.by_name[name]


def write_orders(jobs: Iterable[Job]) -> None:
    """Writes down what each job is to do, so that the runner need not plan."""
    written = set()
    for job in jobs:
        code = ORDERS / f"code-{job.code.digest}.json"
        if code not in written:
            write_json(code, job.code.files)
            written.add(code)
        order = {key: getattr(job, key) for key in ("task", "arguments", "output", "data")}
        # In place, because jobs lock this file.
        (ORDERS / f"{job.name}.json").write_bytes(json_bytes({**order, "code": str(code)}))


def slug(parts: Iterable[object]) -> str:
    """A label that is safe in a path and in a shell, whatever the user named things."""
    words = (re.sub(r"[^A-Za-z0-9]+", "-", str(part)).strip("-")[:48] for part in parts if part)
    return "_".join(word or "x" for word in words)
