"""What has been paid for: a folder for each job, with a file for each of its tasks.

A job is one classifier on one device at one number of shots. A task's file, with its token, is on
disk before the task is sent, so whatever happens next, a rerun knows what to ask Braket about.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from metavqc.errors import UserError
from metavqc.store import files


class Circuit(BaseModel):
    sample: int  # its place in the shuffled test split
    label: int
    ideal: list[float]
    source: str  # OpenQASM
    counts: dict[str, int] | None = None  # by bit string, the first output first
    failure: str | None = None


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
        return all(circuit.counts or circuit.failure for circuit in self.circuits)


class Request(BaseModel):
    device: str
    device_arn: str
    shots: int
    names: dict[str, Any]  # data set, preset, method and seed


@dataclass(frozen=True)
class Job:
    folder: Path
    request: Request

    @property
    def prefix(self) -> str:
        """The start of its results' keys in S3, by which a search recognises its tasks."""
        return f"metavqc/{self.folder.name}/"

    @property
    def classifier(self) -> Path:
        """A copy of the champion, since the original may be pruned before the results come."""
        return self.folder / "classifier"

    def tasks(self) -> list[Task]:
        found = [_read(path, Task) for path in self.folder.glob("task-*.json")]
        return sorted(found, key=lambda task: (task.sent, task.token))

    def save_request(self) -> None:
        files.write_json(self.folder / "job.json", self.request.model_dump())

    def save(self, task: Task) -> None:
        files.write_json(self._path(task), task.model_dump(mode="json"))
        # The new name must outlast a power cut too.
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def adopt(self, existing: dict[str, str]) -> None:
        """Records the ARN of each task in doubt whose token is among those that Braket has."""
        for task in self.tasks():
            if not task.arn and task.token in existing:
                task.arn = existing[task.token]
                self.save(task)

    def forget(self, task: Task) -> None:
        self._path(task).unlink()

    def save_result(self, row: dict[str, Any]) -> None:
        files.write_json(self.folder / "result.json", row)

    def _path(self, task: Task) -> Path:
        return self.folder / f"task-{task.token}.json"


def jobs(live: Path) -> list[Job]:
    return [Job(path.parent, _read(path, Request)) for path in sorted(live.glob("*/job.json"))]


def collected(live: Path) -> list[dict[str, Any]]:
    """A row of results for each job that has been collected."""
    return [files.read_json(path) for path in sorted(live.glob("*/result.json"))]


@contextmanager
def locked(live: Path) -> Iterator[None]:
    """Keeps out a second submit or collect. The kernel frees the lock if this process dies."""
    live.mkdir(parents=True, exist_ok=True)
    with (live / ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another submit or collect is using {live}; let it finish") from None
        yield


Record = TypeVar("Record", bound=BaseModel)


def _read(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(
            f"{path} is damaged; it records paid work, so restore it from git"
        ) from None
