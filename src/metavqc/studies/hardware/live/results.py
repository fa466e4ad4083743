"""Reads a finished task's counts from the files that Braket writes to S3."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from metavqc.errors import UserError
from metavqc.studies.hardware.live.braket import Braket, Missing, Unanswered
from metavqc.studies.hardware.live.ledger import Circuit, Job, Task

ENDED = ("COMPLETED", "FAILED", "CANCELLED")
PATIENCE = 3  # downloads of one task that may go unanswered

Read = Callable[[str, str], Any]  # a bucket and a key to the JSON there


class _Failure(BaseModel):
    reason: str | None = Field(None, alias="failureReason")


class _Executable(BaseModel):
    """The outcome of one circuit, in a program set or alone."""

    failure: _Failure | None = Field(None, alias="failureMetadata")
    qubits: list[int] | None = Field(None, alias="measuredQubits")
    measurements: list[list[Literal[0, 1]]] | None = None
    probabilities: (
        dict[Annotated[str, Field(pattern="^[01]+$")], Annotated[float, Field(ge=0, le=1)]] | None
    ) = Field(None, alias="measurementProbabilities")


def fetch_all(job: Job, tasks: list[Task], braket: Braket) -> list[str]:
    """Saves the outcome of each task that has ended, and returns the first error, if any."""
    errors = []
    for task in tasks:
        try:
            _fetch(job, task, braket)
        except UserError as error:
            errors.append(str(error))
            if isinstance(error, Unanswered):  # the next task would only wait as long again
                break
    return errors[:1]


def _fetch(job: Job, task: Task, braket: Braket) -> None:
    assert task.arn
    state = braket.describe(task.arn)
    if state["status"] not in ENDED:
        return
    results = []
    try:
        for result in _results(task, state, braket):
            results.append(result)
    finally:  # what was read before the connection broke is kept
        # Probabilities come without their number of shots, which only the whole task reports.
        ran = sum(circuit.unreadable or not circuit.failure for circuit in task.circuits)
        shots = min(job.request.shots, state.get("numSuccessfulShots", np.inf) / max(ran, 1))
        for circuit, executable in results:
            try:
                circuit.succeed(_counts(executable, task.measured, round(shots)))
            except ValueError as error:
                circuit.fail(f"cannot read a result of {task.arn}: {error}", unreadable=True)
        job.save(task)


def _results(
    task: Task, state: dict[str, Any], braket: Braket
) -> Iterator[tuple[Circuit, _Executable]]:
    """Reads each circuit's result on its own, so that a bad one costs no other, and marks those."""
    completed = state["status"] == "COMPLETED"
    reason = state.get("failureReason") or f"the task ended as {state['status']}"
    bucket, root = state["outputS3Bucket"], f"{state['outputS3Directory']}/results.json"
    read, unanswered = cache(braket.download), 0
    for index, circuit in enumerate(task.circuits):
        if circuit.counts:
            continue
        # A program set that failed still has the results of the circuits that did not.
        if not (completed or task.program_set):
            circuit.fail(reason, unreadable=False)
            continue
        try:
            executable = _Executable.model_validate(_entry(task, index, bucket, root, read))
        except Missing as error:
            circuit.fail(str(error) if completed else reason, unreadable=completed)
        except UserError as error:
            unanswered += isinstance(error, Unanswered)
            # Bad credentials or a broken connection say nothing about this result.
            if not read.cache_info().currsize or unanswered > PATIENCE:
                raise
            circuit.fail(str(error), unreadable=True)
        except (LookupError, TypeError, ValueError, AttributeError):
            circuit.fail(f"cannot read a result of {task.arn}: it is damaged", unreadable=True)
        else:
            if executable.failure:
                circuit.fail(executable.failure.reason or reason, unreadable=False)
            else:
                yield circuit, executable


def _entry(task: Task, index: int, bucket: str, key: str, read: Read) -> Any:
    """A program and its one executable may each be inline, or a path relative to its parent."""
    result = read(bucket, key)
    if not task.program_set:
        return result
    if len(result["programResults"]) != len(task.circuits):
        raise ValueError("results are matched to circuits by position")
    program = result["programResults"][index]
    bucket, folder = result.get("s3Location") or (bucket, posixpath.dirname(key))
    if isinstance(program, str):
        key = f"{folder}/{program}"
        program, folder = read(bucket, key), posixpath.dirname(key)
    (entry,) = program["executableResults"]
    return read(bucket, f"{folder}/{entry}") if isinstance(entry, str) else entry


def _counts(executable: _Executable, measured: list[int], shots: int) -> dict[str, int]:
    """Counts with the bits in the order of `measured`. Braket's follow its `measuredQubits`."""
    qubits = executable.qubits or measured
    if not set(measured) <= set(qubits):
        raise ValueError("it lacks a measured qubit")
    seen: Counter[str] = Counter()
    if executable.measurements:
        seen.update("".join(map(str, bits)) for bits in executable.measurements)
    elif executable.probabilities:
        cumulative = np.cumsum(list(executable.probabilities.values()))
        if abs(cumulative[-1] - 1) > 0.01:
            raise ValueError("its probabilities do not sum to 1")
        times = np.diff(np.rint(cumulative / cumulative[-1] * shots), prepend=0)
        seen.update(dict(zip(executable.probabilities, map(int, times), strict=True)))
    if any(len(bits) != len(qubits) for bits in seen):
        raise ValueError("it does not have one bit for each measured qubit")
    if not seen.total():
        raise ValueError("it holds no shots")
    counts: Counter[str] = Counter()
    for bits, count in seen.items():
        counts["".join(bits[qubits.index(qubit)] for qubit in measured)] += count
    return dict(sorted(counts.items()))
