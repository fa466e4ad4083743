import subprocess
import sys
from functools import partial
from pathlib import Path

import cirq
import numpy as np
import pytest
from sklearn.datasets import load_digits

from metavqc.classification.data.prepare import prepare
from metavqc.engine import simulators
from metavqc.errors import UserError
from metavqc.optimizers import NAMES
from metavqc.schema import nest
from metavqc.store.files import array_bytes, write_arrays
from metavqc.store.journal import Journal
from metavqc.store.runs import write_run
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.fitting import Fit
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.prepare import compile_template
from metavqc.studies.classification.problem import DatasetProblem
from metavqc.studies.classification.samples import sample_order
from metavqc.studies.classification.train import train
from metavqc.studies.classification.verify import verify
from metavqc.training import resuming

METHODS = [
    ("paper", "pso-80", {}),
    ("paper", "adam", {"settings.epochs": 6}),
    ("tuned", "cma", {}),
    ("tuned", "pso-80-refined", {"refine.evaluations": 200}),
]
DEFAULT = [("tuned", "lbfgs", {})]
CONTROLS = [("paper", "logistic", {}), ("tuned", "svc", {})]


def fitted(run):
    """All that was fitted or chosen, as comparable values."""
    of_the_data = ("test", "config", "data_checksum")
    record = {key: value for key, value in run.record.items() if key not in of_the_data}
    champion = {key: array for key, array in run.arrays["champion"].items() if key != "info"}
    return record, repr(run.curve), array_bytes(champion)


@pytest.mark.parametrize("name", NAMES)
def test_every_optimizer_searches_for_gates_on_the_same_budget(trained, name):
    run = trained("paper", name, {"evaluations": 333})
    assert run.record["evaluations"] == run.curve["evaluations"][-1] == 333
    assert run.curve["best"] == sorted(run.curve["best"])
    assert run.record["train_best"] > 0.65  # the majority class has 0.627


@pytest.mark.parametrize(("preset", "method", "changes"), METHODS + DEFAULT + CONTROLS)
def test_the_test_split_changes_nothing_fitted_or_chosen(
    section, tmp_path, preset, method, changes
):
    digits, runs = load_digits(), []
    x, y = digits.images.astype(np.uint8), digits.target % 2
    for seed, count in (0, 30), (1, 50):
        arrays = {"train_images": x[:90], "train_labels": y[:90]}
        arrays |= {"val_images": x[90:120], "val_labels": y[90:120]}
        noise = np.random.default_rng(seed).integers(0, 256, (count, 8, 8), dtype=np.uint8)
        np.savez(tmp_path / "set.npz", **arrays, test_images=noise, test_labels=y[seed:][:count])
        overrides = nest(
            changes if method in ("adam", "logistic", "svc") else {"evaluations": 200, **changes}
        )
        config = section.resolve(preset, str(tmp_path / "set.npz"), method, 100, overrides)
        runs.append(train(config, prepare(config.data, tmp_path), None))
    assert fitted(runs[0]) == fitted(runs[1])
    assert runs[0].record["test"] != runs[1].record["test"]


@pytest.mark.parametrize(("preset", "method", "changes"), METHODS)
def test_a_stopped_run_resumes_to_the_same_result(
    setup, tmp_path, monkeypatch, preset, method, changes
):
    config, features = setup(preset, method, changes)
    calls, score = [], DatasetProblem.score
    monkeypatch.setattr(DatasetProblem, "score", lambda *args: calls.append(1) or score(*args))
    whole, needed = train(config, features, None), len(calls)

    def stop(share):
        if share > 0.7:
            raise KeyboardInterrupt

    monkeypatch.setattr(resuming, "Journal", partial(Journal, interval=0))
    monkeypatch.setattr("metavqc.training.loop._PROGRESS_EVERY", 0)
    with pytest.raises(KeyboardInterrupt):
        train(config, features, None, checkpoint=tmp_path, progress=stop)
    assert list(tmp_path.iterdir())
    calls.clear()
    assert fitted(train(config, features, None, checkpoint=tmp_path)) == fitted(whole)
    assert len(calls) <= needed / 2 + 1

    flipped = {**features, "train_y": 1 - features["train_y"]}
    other = train(config, flipped, None, checkpoint=tmp_path)
    assert fitted(other) == fitted(train(config, flipped, None))


@pytest.mark.parametrize(("preset", "method", "changes"), METHODS + DEFAULT + CONTROLS)
def test_a_stored_run_verifies_and_keeps_its_samples(setup, tmp_path, preset, method, changes):
    config, features = setup(preset, method, changes)
    run = train(config, features, None)
    write_run(tmp_path, run)
    assert verify(tmp_path, features)["ok"]
    assert not verify(tmp_path, {**features, "test_x": features["test_x"][::-1]})["ok"]
    kept, order = run.arrays["predictions"], sample_order(len(features["test_y"]))
    assert (kept["sample_x"] == features["test_x"][order]).all()
    assert (kept["sample_y"] == features["test_y"][order]).all()


@pytest.mark.parametrize(
    ("preset", "method", "changes"),
    [*METHODS, ("tuned", "cma", {"data.classes": "1,4,7", "data.features": 4})],
)
def test_verify_catches_an_error_of_lowering(setup, tmp_path, monkeypatch, preset, method, changes):
    config, features = setup(preset, method, changes, "digits")
    write_run(tmp_path, train(config, features, None))
    assert verify(tmp_path, features)["ok"]

    def miscompiled(spec):
        arrays = compile_template(spec)
        gates = arrays["program_gates"].copy()
        gates["offset"] += 0.01
        return arrays | {"program_gates": gates}

    monkeypatch.setattr("metavqc.studies.classification.prepare.compile_template", miscompiled)
    write_run(tmp_path, train(config, features, None))
    verdict = verify(tmp_path, features)
    assert not verdict["ok"] and "it gives the stored scores" in verdict["detail"]


def test_the_record_describes_the_champion(setup):
    config, features = setup("paper", changes={"evaluations": 1000})
    run = train(config, features, None)
    record, champion, x = run.record, Classifier.from_run(run).fitted, features["train_x"]
    hits = champion.probabilities(x).argmax(axis=1) == features["train_y"]
    assert record["train_best"] == pytest.approx(hits.mean())
    assert 0 < record["effective_gates"] < record["gates"] <= 20
    unread = np.setdiff1d(range(8), record["features_read"])
    changed = x.copy()
    changed[:, unread] = 1
    assert len(unread) and champion.expectations(changed) == pytest.approx(champion.expectations(x))


@pytest.mark.parametrize(
    ("preset", "method", "changes", "floor"),
    [
        ("paper", None, {}, 0.15),
        ("paper", "adam", {"settings.epochs": 1, "circuit.layers": 1}, 0),
        ("tuned", "cma", {"evaluations": 800, "data.features": 16}, 0.85),
    ],
)
def test_ten_classes_need_no_more_settings(trained, preset, method, changes, floor):
    run = trained(preset, method, {"data.classes": "all", **changes}, "digits")
    model, images = Classifier.from_run(run), load_digits().images[:2]
    assert run.record["qubits"] == len(model.observables) == 10
    assert run.record["val"]["accuracy"] > floor
    assert run.curve["evaluations"][-1] == run.record["evaluations"]
    assert model.predict_proba(images).sum(axis=1) == pytest.approx(1)
    expected = simulators.simulate(model.circuit(images[1]), model.observables, "cirq")
    assert model.expectations(images)[1] == pytest.approx(expected, abs=1e-9)


def test_separate_circuits_keep_their_own_outputs_side_by_side(setup):
    config, features = setup("tuned", "cma", {"data.classes": "1,4,7"}, "digits")
    joined = Classifier.from_run(train(config, features, None)).fitted
    fours = {key: (features[key] == 1).astype(int) for key in ("train_y", "val_y", "test_y")}
    alone = Classifier.from_run(train(config, features | fours, None)).fitted
    x = features["val_x"]
    assert joined.model.program.qubits == 6
    assert joined.expectations(x)[:, 1] == pytest.approx(alone.expectations(x)[:, 0])
    assert joined.w[1::3] == pytest.approx(alone.w)


def test_a_part_without_a_head_keeps_its_place_among_others(setup):
    changes = {"data.classes": "1,4,7", "refine.evaluations": 100}
    config, features = setup("tuned", "pso-80-refined", changes, "digits")
    x, fit = features["train_x"], Fit(config, features["train_x"], features["train_y"])
    parts = [loop.champion for loop in fit.loops]
    parts[1] = fit.loops[1].snapshots[0][1]  # from before its refinement
    joined = Champion.from_arrays(fit.arrays(parts))
    weights, bias = joined.model.head.as_linear(joined.w, 3)
    for logits, part in zip((joined.expectations(x) @ weights + bias).T, parts, strict=True):
        assert ((logits > 0) == Champion(*part.decode()).probabilities(x).argmax(axis=1)).all()


@pytest.mark.parametrize("backend", ["qsim", "cirq"])
@pytest.mark.parametrize(
    ("method", "changes"),
    [("pso", {"evaluations": 4, "search.gates": 5}), ("adam", {"settings.epochs": 1})],
)
def test_the_simulators_train_through_the_same_loop(setup, monkeypatch, backend, method, changes):
    small = {"fitness": "squared_error", "data.features": 2, "circuit.qubits": 2, **changes}
    config, features = setup("paper", method, small)
    features = features | {"train_x": features["train_x"][:4], "train_y": np.array([0, 1, 1, 0])}
    used, simulate = set(), simulators.simulate
    monkeypatch.setattr(simulators, "simulate", lambda *args: used.add(args[2]) or simulate(*args))
    fast = train(config, features, None)
    slow = train(config.model_copy(update={"backend": backend}), features, None)
    assert used == {backend}
    assert slow.record["train_best"] == pytest.approx(fast.record["train_best"], abs=1e-4)


def test_a_users_circuit_trains(trained, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    changes = {"circuit.ansatz": "examples.my_classifier:circuit", "settings.epochs": 20}
    record = trained("paper", "adam", changes).record
    assert (record["gates"], record["qubits"]) == (15 + 7, 8)
    assert record["val"]["balanced_accuracy"] > 0.75


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("failing", "1 / 0", "failed: ZeroDivisionError"),
        ("blind", "cirq.Circuit(cirq.X(q[0]))", "no input"),
        ("stranger", "cirq.Circuit(cirq.ry(x[0])(cirq.GridQubit(1, 1)))", "not among the 2 qubits"),
    ],
)
def test_a_faulty_circuit_is_named(trained, tmp_path, monkeypatch, name, body, message):
    (tmp_path / f"{name}_circuit.py").write_text(f"import cirq\nbuild = lambda q, x: {body}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=message):
        trained("tuned", changes={"circuit.ansatz": f"{name}_circuit:build"})


def test_the_model_takes_a_data_frames_columns_by_name(trained):
    from sklearn.datasets import load_breast_cancer

    model, frame = Classifier.from_run(trained("paper")), load_breast_cancer(as_frame=True).data
    expected = model.predict_proba(frame.to_numpy())
    assert (model.predict_proba(frame.iloc[:, ::-1]) == expected).all()
    respelled = frame.rename(columns=lambda name: f" {name.title()}").assign(note="text")
    assert (model.predict_proba(respelled) == expected).all()
    assert (model.predict_proba(frame.set_axis(range(30), axis=1)) == expected).all()
    assert isinstance(model.circuit(frame.iloc[0]), cirq.Circuit)
    assert model.predict_proba(frame.iloc[0, ::-1]) == pytest.approx(expected[:1])
    with pytest.raises(UserError, match="'mean radius'"):
        model.predict(frame.iloc[:, 1:])
    with pytest.raises(UserError, match="one sample"):
        model.circuit(frame)
    with pytest.raises(UserError, match="classical control"):
        Classifier.from_run(trained("paper", "majority")).circuit(frame.iloc[0])


def test_a_circuits_job_imports_nothing_heavy(setup, tmp_path):
    config, features = setup("paper")
    write_arrays(tmp_path / "features.npz", features)
    write_arrays(tmp_path / "compiled.npz", compile_template(config.circuit))
    job = f"""
import sys, numpy
from metavqc.studies.classification.settings import Config
from metavqc.studies.classification.train import train
config = Config.parse({config.model_dump(mode="json")})
train(config, dict(numpy.load("features.npz")), dict(numpy.load("compiled.npz")))
print(*{{"cirq", "sklearn", "pandas", "rich"}} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", job], cwd=tmp_path, text=True) == ""


@pytest.mark.parametrize(
    ("dataset", "score", "floor"),
    [
        ("pneumoniamnist", "accuracy", 0.79),
        ("mnist", "accuracy", 0.99),
        ("breastmnist", "balanced_accuracy", 0.52),
    ],
)
def test_the_papers_search_holds_on_real_data(section, shared, dataset, score, floor):
    config = section.resolve("paper", dataset)
    features = prepare(config.data, shared / "data")
    runs = [train(config.model_copy(update={"seed": seed}), features, None) for seed in range(20)]
    assert np.mean([run.record["test"][score] for run in runs]) > floor
