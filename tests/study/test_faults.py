"""Kills, clashes, full disks and damage lose no finished work and give one clear message."""

import csv
import json
import random
import re
import time

import numpy as np
import pytest

from metavqc.layout import ORDERS

REPORT = {"collect rl_runs", "verify rl_verdicts", "draw rl_report"}
# Random search that obeys files in the study folder, which no hash sees.
PLUGIN = """
import os, time
from metavqc.optimizers.random import RandomSearch

class Obedient(RandomSearch):
    def propose(self):
        if os.path.exists("fail"):
            raise ZeroDivisionError("my own mistake")
        while self.generation == 2 and os.path.exists("wait"):
            open("waiting", "w").close()
            time.sleep(0.02)
        return super().propose()
"""


@pytest.fixture
def study(make_study):
    study = make_study("rl")
    (study / "mine.py").write_text(PLUGIN)

    def plug_in(params):
        preset = params["rl"]["presets"]["paper"]
        preset["optimizers"] = ["pso", "mine:Obedient"]
        preset["defaults"]["settings"]["mine:Obedient"] = {"population": 5}

    study.params(plug_in)
    return study


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)


def test_each_fault_is_named_and_finished_work_is_kept(study):
    good = (study / "params.yaml").read_text()
    (study / "params.yaml").write_text(good.replace("population: 5", "population: -5", 1))
    for command in ("snakemake", "dvc repro"):
        assert "settings.pso.population" in study.fails(command)
    assert not (study / "logs").exists()
    (study / "params.yaml").write_text(good)

    (study / "fail").touch()
    message = study.fails("snakemake")
    assert re.match(
        r"error: rl.presets.paper on CartPole-v1: ZeroDivisionError: my own mistake", message
    )
    assert "mine.py" in (study / re.search(r"\(log: (.*)\)", message)[1]).read_text()
    (study / "fail").unlink()
    (finished,) = study.folder.glob("data/runs/rl/*/run.json")
    written = finished.stat().st_mtime_ns

    # While one run is going, a second is refused, a dry run is not, and an edit is caught.
    (study / "wait").touch()
    with study.start("snakemake") as first:
        try:
            wait_for(study / "waiting", first)
            assert re.search(r"in use by process \d+.*\.log", study.run("snakemake", ok=False))
            assert "Obedient" in study.run("snakemake -n")
            study.append(study / "mine.py")
        finally:
            (study / "wait").unlink()
        assert "mine.py changed after this job was planned" in first.communicate()[0]
    assert list(study.folder.glob("data/runs/rl/*/run.json")) == [finished]

    blocks = (study / ORDERS / "jobs").stat().st_size // 512 + 2  # too few for a report
    message = study.fails(f"ulimit -f {blocks} && snakemake")
    assert re.match(r"error: .*File too large.*\(log: logs/metavqc/rl/rl_report", message)
    assert not list(study.folder.rglob("*.partial"))
    assert study.jobs("snakemake rl") == {"draw rl_report"}
    assert finished.stat().st_mtime_ns == written

    curve = finished.with_name("curve.csv")
    whole = curve.read_bytes()
    curve.write_bytes(whole[:-3])
    message = study.fails("dvc repro rl")
    assert f"delete {finished.parent.relative_to(study.folder)}" in message
    assert "log: logs/metavqc/" in message
    study.run(f"rm -r '{finished.parent}'")
    redone = {"train_policy paper_CartPole-v1_pso_seed0", *REPORT}
    assert study.jobs("snakemake rl") == redone
    assert curve.read_bytes() == whole


def test_kills_and_core_counts_change_no_result(study):
    journal = study.package / "store/journal.py"
    journal.write_text(journal.read_text().replace("INTERVAL = 10.0", "INTERVAL = 0.0"))
    calm = study.copy("calm")
    calm.run("METAVQC_WORKERS=0 snakemake --cores 1")

    (study / "wait").touch()
    assert study.kill("dvc repro", (study / "waiting").exists)
    (study / "wait").unlink()
    segment = max(study.folder.glob("data/checkpoints/*Obedient*/*.npz"))
    np.savez(segment, **{**np.load(segment), "seconds": 1000.0})
    assert study.kill(
        "snakemake --cores 2", lambda: any(study.folder.glob("logs/metavqc/rl/rl_report*"))
    )
    (study / "reports/rl/figures").mkdir(parents=True, exist_ok=True)
    (study / "reports/rl/figures/.held_out.svg.1.partial").write_text("cut off")
    study.run("dvc repro")

    assert study.results() == calm.results()
    (times,) = study.folder.glob("data/runs/rl/*Obedient*/times.json")
    assert json.loads(times.read_text())["seconds"] > 999  # it went on from the checkpoint
    assert not list(study.folder.glob("data/checkpoints/*"))


def test_an_edit_to_a_kernels_callee_runs_new_code_and_a_wrong_one_fails_verify(make_study):
    study = make_study("rl")

    def train():
        study.run("snakemake reports/rl/runs.csv")
        (row,) = csv.DictReader((study / "reports/rl/runs.csv").read_text().splitlines())
        return row["held_out"]

    study.params(lambda p: p["rl"]["presets"]["paper"].update(optimizers=["pso"]))
    before = train()
    callee = study.package / "engine/elementary.py"
    signature = "def small_cos_sin(x: Lanes) -> tuple[Lanes, Lanes]:\n"
    callee.write_text(callee.read_text().replace(signature, f"{signature}    x = x + x + x\n"))
    assert train() != before
    assert "qsim disagrees on 1 of 1 champions" in study.fails("snakemake")
    assert not (study / "reports/rl/summary.csv").exists()


@pytest.mark.heavy
def test_twenty_kills_at_random_moments(make_study):
    fresh = make_study()
    calm, rng, kills = fresh.copy("calm"), random.Random(0), 0
    start = time.monotonic()
    calm.run("dvc repro")
    whole = time.monotonic() - start
    while kills < 20:
        study = fresh.copy(f"killed {kills} {rng.random()}")
        command = rng.choice(["dvc repro", "dvc repro", "snakemake"])
        while True:
            moment = time.monotonic() + rng.uniform(0, whole / 3)
            if not study.kill(command, lambda moment=moment: time.monotonic() > moment):
                break
            kills += 1
            study.run("test -s .dvc/tmp/rwlock || rm -f .dvc/tmp/rwlock")  # as `make` does
        study.run(command)
        assert study.results() == calm.results()
        print(f"{kills} kills so far; `{command}` finished with the same results")
