"""Schedules the jobs that params.yaml asks for.

Every output's name ends in a hash of all that it depends on, so a file that exists is up to date.
Targets: all (the default), rl, classification, hardware, and tune (not part of all).
"""

import shlex
import sys

from metavqc.pipeline.schedule import Schedule

schedule = Schedule(workflow)
runner = f"{shlex.quote(sys.executable)} -P -m metavqc.pipeline.runner"


wildcard_constraints:
    part=r"\w+",
    name=r"[\w-]+",


localrules:
    all,
    rl,
    classification,
    hardware,
    tune,
    page,


onstart:
    schedule.start(log)


onsuccess:
    schedule.succeed()


onerror:
    schedule.fail()


# Targets have no output, so they always run. They copy what changed to reports/.
rule all:
    input: lambda _: schedule.needs("all")
    log: "logs/all.log"
    message: "deliver reports/index.html"
    shell: "{runner} {rule} {log}"


for study in ("rl", "classification", "hardware"):

    rule:
        name: study
        input: lambda _, study=study: schedule.needs(study)
        log: f"logs/{study}.log"
        message: "deliver reports/{rule}"
        shell: "{runner} {rule} {log}"


rule tune:
    input: lambda _: schedule.searches()
    log: "logs/tune.log"
    message: "deliver reports/tuning"
    shell: "{runner} {rule} {log}"


# Each rule is a kind of job and its output. Rules differ in nothing else but their resources,
# which profiles/slurm sets. What a job needs and does is in the plan.
for kind, output in {
    "features": "data/{part,features}/{name}.npz",
    "compile_policy": "data/runs/{part,rl}/compiled/{name}.npz",
    "compile_classifier": "data/runs/{part,classification}/compiled/{name}.npz",
    "train_policy": "data/runs/{part,rl}/{name}/run.json",
    "train_classifier": "data/runs/{part,classification}/{name}/run.json",
    "emulate": "data/runs/{part,hardware}/{name}/run.json",
    "verify": "data/runs/{part}/verified/{name}.json",
    "draw": "data/runs/{part}/drawn/{name}.zip",
    "page": "data/runs/{part,page}/{name}.zip",
    "search": "data/{part,tuning}/{name}.zip",
}.items():

    rule:
        name: kind
        input: lambda wildcards: schedule.needs(wildcards.name)
        output: output
        log: "logs/{part}/{name}.log"
        priority: lambda wildcards: schedule.priority(wildcards.name)
        message: "{rule} {wildcards.name}"
        shell: "{runner} {wildcards.name} {log}"
