import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from metavqc.classification.data.prepare import prepare
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.params import load_section, read_params
from metavqc.store.runs import read_record, read_run
from metavqc.studies.hardware import study
from metavqc.studies.hardware.settings import Config, Section
from metavqc.studies.points import at_point

from .circuits import properties


@pytest.mark.parametrize(
    ("kind", "device"),
    [("pso", "garnet"), ("adam", "ankaa-3"), ("tuned", "Cepheus"), ("tuned three", "garnet")],
)
def test_without_noise_the_command_gives_the_runs_own_test_accuracy(cli, trained, kind, device):
    options = ["--samples", "1000", "--shots", "20000", "--noise", "0", "--json"]
    code, out, note = cli("hardware", trained(kind), "--device", device, *options)
    row, test = json.loads(out), read_record(trained(kind))["test"]
    assert code == 0 and "all are used" in note
    assert (row["kind"], row["device"]) == ("emulated", device.lower())
    assert row["samples"] == test["samples"]
    assert row["ideal_accuracy"] == pytest.approx(test["accuracy"])
    assert row["expectation_error"] < 0.01
    assert row["interval"][0] < row["accuracy"] <= row["interval"][1]


def test_the_text_says_that_it_is_emulated_from_medians(cli, trained):
    out = cli("hardware", trained("three"), "--device", "ankaa-3", "--samples", 5)[1]
    assert all(word in out for word in ("emulated", "median", "retired", "5 test samples"))


def test_the_output_does_not_depend_on_threads_or_the_process(cli, trained):
    words = ["hardware", str(trained("adam")), "--device", "garnet", "--samples", "5", "--json"]
    threads = {f"{name}_NUM_THREADS": "2" for name in ("OMP", "OPENBLAS", "NUMBA")}
    other = subprocess.run(
        [sys.executable, "-c", "from metavqc.cli import main; main()", *words],
        env={**os.environ, **threads},
        capture_output=True,
        text=True,
    )
    assert other.stdout == cli(*words)[1] != cli(*words, "--seed", 1)[1]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("pso", "--device cepheus --shots 9", "cepheus takes 10 to 50,000 shots, not 9"),
        ("pso", "--device garnet --shots 20001", "garnet takes 1 to 20,000 shots"),
        ("pso", "--device ankaa3", "did you mean 'ankaa-3'"),
        ("pso", "--device garnet --samples 0", "--samples must be at least 1"),
        ("pso", "--device garnet --noise -1", "--noise must be"),
        ("pso", "--device garnet --backend aer", "'qsim' or 'cirq'"),
        ("pso", "--device garnet --episodes 5", "--episodes does nothing for a classifier"),
        ("grid", "--device garnet --samples 5", "--samples does nothing for a policy"),
        ("grid", "--device garnet --episodes 1", "--episodes must be 2 to"),
        ("network", "--device garnet", "classical control"),
        ("adam", "--device small.json", "small is too small: the circuit needs 8"),
        ("control", "--device garnet", "classical control"),
    ],
)
def test_errors_get_one_line(cli, trained, tmp_path, monkeypatch, kind, options, message):
    monkeypatch.chdir(tmp_path)
    Path("small.json").write_text(json.dumps(properties(4)))
    code, out, error = cli("hardware", trained(kind), *options.split())
    assert (code, out, error.count("\n")) == (1, "", 1) and message in error


def test_a_run_of_the_study(cli, trained):
    folder = trained("tuned")
    features = prepare(FeatureSpec.parse(read_record(folder)["config"]["data"]), Path("absent"))
    config = Config(
        devices=["garnet", "cepheus"], samples=20, shots_sweep=[16, 1024], noise_sweep=[0, 1, 8]
    )
    record = study.run(config, folder, features).record
    assert (record["dataset"], record["preset"], record["method"]) == ("wdbc", "tuned", "lbfgs")
    assert Config.parse(record["config"]) == config

    def rows(sweep, device):
        return [r for r in record["results"] if (r["sweep"], r["device"]) == (sweep, device)]

    (ideal,), (garnet,) = rows(None, "ideal"), rows(None, "garnet")
    assert ideal["kind"] == "ideal" and ideal["accuracy"] == garnet["ideal_accuracy"]
    alone = json.loads(cli("hardware", folder, "--device", "garnet", "--samples", 20, "--json")[1])
    assert garnet.items() <= alone.items()
    assert rows("shots", "garnet")[1] == {**garnet, "sweep": "shots"}
    few, many = rows("shots", "ideal")
    assert few["expectation_error"] > 3 * many["expectation_error"]
    assert np.all(np.diff([row["expectation_error"] for row in rows("noise", "cepheus")]) > 0)


@pytest.mark.parametrize("kind", ["grid", "pole", "swing"])
def test_a_policy_plays_whole_episodes(cli, trained, kind):
    def row(*options):
        words = ["hardware", trained(kind), "--device", "garnet", "--episodes", 20, "--json"]
        return json.loads(cli(*words, *options)[1])

    clean, noisy = row("--noise", 0, "--shots", 20_000), row("--noise", 30, "--shots", 1)
    assert (clean["kind"], clean["model"], clean["episodes"]) == ("emulated", "policy", 20)
    assert clean["interval"][0] <= clean["return"] <= clean["interval"][1]
    assert clean["expectation_error"] < 0.01 < 0.5 < noisy["expectation_error"]
    assert clean["ideal_return"] == noisy["ideal_return"] != noisy["return"]
    assert (clean["agreement"] is None) == (kind == "swing")
    if kind == "grid":
        assert clean["interval"][0] < clean["ideal_return"] < clean["interval"][1]
        assert noisy["return"] < clean["interval"][0]
    out = cli("hardware", trained(kind), "--device", "cepheus", "--episodes", 2)[1]
    assert "on cepheus: emulated" in out and "on 2 episodes, with 1,024 shots a step" in out


def test_any_point_of_a_search_goes_to_its_device(cli, tmp_path):
    options = "CartPole-v1 --preset search --steps 30000 --set device=garnet --set shots=64"
    assert cli("rl", *options.split(), "--out", tmp_path)[0] == 0
    words = ["hardware", tmp_path, "--device", "Garnet", "--shots", 64, "--json"]
    record = read_record(tmp_path)
    for point in {0, record["point"]}:
        own = at_point(read_run(tmp_path), point).record
        row = json.loads(cli(*words, "--point", point, "--episodes", own["held_out_episodes"])[1])
        assert row["return"] == pytest.approx(own["held_out"])
    assert "point should be" in cli(*words, "--point", 99)[2]


def test_a_run_of_the_study_on_a_policy(trained):
    config = Config(devices=["garnet"], episodes=5, shots_sweep=[4], noise_sweep=[0, 8])
    record = study.run(config, trained("pole")).record
    assert (record["environment"], record["trained_on"]) == ("CartPole-v1", "garnet")
    assert [(row["device"], row["shots"], row["sweep"]) for row in record["results"]] == [
        ("ideal", None, None),
        ("garnet", 1024, None),
        ("ideal", 4, "shots"),
        ("garnet", 4, "shots"),
        *[("garnet", 1024, "noise")] * 2,
    ]
    assert {row["ideal_return"] for row in record["results"]} == {record["results"][0]["return"]}


def test_the_plan_has_a_job_for_each_chosen_policy_and_sweeps_the_first():
    changes = {"policies": {"garnet": ["Noisy"]}, "policy_champions": 2}
    section = Section.parse({**read_params(None)["hardware"], **changes})
    jobs = section.policy_runs(load_section("rl", None).runs())
    assert [(run.seed, bool(config.noise_sweep)) for config, run in jobs] == [
        (0, True),
        (1, False),
    ] * 2


def planned(**changes):
    trained = load_section("classification", None).runs(["digits", "wdbc"])
    return Section.parse({**read_params(None)["hardware"], **changes}).runs(trained)


def test_the_plan_has_a_job_for_each_chosen_classifier():
    jobs = planned(classifiers={"Paper": ["PSO-80"]}, champions=2)
    found = [(run.data.name, run.method, run.seed, run.reading) for _, run in jobs]
    assert found == [(name, "pso-80", seed, None) for name in ("digits", "wdbc") for seed in (0, 1)]
    assert jobs[0][0] == planned()[0][0]


def test_a_device_file_is_an_input(tmp_path):
    (path := tmp_path / "Mine.json").write_text(json.dumps(properties()))
    assert planned(devices=["GARNET", str(path)])[0][0].files() == [path]


def test_two_devices_of_one_name_are_refused(tmp_path):
    (path := tmp_path / "garnet.json").write_text(json.dumps(properties()))
    with pytest.raises(UserError, match="two devices would be called garnet"):
        planned(devices=["garnet", str(path)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"devices": ["garnett"]}, "hardware.devices: unknown device 'garnett'"),
        ({"shots": 30_000}, "hardware.shots: garnet takes"),
        ({"shots_sweep": [4]}, "hardware.shots_sweep: ankaa-3 takes"),
        ({"classifiers": {"papr": ["adam"]}}, "hardware.classifiers: unknown preset 'papr'"),
        ({"classifiers": {"paper": ["svc"]}}, "hardware.classifiers.paper: .* 'svc'.*pso-80"),
    ],
)
def test_an_error_in_the_section_names_its_key(change, message):
    with pytest.raises(UserError, match=message):
        planned(**change)
