"""What the Snakefile asks of the plan: which outputs are wanted, and the orders for their jobs."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from metavqc.errors import UserError
from metavqc.layout import ORDERS
from metavqc.pipeline.jobs import Job, write_orders
from metavqc.pipeline.workspace import lock


class Schedule:
    def __init__(self, workflow: Any) -> None:
        logging.raiseExceptions = False  # on a full disk, a traceback for each line of the log
        self._workflow = workflow
        self._jobs: dict[str, Job] = {}
        self._logs: dict[str, Path] = {}  # of the jobs that run
        self._pilots: dict[str, str] = {}  # a run for each compiled circuit
        # A cluster node reads the Snakefile again, for jobs whose orders are already written.
        if workflow.is_main_process:
            from metavqc.pipeline.plan import Plan

            with _without_traceback():
                self._plan = Plan()
            self._jobs = self._plan.jobs.by_name

    def needs(self, name: str) -> list[str]:
        """A job's inputs. Only those that are due are named, so file times decide nothing."""
        needs = self._jobs[name].needs if name in self._jobs else ()
        return [job.output for job in needs if self._plan.is_due(job) or self._is_forced(job)]

    def _is_forced(self, job: Job) -> bool:
        """Whether --forceall or --forcerun reaches a job. Rules are named after their tasks."""
        options = self._workflow.dag_settings
        if options.forceall or not options.forcerun:
            return bool(options.forceall)
        named = {job.task.rpartition(".")[2], job.output} & set(map(str, options.forcerun))
        return bool(named) or any(map(self._is_forced, job.needs))

    def priority(self, name: str) -> int:
        """Runs come last, led by one for each circuit, so that cores compile different kernels."""
        job = self._jobs.get(name)
        if job is None or "compiled" not in job.arguments:
            return 2
        return int(self._pilots.setdefault(job.arguments["compiled"], name) == name)

    def searches(self) -> list[str]:
        """The inputs of `tune`, which is planned only when it is asked for."""
        with _without_traceback():
            return self.needs(self._plan.tuning().name)

    def start(self, logs: list[str]) -> None:
        """Takes the study's lock, and writes an order for each job that is about to run."""
        with _without_traceback():
            self._lock = lock(f"a snakemake (log: {', '.join(map(os.path.relpath, logs))})")
            self._plan.write()
            for job in self._jobs.values():
                if job.summary and self._plan.is_due(job):
                    # Now, in case this process dies before the job is redone.
                    Path(job.output).unlink(missing_ok=True)
            waiting = self._workflow.dag.needrun_jobs()
            self._logs = {job.wildcards.get("name", job.name): Path(job.log[0]) for job in waiting}
            self._write_orders()
        if self._workflow.local_exec:
            # No option turns this off. Each finished job would leave a timer that reschedules every
            # second from then on, and with hundreds of jobs those take up a core.
            self._workflow.scheduler.job_rate_limiter = None

    def succeed(self) -> None:
        shutil.rmtree(ORDERS, ignore_errors=True)
        for note in self._plan.notes():
            print(note, file=sys.stderr)

    def fail(self) -> None:
        """Repeats why jobs failed, below Snakemake's own account."""
        for log in self._logs.values():
            text = log.read_text(errors="replace") if log.exists() else ""
            _, found, message = text.rpartition("\nerror: job ")
            if found:
                print(f"error: job {message}", end="", file=sys.stderr)

    def _write_orders(self) -> None:
        for name, log in self._logs.items():
            if name not in self._jobs:
                raise UserError(f"params.yaml and the code as they are now have no job {name}")
            log.unlink(missing_ok=True)
        write_orders(self._jobs[name] for name in self._logs)


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
