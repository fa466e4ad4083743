"""Times what the pipeline adds to a large study: planning, the report, and a no-op.

    python benchmarks/pipeline.py [RUNS ...]        (default: 2000 20000)

Ten short runs are trained. The other seeds are copies of those under their planned names, with
bytes of their own, so the figures here are about bookkeeping and say nothing of training.
"""

import dataclasses
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from metavqc.pipeline.plan import Plan
from metavqc.pipeline.scaffold import write_study
from metavqc.pipeline.tasks.verify import verdict_path
from metavqc.store.runs import read_run, write_run

OPTIMIZERS = ["sa", "pso", "aco", "ts", "random"]
TRAINED_SEEDS = 2
REPEATS = 3


def write_params(seeds: int) -> None:
    defaults = {"steps": 5000, "policy": {"encoding": "amplitude"}}
    presets = {"paper": {"optimizers": OPTIMIZERS, "defaults": defaults}}
    section = {"seeds": list(range(seeds)), "environments": ["CartPole-v1"], "presets": presets}
    Path("params.yaml").write_text(json.dumps({"rl": section}))


def timed(*command: str) -> tuple[float, float]:
    """Seconds on the clock and on the processors."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fill() -> None:
    """Gives each missing run a copy of a trained one and of its verdict."""
    plan = Plan()
    version = plan.jobs.codebase.code(["metavqc.studies.rl.verify"]).digest
    trained = {}
    for job in plan.runs("rl"):
        config = job.arguments["config"]
        key, folder = (config["optimizer"], config["seed"] % TRAINED_SEEDS), Path(job.folder)
        if config["seed"] < TRAINED_SEEDS:
            trained[key] = read_run(folder), next(folder.glob("verdict-*.json"))
        elif not job.done:
            run, verdict = trained[key]
            champion = run.arrays["champion"]
            weights = champion["weights"] + 1e-12 * config["seed"]
            copy = dataclasses.replace(
                run,
                record={**run.record, "config": config},
                arrays={**run.arrays, "champion": {**champion, "weights": weights}},
                times={**run.times, "copy": config["seed"]},
            )
            write_run(folder, copy)
            shutil.copy(verdict, verdict_path(folder, version))


def main(sizes: list[int]) -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DVC_SITE_CACHE_DIR"] = f"{folder}/dvc"
        write_study(Path(folder, "study"))
        os.chdir(Path(folder, "study"))
        write_params(TRAINED_SEEDS)
        timed("snakemake")
        print(f"{'runs':>6}  {'step':<28}{'seconds':>8}{'CPU':>8}")
        for size in sizes:
            write_params(size // len(OPTIMIZERS))
            steps = [("snakemake -n, every run due", timed("snakemake", "-n"))]
            fill()
            steps += [
                ("metavqc plan", min(timed("metavqc", "plan") for _ in range(REPEATS))),
                ("verdicts, report and page", timed("snakemake")),
                ("first snapshot", timed("dvc", "repro")),
                ("no-op dvc repro", min(timed("dvc", "repro") for _ in range(REPEATS))),
                ("no-op snakemake", min(timed("snakemake") for _ in range(REPEATS))),
            ]
            for step, (seconds, cpu) in steps:
                print(f"{size:>6}  {step:<28}{seconds:>8.2f}{cpu:>8.2f}", flush=True)


if __name__ == "__main__":
    main(sorted(int(size) for size in sys.argv[1:]) or [2000, 20000])
