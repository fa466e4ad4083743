"""What the rules share.

A job's {name} ends in a hash of all that it depends on, so a file that exists is up to date. The
plan knows each job's settings and inputs by that name, and `{RUN} NAME LOG` carries it out.
"""

from metavqc.layout import LOGS
from metavqc.params import STUDIES
from metavqc.pipeline.schedule import RUN, Schedule

schedule = Schedule(config)
runs = schedule.runs  # for your own rules: runs("rl", optimizer="pso")
REPORTS = schedule.reports
LOG = f"{LOGS}/{{name}}.log"


wildcard_constraints:
    name=r"[\w-]+-[0-9a-f]{16}",
    study="|".join(STUDIES),


onstart:
    schedule.start(log)


onsuccess:
    for line in schedule.succeed():
        logger.info(line)


onerror:
    for line in schedule.fail():
        logger.info(line)


def needs(*rules, name="{name}"):
    """An input function: the files that a job takes from those rules."""

    def inputs(wildcards):
        job = schedule.job(name.format(**wildcards))
        return [flagged(job, need) for need in job.needs if need.rule in rules]

    return inputs


def flagged(job, need):
    """An input, marked so that neither its time nor its absence reruns a finished job."""
    if not job.summary:
        return before_update(need.output) if job.done and not need.done else ancient(need.output)
    # So a report follows a run that is forced, and a copy in reports/ follows its stamp.
    return ancient(need.output) if need.is_newer_than(job) else need.output


def stamp(name):
    """An input function: a file that is newer than a copy in reports/ if that is out of date."""

    def inputs(wildcards):
        path, outdated = schedule.stamp(name.format(**wildcards))
        return path if outdated else ancient(path)

    return inputs


def delivered(study):
    return [f"{REPORTS}/{study}/{file}" for file in ("runs.csv", "summary.csv")]
