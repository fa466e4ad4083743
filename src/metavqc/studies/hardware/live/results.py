"""Reads a finished task's counts from the files that Braket writes to S3."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from metavqc.errors import UserError
from metavqc.studies.hardware.live.braket import Braket, Missing
from metavqc.studies.hardware.live.ledger import Task

ENDED = ("COMPLETED", "FAILED", "CANCELLED")


def fetch(task: Task, shots: int, braket: Braket) -> None:
    """Gives each of the task's circuits its counts or its failure, if the task has ended."""
    assert task.arn
    state = braket.describe(task.arn)
    if state["status"] not in ENDED:
        return
    reason = state.get("failureReason") or f"the task ended as {state['status']}"
    lost = {"failureMetadata": {"failureReason": reason}}

    def read(bucket: str, key: str) -> Any:
        try:
            return braket.download(bucket, key)
        except Missing:
            if state["status"] == "COMPLETED":
                raise
            return lost

    try:
        # A program set that failed still has the results of the circuits that did not.
        result = lost
        if state["status"] == "COMPLETED" or task.program_set:
            result = read(state["outputS3Bucket"], f"{state['outputS3Directory']}/results.json")
        entries = _entries(result, read) if task.program_set else [result]
        if result is lost:
            entries = [lost] * len(task.circuits)
        for circuit, entry in zip(task.circuits, entries, strict=True):
            if "failureMetadata" in entry:
                circuit.failure = entry["failureMetadata"]["failureReason"] or reason
            else:
                circuit.counts = _counts(entry, task.measured, shots)
    except UserError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise UserError(f"cannot read the result of {task.arn}: {error!r}") from error


def _entries(result: dict[str, Any], read: Callable[[str, str], Any]) -> Iterator[Any]:
    """Each program's one executable. Either may be inline, or a path relative to its parent."""
    bucket, prefix = result.get("s3Location") or ("", "")
    for program in result["programResults"]:
        folder = prefix
        if isinstance(program, str):
            key = f"{prefix}/{program}"
            program, folder = read(bucket, key), posixpath.dirname(key)
        (entry,) = program.get("executableResults", [program])
        yield read(bucket, f"{folder}/{entry}") if isinstance(entry, str) else entry


def _counts(entry: dict[str, Any], measured: list[int], shots: int) -> dict[str, int]:
    """Counts with the bits in the order of `measured`. Braket's follow its `measuredQubits`."""
    columns = [(entry.get("measuredQubits") or measured).index(qubit) for qubit in measured]
    if entry.get("measurements"):
        seen = [(bits, 1) for bits in entry["measurements"]]
    else:
        seen = [(bits, round(p * shots)) for bits, p in entry["measurementProbabilities"].items()]
    counts: Counter[str] = Counter()
    for bits, times in seen:
        counts["".join(str(bits[column]) for column in columns)] += times
    if not counts.total():
        raise ValueError("it holds no shots")
    return dict(sorted(counts.items()))
