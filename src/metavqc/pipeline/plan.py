"""Turns params.yaml into jobs. No job runs until the whole plan is known to be valid."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from metavqc.errors import UserError
from metavqc.layout import FEATURES, LIVE, PARAMS, PLANS, RAW, REPORTS, RUNS, TUNING
from metavqc.params import STUDIES, parse_section, read_params
from metavqc.pipeline.jobs import Job, Jobs, slug
from metavqc.plugins import is_plugin
from metavqc.store.files import checksum, write_bytes
from metavqc.store.runs import RECORD

MAX_RUNS = 200_000  # in one study
FEW_SEEDS = 100


@dataclass
class Study:
    runs: list[Job] = field(default_factory=list)
    features: dict[str, Job] = field(default_factory=dict)  # by run folder
    drawn: Job | None = None  # None where params.yaml leaves the study out


class Plan:
    def __init__(self) -> None:
        params = read_params(PARAMS)
        self.sections = {name: parse_section(name, params) for name in params}
        self.jobs = Jobs()
        self.studies = {name: Study() for name in STUDIES}
        self.absent: dict[str, str] = {}  # data set to the command that gets it
        self._trained: list[tuple[Any, Job]] = []
        self._checksum = cache(lambda path: checksum(path.read_bytes()))
        self._due: dict[Job, bool] = {}
        if "rl" in self.sections:
            self._plan_rl(self.sections["rl"])
        if "classification" in self.sections:
            self._plan_classification(self.sections["classification"])
        if "hardware" in self.sections:
            self._plan_hardware(self.sections["hardware"])
        drawn = {name: study.drawn for name, study in self.studies.items() if study.drawn}
        self.page = self.jobs.add(
            "page",
            ["page"],
            f"{RUNS}/page/{{}}.zip",
            {"drawn": {name: job.output for name, job in drawn.items()}},
            needs=list(drawn.values()),
            summary=True,
        )
        self.targets = {name: self._target(name, [name]) for name in STUDIES}
        self.targets["all"] = self._target("all", STUDIES, self.page)

    def is_due(self, job: Job) -> bool:
        """Whether a job has to run. A file that exists is up to date."""
        if job not in self._due:
            outdated = job.summary and any(map(self.is_due, job.needs))
            self._due[job] = outdated or not os.path.exists(job.output)
        return self._due[job]

    def write(self) -> None:
        """Lists each target's outputs in a file, which is how DVC sees every change."""
        for name, target in self.targets.items():
            jobs = target.needs if name in STUDIES else [self.page]
            content = "\n".join(job.output for job in jobs).encode() + b"\n"
            path = PLANS / f"{name}.txt"
            if not path.is_file() or path.read_bytes() != content:
                write_bytes(path, content)

    def notes(self) -> list[str]:
        notes = [f"{name} is absent; get it with `{how}`" for name, how in self.absent.items()]
        if "hardware" in self.sections and "classification" not in self.sections:
            notes.append("hardware has nothing to run without a `classification` section")
        return notes

    def tuning(self) -> Job:
        """Adds the target `tune`, which no other target needs."""
        from metavqc.tuning.plan import default_searches

        if "rl" not in self.sections:
            raise UserError(f"{PARAMS} has no `rl` section to tune")
        searches = {}
        for search in default_searches(self.sections["rl"]):
            label = [search.base.task.environment, search.base.optimizer]
            searches[f"{REPORTS}/tuning/{slug(label)}"] = self.jobs.add(
                "search",
                ["search", *label],
                f"{TUNING}/{{}}.zip",
                {"search": search.model_dump(mode="json")},
                modules=[*search.base.plugins(), _optimizer_module(search.base.optimizer)],
            )
        others = {folder: job.output for folder, job in searches.items()}
        arguments = {"runs": [], "drawn": {}, "others": others}
        return self.jobs.target("tune", arguments, list(searches.values()))

    def _plan_rl(self, section: Any) -> None:
        _check_size("rl", section)
        folder, compiled = f"{RUNS}/rl", {}
        for config in section.runs():
            settings = config.model_dump(mode="json")
            cell = (config.preset, config.task.environment, config.optimizer)
            if cell not in compiled:
                compiled[cell] = self.jobs.add(
                    "compile_policy",
                    [config.task.environment],
                    f"{folder}/compiled/{{}}.npz",
                    {"spec": config.task.model_dump(mode="json")},
                    modules=set(config.plugins()) - {config.optimizer},
                )
            job = self.jobs.add(
                "train_policy",
                [*cell, f"seed{config.seed}"],
                f"{folder}/{{}}/{RECORD}",
                {"config": settings, "compiled": compiled[cell].output},
                needs=[compiled[cell]],
                modules=[*config.plugins(), _optimizer_module(config.optimizer)],
            )
            self.studies["rl"].runs.append(job)
        for job in filter(self.is_due, _distinct(compiled.values())):
            _check_environment(job.arguments["spec"])
        self._plan_report("rl", self._plan_verdicts("rl"))

    def _plan_classification(self, section: Any) -> None:
        from metavqc.classification.data import catalogue

        present = []
        for spec in section.listed():
            # A user's file counts as present, so that a wrong path is an error.
            if catalogue.is_file(spec.dataset) or catalogue.is_present(spec.dataset, RAW):
                present.append(spec.dataset)
            else:
                self.absent[spec.name] = catalogue.fetch_command(spec.dataset)
        _check_size("classification", section, present)
        folder, study = f"{RUNS}/classification", self.studies["classification"]
        prepared: dict[tuple[object, ...], tuple[Job, Job | None]] = {}
        for config in section.runs(present):
            cell = (config.preset, config.data.name, config.method, config.reading)
            if cell not in prepared:
                features = self.jobs.add(
                    "features",
                    [config.data.name],
                    f"{FEATURES}/{{}}.npz",
                    {"spec": config.data.model_dump(mode="json")},
                    data=self._checksums(catalogue.source_files(config.data, RAW)),
                )
                prepared[cell] = features, self._plan_circuit(config.circuit)
            features, compiled = prepared[cell]
            job = self.jobs.add(
                "train_classifier",
                [*cell, f"seed{config.seed}"],
                f"{folder}/{{}}/{RECORD}",
                {
                    "config": config.model_dump(mode="json"),
                    "features": features.output,
                    "compiled": compiled and compiled.output,
                },
                needs=[features, compiled] if compiled else [features],
                modules=[*config.plugins(), *map(_optimizer_module, config.optimizers())],
            )
            study.runs.append(job)
            study.features[job.folder] = features
            self._trained.append((config, job))
        self._plan_report(
            "classification", self._plan_verdicts("classification"), absent=self.absent
        )

    def _plan_circuit(self, circuit: Any) -> Job | None:
        return circuit and self.jobs.add(
            "compile_classifier",
            [circuit.ansatz],
            f"{RUNS}/classification/compiled/{{}}.npz",
            {"spec": circuit.model_dump(mode="json")},
            modules=filter(is_plugin, [circuit.ansatz]),
        )

    def _plan_hardware(self, section: Any) -> None:
        from metavqc.studies.hardware.live import collected

        job_of = {id(config): job for config, job in self._trained}
        for config, trained in section.runs([config for config, _ in self._trained]):
            classifier = job_of[id(trained)]
            features = self.studies["classification"].features[classifier.folder]
            job = self.jobs.add(
                "emulate",
                [trained.preset, trained.data.name, trained.method, f"seed{trained.seed}"],
                f"{RUNS}/hardware/{{}}/{RECORD}",
                {
                    "config": config.model_dump(mode="json"),
                    "classifier": classifier.folder,
                    "features": features.output,
                },
                needs=[classifier, features],
                data=self._checksums(config.files()),
            )
            self.studies["hardware"].runs.append(job)
        self._plan_report("hardware", None, absent=self.absent, live=collected(LIVE))

    def _plan_verdicts(self, name: str) -> Job:
        study, verifier = self.studies[name], f"metavqc.studies.{name}.verify"
        return self.jobs.add(
            "verify",
            [name, "verdicts"],
            f"{RUNS}/{name}/verified/{{}}.json",
            {
                "verifier": verifier,
                "version": self.jobs.sources.code([verifier]).digest,
                "runs": [job.folder for job in study.runs],
                "features": {run: job.output for run, job in study.features.items()},
            },
            needs=_distinct(study.runs, study.features.values()),
            modules=[verifier],
            summary=True,
        )

    def _plan_report(self, name: str, verified: Job | None, **more: Any) -> None:
        study = self.studies[name]
        checked = [verified] if verified else []
        behind = _distinct(study.runs, *(job.needs for job in study.runs), checked)
        versions = {key: value for job in behind for key, value in job.code.versions.items()}
        inputs = {
            "section": self.sections[name].model_dump(mode="json", exclude_unset=True),
            "runs": [job.folder for job in study.runs],
            "features": {run: job.output for run, job in study.features.items()},
            "provenance": {
                "versions": dict(sorted(versions.items())),
                "checksums": {path: value for job in behind for path, value in job.data.items()},
            },
        }
        study.drawn = self.jobs.add(
            "draw",
            [name, "report"],
            f"{RUNS}/{name}/drawn/{{}}.zip",
            {"study": name, "inputs": inputs | more, "verdicts": verified and verified.output},
            needs=_distinct(study.runs, study.features.values(), checked),
            modules=[f"metavqc.report.{name}.chapter"],
            summary=True,
        )

    def _target(self, name: str, studies: Sequence[str], page: Job | None = None) -> Job:
        drawn = {study: self.studies[study].drawn for study in studies}
        reports = [job for job in drawn.values() if job]
        return self.jobs.target(
            name,
            {
                "runs": [job.folder for study in studies for job in self.studies[study].runs],
                "drawn": {study: job and job.output for study, job in drawn.items()},
                "others": {str(REPORTS): page.output} if page else {},
            },
            needs=_distinct(*(job.needs for job in reports), reports, [page] if page else []),
        )

    def _checksums(self, paths: Iterable[Path]) -> dict[str, str]:
        return {str(path): self._checksum(path) for path in paths}


def _optimizer_module(name: str) -> str:
    """Optimizers load by name, so no import leads to the one that a run uses."""
    return name if is_plugin(name) else f"metavqc.optimizers.{name}"


def _check_size(study: str, section: Any, *arguments: Any) -> None:
    """Refuses a mistyped number of seeds before it takes minutes to plan."""
    if len(section.seeds) < FEW_SEEDS:
        return
    per_seed = len(section.model_copy(update={"seeds": section.seeds[:1]}).runs(*arguments))
    if per_seed * len(section.seeds) > MAX_RUNS:
        raise UserError(
            f"{study}.seeds: {len(section.seeds):,} seeds of {per_seed:,} runs each "
            f"pass the limit of {MAX_RUNS:,} runs in a study"
        )


def _check_environment(spec: dict[str, Any]) -> None:
    """Gymnasium is slow to import, so only a task that is yet to be compiled is checked."""
    from metavqc.environments.real import make_env
    from metavqc.studies.rl.config import TaskSpec

    try:
        make_env(TaskSpec.parse(spec)).close()
    except UserError as error:
        raise UserError(f"rl.environments: {error}") from None


def _distinct(*groups: Iterable[Job]) -> list[Job]:
    return list(dict.fromkeys(job for group in groups for job in group))
