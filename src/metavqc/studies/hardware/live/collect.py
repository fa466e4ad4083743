"""Fetches the results of submitted jobs and scores them. It never sends a task."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store.runs import Run, read_run
from metavqc.studies.classification.model import Classifier
from metavqc.studies.hardware.live.braket import Braket
from metavqc.studies.hardware.live.ledger import Circuit, Job, Task, jobs, locked
from metavqc.studies.hardware.live.results import fetch_all
from metavqc.studies.hardware.scores import describe, score
from metavqc.studies.hardware.trial import Trial, is_public


def collect(live: Path, data: Path | None = None, say: Callable[[str], None] = print) -> None:
    """Keeps all that can be fetched, and only then raises for what could not be."""
    if not (found := jobs(live)):
        raise UserError(f"{live} holds no job; run metavqc submit first")
    errors = []
    with locked(live):
        for job in found:
            try:
                for cause in _collect_job(job, data, say):
                    errors.append(f"{job.folder}: {cause}")
            except UserError as error:
                errors.append(f"{job.folder}: {error}")
    if errors:
        raise UserError("\n".join(errors))


def _collect_job(job: Job, data: Path | None, say: Callable[[str], None]) -> Iterator[str]:
    """Scores the counts that there are, unless more are on their way. Yields what went wrong."""
    if job.request.public is None:
        job = job.marked(public=is_public(_champion(job)))
    # A result that lacks nothing stands, even in a clone that has neither the counts nor the data.
    row, tasks = job.result(), job.tasks()
    possible = {c.sample for task in tasks for c in task.circuits if c.unreadable or not c.failure}
    scored = row is not None and (row["samples"], row["cost"]) == (len(possible), _cost(tasks))
    yield from (errors := [] if scored else _fetch(job))
    if not (tasks := job.tasks()):
        say(f"{job.folder}: no task was sent")
    paid = [task for task in tasks if task.arn]
    if len(paid) < len(tasks):
        yield "its submission was cut short; run the same metavqc submit again"
    waiting = sum(not all(c.counts or c.failure for c in task.circuits) for task in paid)
    if waiting and not (errors or scored):
        say(f"{job.folder}: waiting for {waiting} of {len(tasks)} task(s)")
        return
    tries = [circuit for task in tasks for circuit in task.circuits]
    # A sample that failed and was sent again counts once, as its best try.
    tries.sort(key=lambda circuit: (circuit.sample, bool(circuit.counts), not circuit.failure))
    circuits = list({circuit.sample: circuit for circuit in tries}.values())
    if failed := [circuit.failure for circuit in circuits if circuit.failure]:
        yield (
            f"{len(failed)} of {len(circuits)} circuits failed ({failed[0]}). "
            "The others' counts are kept; metavqc submit with --retry-failed sends only these again"
        )
    done = [circuit for circuit in circuits if circuit.counts]
    if not scored and len(done) >= (row["samples"] if row else 1):
        row = _row(job, paid, done, len(circuits) - len(done), data)
        job.save_result(row)
    if row:
        say(f"{job.folder}\n{describe(row)}")


def _fetch(job: Job) -> list[str]:
    if all(task.finished for task in job.tasks()):
        return []
    errors = []
    braket = Braket(job.request.device_arn)
    if not all(task.arn for task in job.tasks()):
        try:
            job.adopt(braket.existing_tasks(job))
        except UserError as error:
            errors.append(str(error))
    errors += fetch_all(job, [t for t in job.tasks() if t.arn and not t.finished], braket)
    return errors[:1]


def _champion(job: Job) -> Run:
    try:
        return read_run(job.classifier)
    except UserError:
        raise UserError(
            "its counts are kept, but its copy of the champion cannot be read; restore that from "
            "git, or run the same metavqc submit again"
        ) from None


def _cost(tasks: list[Task]) -> float:
    return round(sum(task.cost for task in tasks if task.arn), 2)


def _row(
    job: Job, tasks: list[Task], circuits: list[Circuit], missing: int, data: Path | None
) -> dict[str, Any]:
    measured, shots = [], []
    for circuit in circuits:
        counts = circuit.counts or {}
        signs = [[1 - 2 * int(bit) for bit in bits] for bits in counts]
        measured.append(np.average(signs, axis=0, weights=list(counts.values())))
        shots.append(sum(counts.values()))
    decide = Classifier.from_run(_champion(job)).decide
    if all(circuit.ideal for circuit in circuits):
        ideal = np.array([circuit.ideal for circuit in circuits])
        labels = np.array([circuit.label for circuit in circuits])
    else:  # a clone of a ledger on a user's data
        samples = [circuit.sample for circuit in circuits]
        trial = Trial.load(job.classifier, max(samples) + 1, data=data)
        ideal, labels = trial.ideal[samples], trial.labels[samples]
    return {
        **job.request.names,
        "device": job.request.device,
        "kind": "live",
        "shots": round(np.mean(shots)),
        "shots_requested": job.request.shots,
        **score(np.array(measured), ideal, labels, decide),
        **tasks[0].size,
        "noise_scale": 1.0,
        "sweep": None,
        "calibration": "; ".join(dict.fromkeys(task.calibration for task in tasks)),
        "missing": missing,
        "cost": _cost(tasks),
    }
