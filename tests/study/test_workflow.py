"""Snakemake's options, a user's own rules, and what a plug-in reads."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from metavqc import UserError, load_runs

MANUAL = (Path(__file__).parents[2] / "docs/pipeline.md").read_text()
# Its return comes from a module that the id names, one that is loaded by name, and two files.
PACKAGE = {
    "__init__.py": """
import gymnasium
gymnasium.register("Paid-v0", entry_point="lab.envs:Paid", max_episode_steps=1)
""",
    "envs.py": """
import importlib, pathlib
import gymnasium, numpy as np

BASE = int((pathlib.Path(__file__).parent / ("base" + ".txt")).read_text())

class Paid(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        with open("steps.log", "a") as log:
            log.write("step")
        tips = sum(int(path.read_text()) for path in pathlib.Path("tips").iterdir())
        pay = 1 + BASE + importlib.import_module("bo" + "nus").BONUS + tips
        return np.zeros(1, np.float32), float(pay), True, False, {}
""",
    "base.txt": "10",
    "../bonus.py": "BONUS = 100",
    "../tips/a": "1000",
}


def test_the_manuals_rule_follows_the_runs_and_the_command_line(make_study, monkeypatch):
    study = make_study("rl")
    study.append(study / "Snakefile", re.search(r"```snakemake\n(.*?)```", MANUAL, re.S)[1])
    monkeypatch.chdir(study.folder)
    monkeypatch.syspath_prepend(study.folder)
    with pytest.raises(UserError, match=r"2 of the 2 runs .* yet to be trained"):
        load_runs("rl")

    def mine(options=""):
        output = study.run(f"snakemake reports/mine.txt {options}")
        assert "draw" not in output
        return "Nothing to be done" not in output, (study / "reports/mine.txt").read_text()

    assert mine()[1].count("run.json") == 1
    assert not mine()[0]
    assert sorted(load_runs("rl").optimizer) == ["ga", "pso"]
    assert mine("--config 'rl={seeds: [0, 1]}'")[1].count("run.json") == 2
    assert len((study / "reports/rl/runs.csv").read_text().splitlines()) == 5
    assert mine()[1].count("run.json") == 1
    assert len((study / "reports/rl/runs.csv").read_text().splitlines()) == 3

    (study / "more.yaml").write_text("rl: {presets: {paper: {optimizers: [pso, sa]}}}")
    due = study.jobs("snakemake -n reports/rl/runs.csv --configfile more.yaml")
    assert due == {"train_policy paper_CartPole-v1_sa_seed0", "collect rl_runs"}
    assert "unknown key 'seeds'" in study.fails("snakemake --config seeds=1")

    graph = study.run("snakemake --rulegraph mermaid-js")
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", graph)}
    chain = ["compile_policy", "train_policy", "collect", "draw", "page", "deliver_page", "all"]
    assert edges >= set(pairwise(chain))
    summary = study.run("snakemake --summary")
    assert len(re.findall(r"run\.json\t.*\ttrain_policy\t.*\tok\tno update", summary)) == 2
    assert re.search(r"\tdraw\t.*\tmissing\tupdate pending", summary)


def test_a_second_file_continues_shorter_runs_into_its_own_report_and_is_not_pruned(make_study):
    study = make_study("rl")
    study.params(lambda p: p["rl"]["presets"]["paper"].update(optimizers=["pso"]))
    (study / "suite.yaml").write_text((study / "params.yaml").read_text().replace("5000", "6000"))
    study.run("snakemake reports/rl/runs.csv")
    (short,) = study.folder.glob("data/runs/rl/*/times.json")
    short.write_text(json.dumps({**json.loads(short.read_text()), "seconds": 1000}))

    study.run("snakemake reports/suite/rl/runs.csv --config params=suite.yaml")
    (long,) = set(study.folder.glob("data/runs/rl/*/times.json")) - {short}
    assert json.loads(long.read_text())["seconds"] > 500  # it took over the first run's work
    assert long.parent.name in (study / "reports/suite/rl/runs.csv").read_text()
    assert short.parent.name in (study / "reports/rl/runs.csv").read_text()
    assert "Nothing to prune" in study.run("metavqc prune")


def test_a_failure_stops_nothing_else_and_takes_the_old_report_down(make_study):
    study = make_study("rl", "classification")
    methods = {"majority": {"control": "majority"}}
    study.params(lambda p: p["classification"]["presets"]["paper"].update(methods=methods))
    study.run("snakemake rl")
    policy = {"encoding": "angle", "qubits": 1}
    study.params(lambda p: p["rl"]["presets"]["paper"]["defaults"].update(policy=policy))
    assert re.match(r"error: rl\.presets\.paper on CartPole-v1: .*qubit", study.fails("dvc repro"))
    assert (study / "reports/classification/summary.csv").exists()
    assert [path.name for path in (study / "reports/rl").rglob("*.*")] == [".dvcignore"]

    (features,) = study.folder.glob("data/features/*.npz")
    features.write_bytes(features.read_bytes()[:1000])
    methods["logistic"] = {"control": "logistic"}
    study.params(lambda p: p["classification"]["presets"]["paper"].update(methods=methods))
    assert re.search(f"{features.name}.*delete it", study.fails("snakemake classification"))
    features.unlink()
    trained = {
        job for job in study.jobs("snakemake reports/classification/runs.csv") if "train" in job
    }
    assert trained == {"train_classifier paper_wdbc_logistic_seed0"}


def test_what_a_plugin_reads_without_an_import_statement_is_noticed(make_study):
    study = make_study("rl")
    for name, text in PACKAGE.items():
        (study / "lab" / name).resolve().parent.mkdir(exist_ok=True)
        (study / "lab" / name).resolve().write_text(text)
    preset = {
        "optimizers": ["random"],
        "defaults": {"steps": 30, "policy": {"encoding": "classical"}},
    }
    study.params(lambda p: p["rl"].update(environments=["lab:Paid-v0"], presets={"mine": preset}))
    study.append(study / "Snakefile", "\nrule one:\n input: runs('rl')\n shell: 'cat {input} >one'")

    def train():
        trained = bool(study.jobs("snakemake one"))
        return trained, json.loads((study / "one").read_text())["held_out"]

    assert train() == (True, 1111)
    study.append(study / "bonus.py", "  # a comment")
    assert train() == (False, 1111)
    # Each edit alone renames the runs, and undoing it finds them again.
    edits = {
        "lab/envs.py": PACKAGE["envs.py"].replace("pay = 1", "pay = 2"),
        "lab/base.txt": "20",
        "bonus.py": "BONUS = 200",
        "tips/a": "2000",
    }
    for name, text in edits.items():
        before = (study / name).read_text()
        (study / name).write_text(text)
        assert "1 due" in study.run("metavqc plan"), name
        (study / name).write_text(before)
    assert "0 due" in study.run("metavqc plan")
    (study / "tips/b").write_text("5000")
    assert train() == (True, 6111)
    study.run("metavqc prune --yes")
    assert "0 due" in study.run("metavqc plan")
