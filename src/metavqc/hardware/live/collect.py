"""Fetches the results of submitted jobs and scores them. It never sends a task."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.classification.model import Classifier
from metavqc.errors import UserError
from metavqc.hardware.live.braket import Braket, Unanswered
from metavqc.hardware.live.ledger import Circuit, Job, Task, jobs, locked
from metavqc.hardware.live.results import fetch
from metavqc.hardware.scores import describe, score
from metavqc.store.runs import read_run


def collect(live: Path, say: Callable[[str], None] = print) -> None:
    """Keeps all that can be fetched, and only then raises for what could not be."""
    if not (found := jobs(live)):
        raise UserError(f"{live} holds no job; run metavqc submit first")
    faults = []
    with locked(live):
        for job in found:
            try:
                _collect_job(job, say)
            except UserError as error:
                faults.append(f"{job.folder}: {error}")
    if faults:
        raise UserError("\n".join(faults))


def _collect_job(job: Job, say: Callable[[str], None]) -> None:
    _fetch_all(job)
    tasks = job.tasks()
    if not all(task.arn for task in tasks):
        raise UserError("its submission was cut short; run the same metavqc submit again")
    if waiting := sum(not task.finished for task in tasks):
        say(f"{job.folder}: waiting for {waiting} of {len(tasks)} task(s)")
        return
    circuits = [circuit for task in tasks for circuit in task.circuits]
    done = {circuit.sample: circuit for circuit in circuits if circuit.counts}
    failed = {circuit.sample: circuit.failure for circuit in circuits if circuit.sample not in done}
    if done:
        row = _row(job, tasks, [done[sample] for sample in sorted(done)], len(failed))
        job.save_result(row)
        say(f"{job.folder}\n{describe(row)}")
    if failed:
        raise UserError(
            f"{len(failed)} of {len(done) + len(failed)} circuits failed ({failed[min(failed)]}). "
            "The others' counts are kept; metavqc submit with --retry-failed sends only these again"
        )


def _fetch_all(job: Job) -> None:
    if not (waiting := [task for task in job.tasks() if task.arn and not task.finished]):
        return
    braket = Braket(job.request.device_arn)
    faults = []
    for task in waiting:
        try:
            fetch(task, job.request.shots, braket)
        except UserError as error:
            faults.append(error)
            if isinstance(error, Unanswered):  # the next task would only wait as long again
                break
        else:
            if task.finished:
                job.save(task)
    if faults:
        raise faults[0]


def _row(job: Job, tasks: list[Task], circuits: list[Circuit], missing: int) -> dict[str, Any]:
    measured = []
    for circuit in circuits:
        counts = circuit.counts or {}
        signs = [[1 - 2 * int(bit) for bit in bits] for bits in counts]
        measured.append(np.average(signs, axis=0, weights=list(counts.values())))
    ideal = np.array([circuit.ideal for circuit in circuits])
    labels = np.array([circuit.label for circuit in circuits])
    decide = Classifier.from_run(read_run(job.classifier)).decide
    return {
        **job.request.names,
        "device": job.request.device,
        "kind": "live",
        "shots": job.request.shots,
        **score(np.array(measured), ideal, labels, decide),
        **tasks[0].size,
        "noise_scale": 1.0,
        "sweep": None,
        "calibration": tasks[0].calibration,
        "missing": missing,
        "cost": round(sum(task.cost for task in tasks), 2),
    }
