"""What has been paid for: a folder for each job, with a file for each of its tasks.

A job is one model on one device at one number of shots. A task's file, with its token, is on
disk before the task is sent, so whatever happens next, a rerun knows what to ask Braket about.

The ledger is meant for git. On a user's own data, all that belongs to a sample lies apart, in a
folder that ignores itself: a program's angles give the sample back, and so can its expectations.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from metavqc.errors import UserError
from metavqc.store import files

PRIVATE = ("label", "ideal", "source", "counts")  # the fields of a circuit that tell of its sample


class Circuit(BaseModel):
    sample: int  # its place in the shuffled test split, or among the distinct observations
    measurement: int = 0  # which of the circuits that the observables need
    group: int | None = None  # a number that the rows of one patient, say, share
    label: int | None = None
    ideal: list[float] | None = None
    source: str | None = None  # OpenQASM
    counts: dict[str, int] | None = None  # by bit string, in the order of the task's `measured`
    failure: str | None = None
    unreadable: bool = False  # it ran, so its result is worth asking for again

    @property
    def key(self) -> tuple[int, int]:
        return self.sample, self.measurement

    def succeed(self, counts: dict[str, int]) -> None:
        self.counts, self.failure, self.unreadable = counts, None, False

    def fail(self, failure: str, *, unreadable: bool) -> None:
        self.failure, self.unreadable = failure, unreadable


class Task(BaseModel):
    token: str
    arn: str | None = None  # None while we do not know whether Braket has the task
    sent: AwareDatetime
    bucket: str
    cost: float
    program_set: bool
    measured: list[int]
    calibration: str
    size: dict[str, int]
    circuits: list[Circuit] = Field(min_length=1)

    @property
    def finished(self) -> bool:
        """Whether nothing more can come from Braket."""
        return all(c.counts or (c.failure and not c.unreadable) for c in self.circuits)


class Request(BaseModel):
    device: str
    device_arn: str
    shots: int
    names: dict[str, Any]  # data set or environment, preset, method and seed
    measurements: int = 1  # circuits for each sample
    public: bool | None = None  # whether git may hold its samples; the first release did not say


@dataclass(frozen=True)
class Job:
    folder: Path
    request: Request

    @property
    def prefix(self) -> str:
        """The start of its results' keys in S3, by which a search recognises its tasks."""
        return f"metavqc/{self.folder.name}/"

    @property
    def champion(self) -> Path:
        """A copy of the champion, since the original may be pruned before the results come."""
        return self.folder / "classifier"

    def tasks(self) -> list[Task]:
        found = [self._load(path) for path in self.folder.glob("task-*.json")]
        return sorted(found, key=lambda task: (task.sent, task.token))

    def save_request(self) -> None:
        files.write_json(self.folder / "job.json", self.request.model_dump())

    def save(self, task: Task) -> None:
        content, path = task.model_dump(mode="json"), self._path(task)
        if self.request.public is False:
            files.write_bytes(self._private(path).with_name(".gitignore"), b"*\n")
            files.write_json(self._private(path), content)
            for circuit in content["circuits"]:
                circuit.update(dict.fromkeys(PRIVATE))
                # A device's own words may quote the program.
                circuit["failure"] = circuit["failure"] and f"see {task.arn}"
        files.write_json(path, content)
        # The new name must outlast a power cut too.
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def marked(self, *, public: bool) -> "Job":
        """Records whether the data is public. If it is not, its samples leave git's files."""
        job = Job(self.folder, self.request.model_copy(update={"public": public}))
        for task in job.tasks():
            job.save(task)
        job.save_request()
        return job

    def adopt(self, existing: dict[str, str]) -> None:
        """Records the ARN of each task in doubt whose token is among those that Braket has."""
        for task in self.tasks():
            if not task.arn and task.token in existing:
                task.arn = existing[task.token]
                self.save(task)

    def forget(self, task: Task) -> None:
        self._path(task).unlink()
        self._private(self._path(task)).unlink(missing_ok=True)

    def result(self) -> dict[str, Any] | None:
        path = self.folder / "result.json"
        return files.read_json(path) if path.is_file() else None

    def save_result(self, row: dict[str, Any]) -> None:
        files.write_json(self.folder / "result.json", row)

    def _path(self, task: Task) -> Path:
        return self.folder / f"task-{task.token}.json"

    def _private(self, path: Path) -> Path:
        return self.folder / "private" / path.name

    def _load(self, path: Path) -> Task:
        task = _read(path, Task)
        if self._private(path).is_file():  # a clone has none
            kept = _read(self._private(path), Task).circuits
            # The shared file may know more, if another clone has collected since.
            task.circuits = [
                own
                if own.counts or own.failure
                else own.model_copy(update=shared.model_dump(include={"failure", "unreadable"}))
                for own, shared in zip(kept, task.circuits, strict=True)
            ]
        return task


def jobs(live: Path) -> list[Job]:
    return [Job(path.parent, _read(path, Request)) for path in sorted(live.glob("*/job.json"))]


def collected(live: Path) -> list[dict[str, Any]]:
    """A row of results for each job that has been collected."""
    return [files.read_json(path) for path in sorted(live.glob("*/result.json"))]


@contextmanager
def locked(live: Path) -> Iterator[None]:
    """Keeps out a second submit or collect. The kernel frees the lock if this process dies."""
    live.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(live / ".lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"another submit or collect is using {live}; let it finish") from None
    with held:
        yield


Record = TypeVar("Record", bound=BaseModel)


def _read(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        remedy = (
            "delete it, and collect again"
            if path.parent.name == "private"
            else "restore it from git"
        )
        raise UserError(f"{path} is damaged; {remedy}") from None
