"""Fetches the results of submitted jobs and scores them. It never sends a task."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store.runs import read_run
from metavqc.studies.classification.model import Classifier
from metavqc.studies.hardware.live.braket import Braket, Unanswered
from metavqc.studies.hardware.live.ledger import Circuit, Job, Task, jobs, locked
from metavqc.studies.hardware.live.results import fetch
from metavqc.studies.hardware.scores import describe, score


def collect(live: Path, say: Callable[[str], None] = print) -> None:
    """Keeps all that can be fetched, and only then raises for what could not be."""
    if not (found := jobs(live)):
        raise UserError(f"{live} holds no job; run metavqc submit first")
    faults = []
    with locked(live):
        for job in found:
            try:
                for fault in _collect_job(job, say):
                    faults.append(f"{job.folder}: {fault}")
            except UserError as error:
                faults.append(f"{job.folder}: {error}")
    if faults:
        raise UserError("\n".join(faults))


def _collect_job(job: Job, say: Callable[[str], None]) -> Iterator[str]:
    """Scores the counts that there are, unless more are on their way. Yields what went wrong."""
    yield from (faults := _fetch_all(job))
    if not (tasks := job.tasks()):
        say(f"{job.folder}: no task was sent")
    paid = [task for task in tasks if task.arn]
    if len(paid) < len(tasks):
        yield "its submission was cut short; run the same metavqc submit again"
    if (waiting := sum(not task.finished for task in paid)) and not faults:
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
    if done := [circuit for circuit in circuits if circuit.counts]:
        row = _row(job, paid, done, len(circuits) - len(done))
        job.save_result(row)
        say(f"{job.folder}\n{describe(row)}")


def _fetch_all(job: Job) -> list[str]:
    """Saves the outcome of each task that has ended, and returns the first fault, if any."""
    if all(task.finished for task in job.tasks()):
        return []
    faults = []
    braket = Braket(job.request.device_arn)
    if not all(task.arn for task in job.tasks()):
        try:
            job.adopt(braket.existing_tasks(job))
        except UserError as error:
            faults.append(str(error))
    for task in job.tasks():
        if task.finished or not task.arn:
            continue
        try:
            fetch(task, job.request.shots, braket)
        except UserError as error:
            faults.append(str(error))
            if isinstance(error, Unanswered):  # the next task would only wait as long again
                break
        else:
            if task.finished:
                job.save(task)
    return faults[:1]


def _row(job: Job, tasks: list[Task], circuits: list[Circuit], missing: int) -> dict[str, Any]:
    measured = []
    for circuit in circuits:
        counts = circuit.counts or {}
        signs = [[1 - 2 * int(bit) for bit in bits] for bits in counts]
        measured.append(np.average(signs, axis=0, weights=list(counts.values())))
    ideal = np.array([circuit.ideal for circuit in circuits])
    labels = np.array([circuit.label for circuit in circuits])
    try:
        decide = Classifier.from_run(read_run(job.classifier)).decide
    except UserError:
        raise UserError(
            "its counts are kept, but its copy of the champion cannot be read; restore that from "
            "git, or run the same metavqc submit again"
        ) from None
    return {
        **job.request.names,
        "device": job.request.device,
        "kind": "live",
        "shots": job.request.shots,
        **score(np.array(measured), ideal, labels, decide),
        **tasks[0].size,
        "noise_scale": 1.0,
        "sweep": None,
        "calibration": "; ".join(dict.fromkeys(task.calibration for task in tasks)),
        "missing": missing,
        "cost": round(sum(task.cost for task in tasks), 2),
    }
