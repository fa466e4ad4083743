"""Fetches the results of submitted jobs and scores them. It never sends a task."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from metavqc.errors import UserError
from metavqc.hardware.compiler import read_together
from metavqc.store.runs import read_run
from metavqc.studies.hardware.live.braket import Braket
from metavqc.studies.hardware.live.ledger import Circuit, Job, Task, jobs, locked
from metavqc.studies.hardware.live.results import fetch_all
from metavqc.studies.hardware.scores import Row, describe, score_classifier
from metavqc.studies.hardware.trial import ClassifierTrial, PolicyTrial, Trial, trial_of

RESAMPLES = 200  # of a policy's shots, for the interval of its return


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
        job = job.marked(public=_trial(job, 0, data).public)
    # A result that lacks nothing stands, even in a clone that has neither the counts nor the data.
    row, tasks = job.result(), job.tasks()
    possible = _whole(job, (c for t in tasks for c in t.circuits if c.unreadable or not c.failure))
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
    # A circuit that failed and was sent again counts once, as its best try.
    tries.sort(key=lambda circuit: (circuit.key, bool(circuit.counts), not circuit.failure))
    circuits = list({circuit.key: circuit for circuit in tries}.values())
    if failed := [circuit.failure for circuit in circuits if circuit.failure]:
        yield (
            f"{len(failed)} of {len(circuits)} circuits failed ({failed[0]}). "
            "The others' counts are kept; metavqc submit with --retry-failed sends only these again"
        )
    done = _whole(job, (circuit for circuit in circuits if circuit.counts))
    if not scored and len(done) >= (row["samples"] if row else 1):
        trial = _trial(job, max(done) + 1, data)
        if isinstance(trial, PolicyTrial) and len(done) < len(trial.inputs):
            yield f"a return needs all {len(trial.inputs)} observations, not {len(done)}"
            return
        missing = len({circuit.sample for circuit in circuits} - done)
        row = _row(job, trial, paid, [c for c in circuits if c.sample in done], missing)
        job.save_result(row)
    if row:
        say(f"{job.folder}\n{describe(row)}")


def _whole(job: Job, circuits: Iterable[Circuit]) -> set[int]:
    """The samples that have all their measurements among `circuits`."""
    found = Counter(sample for sample, _ in {circuit.key for circuit in circuits})
    return {sample for sample, count in found.items() if count == job.request.measurements}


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


def _trial(job: Job, samples: int, data: Path | None) -> Trial:
    try:
        run = read_run(job.champion)
    except UserError:
        raise UserError(
            "its counts are kept, but its copy of the champion cannot be read; restore that from "
            "git, or run the same metavqc submit again"
        ) from None
    return trial_of(run, samples, 0, data=data)


def _cost(tasks: list[Task]) -> float:
    return round(sum(task.cost for task in tasks if task.arn), 2)


def _scores(trial: Trial, circuits: list[Circuit], measurements: int) -> Row:
    """`circuits` are in order, each sample's measurements together."""
    if isinstance(trial, PolicyTrial):
        return trial.score(_expectations(trial, circuits, RESAMPLES))
    assert isinstance(trial, ClassifierTrial)
    kept = circuits[::measurements]
    if all(circuit.ideal for circuit in kept):
        ideal, labels = np.array([c.ideal for c in kept]), np.array([c.label for c in kept])
    else:  # a clone of a ledger on a user's data, which is now read again
        samples = [circuit.sample for circuit in kept]
        ideal, labels = trial.ideal[samples], trial.labels[samples]
    measured = _expectations(trial, circuits, 0)[0]
    groups = None if kept[0].group is None else np.array([circuit.group for circuit in kept])
    return score_classifier(measured, ideal, labels, groups, trial.classifier.decide)


def _expectations(trial: Trial, circuits: list[Circuit], resamples: int) -> np.ndarray:
    """[draw, sample, output]: from the counts, and then from so many resamples of their shots."""
    readouts = [readout for _, _, readout in read_together(trial.program.terms)]
    values = np.zeros((1 + resamples, len(circuits) // len(readouts), trial.program.outputs))
    rng = np.random.default_rng(0)
    for index, circuit in enumerate(circuits):
        assert circuit.counts
        counts = np.array(list(circuit.counts.values()))
        shots = counts.sum()
        shares = np.vstack([counts, rng.multinomial(shots, counts / shots, resamples)]) / shots
        for output, _, mask, coefficient in readouts[circuit.measurement].tolist():
            signs = [(-1) ** (int(bits, 2) & mask).bit_count() for bits in circuit.counts]
            values[:, index // len(readouts), output] += coefficient * (shares @ signs)
    return values


def _row(job: Job, trial: Trial, tasks: list[Task], circuits: list[Circuit], missing: int) -> Row:
    return {
        **job.request.names,
        "device": job.request.device,
        "kind": "live",
        "shots": round(np.mean([sum((circuit.counts or {}).values()) for circuit in circuits])),
        "shots_requested": job.request.shots,
        **_scores(trial, circuits, job.request.measurements),
        **tasks[0].size,
        "noise_scale": 1.0,
        "sweep": None,
        "calibration": "; ".join(dict.fromkeys(task.calibration for task in tasks)),
        "missing": missing,
        "cost": _cost(tasks),
    }
