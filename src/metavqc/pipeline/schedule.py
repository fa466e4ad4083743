"""What the Snakefile asks of the plan, and what happens before and after its jobs."""

import json
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from metavqc.errors import UserError
from metavqc.layout import ORDERS, PARAMS, SCRATCH
from metavqc.params import STUDIES, read_params
from metavqc.pipeline import launch, orders, timers, unsaved, workers
from metavqc.pipeline.jobs import Job
from metavqc.pipeline.plan import Plan
from metavqc.pipeline.tasks import deliver
from metavqc.pipeline.workspace import lock
from metavqc.schema import merge, unknown
from metavqc.store.files import read_json, write_json

RUN = shlex.join([sys.executable, "-S", "-P", launch.__file__])
# Set for the jobs of a running command. A cluster node reads the Snakefile again, and must plan
# from the parameters that the command started with.
RUNNING = "METAVQC_RUNNING"
_FROZEN = ORDERS / "params.json"


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


class Schedule:
    @_without_traceback()
    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is what --config and --configfile gave."""
        logging.raiseExceptions = False  # on a full disk, a traceback for each line of the log
        self._inner = os.environ.get(RUNNING) == os.getcwd()
        self._given = read_json(_FROZEN) if self._inner else _parameters(config)
        self._plan = Plan(Path(self._given[0]), self._given[1])
        self._pilots: dict[str, str] = {}  # a run for each compiled circuit
        self.reports = self._plan.reports
        if not self._inner:
            self._plan.settle()

    def job(self, name: str) -> Job:
        jobs = self._plan.jobs.by_name
        if name not in jobs:
            with _without_traceback():
                if name == "tune" or name.startswith("search_"):  # planned only when asked for
                    self._plan.tuning()
                if name not in jobs:
                    raise UserError(
                        f"the settings, data and code as they are now have no job {name}"
                    )
        return jobs[name]

    @_without_traceback()
    def runs(self, study: str, **wanted: Any) -> list[str]:
        """The run.json of each matching run."""
        return [job.output for job in self._plan.runs(study, **wanted)]

    def data(self, wildcards: Any) -> list[str]:
        """A job's data files, but for those that Snakemake takes for a pattern or a wrong clock."""
        paths = self.job(wildcards.name).data
        return [p for p in paths if not set(p) & set("<{") and os.path.getmtime(p) <= time.time()]

    def priority(self, wildcards: Any) -> int:
        """Runs come last, led by one for each circuit, so that cores compile different kernels."""
        compiled = self.job(wildcards.name).arguments["compiled"]
        return int(self._pilots.setdefault(compiled, wildcards.name) == wildcards.name)

    def stamp(self, name: str) -> tuple[str, bool]:
        """A delivery's stamp, and whether it was renewed because the copy is out of date."""
        path, outdated = SCRATCH / "stamps" / name, self._is_outdated(self.job(name))
        if outdated or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(time.time_ns()))  # Snakemake compares its content too
        return str(path), outdated

    @_without_traceback()
    def start(self, logs: list[str]) -> None:
        """Takes the study's lock, versions the data, and writes the jobs' orders."""
        if self._inner:
            return
        self._lock = lock(f"a snakemake (log: {', '.join(map(os.path.relpath, logs))})")
        if "DVC_STAGE" not in os.environ:  # where `metavqc plan` has done it
            unsaved.reconcile()
        for note in self._plan.record():
            print(note, file=sys.stderr)
        orders.write(self._plan.jobs.by_name.values())
        write_json(_FROZEN, self._given)
        os.environ[RUNNING] = os.getcwd()
        timers.thin_out()
        workers.serve(self._plan.jobs.by_name.values())

    def succeed(self) -> list[str]:
        """The lines with which the command ends."""
        timers.cancel()
        if self._inner:
            return []
        shutil.rmtree(ORDERS, ignore_errors=True)
        if "DVC_STAGE" in os.environ:  # `metavqc plan` has given the notes
            return []
        whole = not self._is_outdated(self.job("index"))
        return self._plan.notes() + (
            [(self.reports / "headlines.txt").read_text()] if whole else []
        )

    def fail(self) -> list[str]:
        """Takes down each report that is out of date, so that it does not pass for the new one."""
        outdated = [] if self._inner else filter(self._is_outdated, self._plan.deliveries)
        gone = [job.output for job in outdated if deliver.withdraw(Path(job.output))]
        return [f"Removed what is out of date: {', '.join(gone)}"] if gone else []

    def _is_outdated(self, delivery: Job) -> bool:
        return not deliver.is_delivered(**delivery.arguments)


def _parameters(config: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The parameter file, and its sections with the command line's laid over them."""
    for key in config:
        if key not in (choices := (*STUDIES, "params", "extra")):
            raise UserError(f"--config or --configfile: {unknown('key', key, choices)}")
    path = Path(os.path.relpath(config.get("params", PARAMS)))
    given = {study: _typed(config[study]) for study in STUDIES if study in config}
    sections = merge(read_params(path), given)
    return str(path), {study: keys for study, keys in sections.items() if keys is not None}


def _typed(value: Any) -> Any:
    """Snakemake hands over all of a nested --config as text, and a file's 1e-3 too."""
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str):
        with suppress(ValueError):
            typed = json.loads(value)
            if json.dumps(typed) == value or "e" in value:  # the label 1.10 stays as it is
                return typed
    return value
