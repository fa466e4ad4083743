"""Training under a device's noise."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import metavqc
from metavqc.circuits import policies
from metavqc.circuits.templates import Template
from metavqc.errors import UserError
from metavqc.models.evaluators import Evaluator
from metavqc.models.settings import Evaluation
from metavqc.store.runs import read_record
from metavqc.studies.rl.verify import verify


@pytest.mark.parametrize("build", [policies.amplitude, policies.reuploading])
def test_parameter_shifts_give_the_slope_under_noise(build):
    program = Template.of(lambda qubits, x: build(qubits, x, 1), 3, 5, 2).compiled()
    evaluator, rng = Evaluator.of(Evaluation(device="ankaa-3", noise=2)), np.random.default_rng(0)
    w, dw = rng.normal(size=(2, program.weights))
    (X, dX), cotangent = rng.normal(size=(2, 4, 5)), rng.normal(size=(4, 2))
    by_w, by_x = evaluator.vjp(program, w, X, cotangent, inputs=True)
    ahead, behind = (evaluator(program, [w + h * dw], X + h * dX)[0] for h in (1e-6, -1e-6))
    slope = ((ahead - behind) * cotangent).sum() / 2e-6
    assert by_w @ dw + (by_x * dX).sum() == pytest.approx(slope, rel=1e-6)
    assert np.isfinite(evaluator.vjp(program, w, 0 * X, cotangent, inputs=True)[1]).all()


def test_a_policy_is_scored_under_the_noise_that_the_hardware_command_gives(cli, trained):
    record = read_record(trained("pole"))
    words = ["hardware", trained("pole"), "--device", "garnet", "--json"]
    row = json.loads(cli(*words, "--episodes", record["held_out_episodes"])[1])
    assert row["return"] == pytest.approx(record["held_out"])
    assert verify(trained("pole"))["ok"]


@pytest.mark.parametrize(
    "options",
    [
        "--optimizer adam --set settings.epochs=2 --set data.features=3 --set circuit.qubits=3",
        "--set evaluations=150",
    ],
)
def test_a_classifier_trains_under_a_users_own_channel(cli, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("coin.py").write_text("import cirq\nnoise = cirq.depolarize(0.75)\n")
    scores = []
    for device in ("garnet", "coin:noise"):
        words = f"classify wdbc --preset paper {options} --set device={device} --out run --force"
        assert cli(*words.split())[::2] == (0, "")
        scores.append(read_record(Path("run"))["test"]["balanced_accuracy"])
    assert scores[0] != scores[1] == 0.5
    Path("coin.py").unlink()
    del sys.modules["coin"]
    assert metavqc.load("run").record["config"]["device"] == "coin:noise"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "garnett"}, "did you mean 'garnet'"),
        ({"device": "absent.json"}, "unknown device 'absent.json'"),
        ({"device": "math:pi"}, "pi is a float; a device is"),
        ({"noise": 2}, "noise does nothing without a device"),
        ({"device": "cepheus", "shots": 5}, "cepheus takes 10 to 50,000 shots"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        Evaluator.of(Evaluation.parse(settings))
