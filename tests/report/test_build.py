"""The whole report, from tiny real runs: an ordinary study and an awkward one."""

import contextlib
import csv
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import metavqc
from metavqc.classification.data.prepare import prepare as prepare_features
from metavqc.params import load_section
from metavqc.report import build, runs
from metavqc.report.page import build_page, stamp
from metavqc.report.rl.scale import with_scale
from metavqc.store.files import write_arrays, write_bytes, write_json
from metavqc.store.runs import read_record, read_run, read_times, write_run
from metavqc.studies.classification.prepare import compile_template
from metavqc.studies.classification.train import train as train_classifier
from metavqc.studies.hardware.settings import Config as HardwareConfig
from metavqc.studies.hardware.study import run as emulate
from metavqc.studies.rl.prepare import prepare as prepare_task
from metavqc.studies.rl.train import train as train_policy

GRID = "MiniGrid-Empty-5x5-v0"
ODD = "<b>=1+1 $x_1$ 50%"
ODD_CLASSES = ["=1+1", "<i>$^$", "_a&b"]
OWN = "metavqc.optimizers.ga:GeneticAlgorithm"


def build_study(study, inputs, out):
    table = out.parent / f"{study}-runs.csv"
    write_bytes(table, runs.csv_bytes(runs.collect(study, inputs["runs"])))
    build.build_study(study, {**inputs, "table": table}, out)
    table.unlink()


def store(run):
    folder = f"runs/{len(list(Path().glob('runs/*'))):03}"
    write_run(Path(folder), run)
    return folder


def policies(cells, seeds):
    section, folders = load_section("rl", None), []
    for preset, environment, optimizer in cells:
        budget = {"steps": 3000, "episodes": 2, "held_out_episodes": 100}
        config = section.resolve(preset, environment, optimizer, overrides=budget)
        prepared = prepare_task(config.task)
        folders += [
            store(train_policy(config.model_copy(update={"seed": s}), prepared)) for s in seeds
        ]
    return {"section": section.model_dump(mode="json", exclude_unset=True), "runs": folders}


def classifiers(dataset, data, methods, seeds, readings=()):
    section, features = load_section("classification", None), {}
    for preset, method, reading in [*((*pair, None) for pair in methods), *readings]:
        small = {"settings": {"epochs": 2}} if method == "adam" else {"evaluations": 100}
        small = {} if method in ("majority", "logistic") else small
        config = section.resolve(preset, dataset, method, overrides={"data": data, **small})
        arrays, file = (
            prepare_features(config.data, Path()),
            f"features/{config.data.name}-{preset}.npz",
        )
        write_arrays(Path(file), arrays)
        is_sized = config.circuit and config.circuit.features
        compiled = compile_template(config.circuit) if is_sized else None
        for seed in seeds if config.circuit else seeds[:1]:
            one = config.model_copy(update={"seed": seed + 9 * bool(reading), "reading": reading})
            folder = store(train_classifier(one, arrays, compiled))
            features[folder] = file
    return {
        "section": section.model_dump(mode="json"),
        "runs": list(features),
        "features": features,
    }


def devices(trained, **sweeps):
    config = HardwareConfig.parse({"devices": ["garnet"], "samples": 12, "shots": 64, **sweeps})
    folder = Path(trained["runs"][0])
    run = emulate(config, folder, dict(np.load(trained["features"][str(folder)])))
    return {"section": config.model_dump(mode="json"), "runs": [store(run)]}


def ordinary():
    cells = [("paper", name, o) for name in ("CartPole-v1", GRID) for o in ("pso", "random")]
    rl = policies([*cells, ("tuned", "CartPole-v1", "pso"), ("classical", GRID, None)], range(4))
    rl["verdicts"] = {run: {"ok": True, "detail": ""} for run in rl["runs"]}
    methods = [("paper", m) for m in ("pso-80", "adam", "majority", "logistic")] + [
        ("tuned", "cma")
    ]
    trained = classifiers("digits", {}, methods, [0, 1], [("paper", "pso-80", "another reading")])
    trained["absent"] = {"breastmnist": "metavqc data breastmnist"}
    trained["provenance"] = {"versions": {"numpy": "2.0.0"}, "checksums": {"raw/a.npz": "f" * 64}}
    hardware = devices(trained, shots_sweep=[16, 1024], noise_sweep=[0, 4])
    record = read_record(Path(hardware["runs"][0]))
    names = {key: record[key] for key in ("dataset", "title", "preset", "method", "seed")}
    sweeps = {"episodes": 2, "shots_sweep": [16, 64], "noise_sweep": [0, 4]}
    config = HardwareConfig.parse({"devices": ["garnet"], "shots": 64, **sweeps})
    hardware["runs"].append(store(emulate(config, Path(rl["runs"][0]))))
    hardware["live"] = [{**names, **record["results"][1], "kind": "live", "missing": 2}]
    return {"rl": rl, "classification": trained, "hardware": hardware}


def awkward():
    """One seed and one optimizer; negative returns with no level; three classes; odd names."""
    rng = np.random.default_rng(0)
    with open(f"{ODD}.csv", "w", newline="") as file:
        rows = [[*rng.normal(i % 3, 1, 8), ODD_CLASSES[i % 3]] for i in range(90)]
        csv.writer(file).writerows([[*"abcdefgh", "kind"], *rows])
    trained = classifiers(f"{ODD}.csv", {"label": "kind"}, [("paper", "pso-80")], [0])
    rl = policies([("tuned", "Pendulum-v1", OWN)], [0])
    return {"rl": rl, "classification": trained, "hardware": devices(trained)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds a study once, and returns its reports folder and its inputs."""

    @cache
    def once(make):
        root = tmp_path_factory.mktemp("study")
        with contextlib.chdir(root):
            inputs = make()
            for study in inputs:
                build_study(study, inputs[study], Path("reports", study))
            build_page({s: Path("reports", s) for s in inputs}, Path("reports/index.html"))
        return root / "reports", inputs

    return once


both = pytest.mark.parametrize("make", [ordinary, awkward])


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def records(reports, inputs):
    return [read_record(reports.parent / run) for run in inputs["runs"]]


def test_rl_summary_and_metrics_hold_the_means_of_the_runs(built):
    reports, inputs = built(ordinary)
    rows, metrics = (
        rows_of(reports / "rl/summary.csv"),
        json.loads((reports / "rl/metrics.json").read_text()),
    )
    required = "preset environment optimizer seeds p_max stability learning_speed held_out"
    assert list(rows[0])[:8] == required.split() and len(rows) == 6
    for row in rows:
        mine = [
            record
            for record in records(reports, inputs["rl"])
            if (config := record["config"])["task"]["environment"] == row["environment"]
            and (config["preset"], config["optimizer"]) == (row["preset"], row["optimizer"])
        ]
        held_out = np.mean([record["held_out"] for record in mine])
        assert int(row["seeds"]) == len(mine) == 4
        assert float(row["held_out"]) == pytest.approx(held_out)
        assert float(row["p_max"]) == pytest.approx(np.mean([r["train_best"] for r in mine]))
        leaf = metrics[row["environment"]][row["preset"]][row["optimizer"]]
        assert leaf["held_out"] == pytest.approx(held_out, abs=1e-4)
    table = rows_of(reports / "rl/tables/table_ii.csv")
    assert [row["Published P_max"] for row in table] == ["498.0", "", "0.931", ""]


def test_readings_have_their_own_table_and_stay_out_of_the_summary(built):
    folder = built(ordinary)[0] / "classification"
    rows = rows_of(folder / "summary.csv")
    required = (
        "preset dataset method seeds val_accuracy test_accuracy test_balanced_accuracy test_auc"
    )
    assert list(rows[0])[:8] == required.split() and len(rows) == 5
    assert (rows[0]["method"], rows[0]["seeds"]) == ("pso-80", "2")
    assert "another reading" in {row["Reading"] for row in rows_of(folder / "tables/readings.csv")}


def test_table_3_agrees_with_scikit_learn(built):
    reports, inputs = built(awkward)
    run = read_run(reports.parent / inputs["classification"]["runs"][0])
    predictions = run.arrays["predictions"]
    expected = precision_recall_fscore_support(
        predictions["test_y"], predictions["test_predicted"], zero_division=0
    )
    rows = rows_of(reports / "classification/tables/table_3.csv")
    for title, values in zip(("Precision", "Recall", "F1"), expected, strict=False):
        assert [float(row[title]) for row in rows] == pytest.approx(values)


def test_ideal_emulated_and_live_results_are_kept_apart(built):
    folder = built(ordinary)[0] / "hardware"
    rows = rows_of(folder / "summary.csv")
    assert list(rows[0])[:6] == ["dataset", "device", "kind", "shots", "samples", "accuracy"]
    assert [row["kind"] for row in rows] == ["ideal", "emulated", "live", "ideal", "emulated"]
    assert [row["Return"] for row in rows_of(folder / "tables/policies.csv")] == [
        row["return"] for row in rows[3:]
    ]
    ours, live, theirs = rows_of(folder / "tables/table_4.csv")
    assert live["ideal"] and live["garnet (live)"] and not ours["garnet (live)"]
    assert ours["garnet (emulated)"] == rows[1]["accuracy"]
    assert (theirs["garnet (emulated)"], theirs["garnet (live)"]) == ("", "0.74")
    for file in [*folder.glob("figures/*.svg"), *folder.glob("tables/*.tex")]:
        assert not re.search(
            r"garnet(?! \((emulated|live)\))", re.sub(r"\\\\", " ", file.read_text())
        )


def test_the_page_answers_in_order_and_names_what_it_came_from(built):
    reports, inputs = built(ordinary)
    page = (reports / "index.html").read_text()
    assert re.findall(r'<section id="(\w+)"', page) == [*inputs, "record"]
    assert f"metavqc {version('metavqc')}, at commit <code>abc</code>" in stamp(page, "abc")
    text = re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.DOTALL)
    for name, meaning in ("PSO", "particle swarm"), ("paper preset", "our runs"):
        assert text.partition(name)[2].lstrip(" (:").startswith(meaning)
    assert "Seed 0" in text and "lowest seed" not in text
    for text in (
        "metavqc data breastmnist",
        "2.0.0",
        "f" * 64,
        "24 runs passed",
        *inputs["rl"]["runs"],
    ):
        assert text in page
    expected = {"held_out", "learning", "learning_seconds", "aggregate", "cartpole", "minigrid"}
    assert expected <= {file.stem for file in reports.glob("rl/figures/*.svg")}


@both
def test_every_table_and_figure_is_linked_in_both_formats_and_no_number_is_missing(built, make):
    reports, _ = built(make)
    page = re.sub(r'href="data:[^"]*"', "", (reports / "index.html").read_text())
    files = [*reports.glob("*/tables/*"), *reports.glob("*/figures/*")]
    assert set(re.findall(r'<a href="([^#"]+)"', page)) == {
        str(f.relative_to(reports)) for f in files
    }
    text = re.sub(r"<pre>.*?</pre>", "", page, flags=re.DOTALL)
    text += "".join(file.read_text() for file in reports.glob("**/*.csv"))
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_names_stay_text(built):
    reports, _ = built(awkward)
    page = (reports / "index.html").read_text()
    assert html.escape(ODD) in page and "<b>" not in page and "<i>" not in page
    assert rows_of(reports / "classification/summary.csv")[0]["dataset"] == ODD
    assert rows_of(reports / "hardware/summary.csv")[0]["dataset"] == ODD
    classes = {row["Class"] for row in rows_of(reports / "classification/tables/table_3.csv")}
    assert classes == {"'=1+1", *ODD_CLASSES[1:]}
    drawing = ElementTree.parse(reports / "classification/figures/confusion.svg")
    assert set(ODD_CLASSES) <= {text.split(": ")[-1] for text in drawing.getroot().itertext()}
    assert all(re.fullmatch(r"[\w.]+", file.name) for file in reports.rglob("*"))


def test_one_seed_and_a_strange_environment_claim_nothing(built):
    reports, _ = built(awkward)
    (row,) = rows_of(reports / "rl/summary.csv")
    assert (row["optimizer"], row["learning_speed"], row["held_out_low"]) == (OWN, "", "")
    assert float(row["held_out"]) < 0
    for study in "rl", "classification":
        headlines = json.loads((reports / study / "page.json").read_text())["headlines"]
        assert "too few to tell" in " ".join(headlines)


def test_only_files_named_seconds_change_with_the_clock(built, tmp_path, monkeypatch):
    reports, inputs = built(ordinary)
    shutil.copytree(reports.parent / "runs", tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    for run in map(Path, inputs["rl"]["runs"]):
        write_json(run / "times.json", {"curve": [7 * t for t in read_times(run)["curve"]]})
    build_study("rl", {**inputs["rl"], "runs": inputs["rl"]["runs"][::-1]}, Path("rl"))
    build_page({**{s: reports / s for s in inputs}, "rl": Path("rl")}, Path("index.html"))
    for file in [Path("index.html"), *Path("rl").rglob("*.*")]:
        assert (file.read_bytes() != (reports / file).read_bytes()) == ("seconds" in file.name), (
            file
        )


@pytest.mark.parametrize("study", ["rl", "classification", "hardware"])
def test_a_study_without_runs_still_has_the_files_that_dvc_names(study, built, tmp_path):
    build_study(study, {"runs": []}, tmp_path / study)
    full = built(ordinary)[0] / study
    for file in [*full.glob("*.*"), *full.glob("plots/*")]:
        assert (tmp_path / study / file.relative_to(full)).is_file()
        assert file.suffix != ".csv" or rows_of(file)
    build_page({study: tmp_path / study}, tmp_path / "index.html")
    page = (tmp_path / "index.html").read_text()
    assert "There are no runs." in page and "Not in this report:" in page


@both
def test_the_latex_compiles(built, make, compile_latex):
    assert "Missing character" not in compile_latex(sorted(built(make)[0].glob("*/tables/*.tex")))


@both
def test_in_a_browser_the_page_has_no_errors_no_requests_and_no_clipped_figure(
    built, make, tmp_path
):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    page = (built(make)[0] / "index.html").read_text()
    probe = Path(__file__).with_name("probe.html").read_text()
    literal = json.dumps(page).replace("<", r"\u003c")
    (tmp_path / "probe.html").write_text(probe.replace("= PAGE", f"= {literal}"))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync virtual-time-budget=5000 dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    result = json.loads(html.unescape(re.search(r'<pre id="result">(.*?)</pre>', dom)[1]))
    figures = page.count("<svg ")
    assert figures and result == {"faults": [], "seen": {"360": figures, "1280": figures}}


@pytest.mark.parametrize(
    ("dataset", "section", "shown"),
    [
        ("digits", {}, True),
        ("digits", {"hide_images": ["Digits"]}, False),
        ("digits.npz", {}, False),
        ("digits.npz", {"show_images": ["digits.npz"]}, True),
    ],
)
def test_a_users_images_are_shown_only_on_request(dataset, section, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("digits.npz", x=np.random.default_rng(0).random((60, 8, 8)), y=np.arange(60) % 2)
    inputs = classifiers(dataset, {}, [("paper", "pso-80")], [0])
    build_study("classification", {**inputs, "section": section}, Path("out"))
    assert any(b"data:image" in file.read_bytes() for file in Path("out").rglob("*.*")) == shown


def test_a_searchs_front_is_drawn_and_listed(built, tmp_path):
    reports, inputs = built(awkward)
    run, folder = read_run(reports.parent / inputs["rl"]["runs"][0]), tmp_path / "run"
    sizes = {"point": [0, 1], "parameters": [2, 6], "two_qubit_gates": [0, 2], "gates": [2, 8]}
    scores = {"train": [-900, -400], "validation": [-950.5, -450.5]}
    write_run(folder, replace(run, front=sizes | scores))
    build_study("rl", {"runs": [folder]}, tmp_path / "rl")
    assert (tmp_path / "rl/figures/front_two_qubit_gates.pdf").exists()
    rows = rows_of(tmp_path / "rl/tables/fronts.csv")
    assert [(row["Two-qubit gates"], row["Validation score"]) for row in rows] == [
        ("0", "-950.5"),
        ("2", "-450.5"),
    ]


def test_never_reaching_the_goal_scores_0_where_random_actions_fall_off_a_cliff(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = runs.collect("rl", policies([("tuned", "CliffWalking-v1", "random")], [0])["runs"])
    (run,) = with_scale(table.assign(level=None)).itertuples()
    with metavqc.load(run.run).make_env() as env:
        limit = env.get_wrapper_attr("_max_episode_steps")
    assert run.random_actions < 5 * run.floor == -5 * limit and run.top == -13
