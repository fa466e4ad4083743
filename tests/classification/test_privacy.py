"""A run on a user's data holds none of it, and reads the file again where it needs samples."""

import json
from pathlib import Path

import numpy as np
import pytest

import metavqc
from metavqc import UserError
from metavqc.classification.data.prepare import prepare
from metavqc.classification.data.spec import FeatureSpec
from metavqc.store.runs import read_run


@pytest.fixture
def patients(cli):
    x = np.random.default_rng(0).normal(size=(90, 2)) + np.arange(90)[:, None] % 3 * 2
    lines = [f"{a},{b},{'xyz'[i % 3]}" for i, (a, b) in enumerate(x.tolist())]
    Path("patients.csv").write_text("\n".join(["a,b,dx", *lines]))
    return x


@pytest.mark.parametrize(
    "options", ["--set evaluations=100", "--optimizer svc", "--optimizer logistic"]
)
def test_no_sample_or_angle_is_in_the_run(cli, patients, options):
    cli(f"classify patients.csv --label dx --set features=2 --out run {options}")
    run = read_run(Path("run"))
    features = prepare(FeatureSpec.parse(run.record["config"]["data"]), Path())
    angles = np.concatenate([features[f"{split}_x"] for split in ("train", "val", "test")])
    inner = angles[(angles > angles.min(axis=0)) & (angles < angles.max(axis=0))]
    for arrays in run.arrays.values():
        for array in [array for array in arrays.values() if array.dtype.kind == "f"]:
            assert not np.isin(array, [*inner, *patients.ravel()]).any()
    # Two free probabilities would give two features back.
    assert "test_probabilities" not in run.arrays["predictions"]


def test_an_svc_and_an_export_read_the_file_again(cli, patients):
    cli("classify patients.csv --label dx --optimizer svc --out svc")
    cli("classify patients.csv --label dx --set evaluations=100 --out run")
    expected = metavqc.load("svc").predict_proba(patients)
    assert (expected.argmax(axis=1) == np.arange(90) % 3).mean() > 0.8
    cli("export run --out before.json")
    Path("patients.csv").rename("moved.csv")
    assert "--data" in cli("export run --out after.json", fails=True)
    assert "--data" in cli("predict svc moved.csv", fails=True)
    cli("export run --out after.json --data moved.csv")
    assert Path("after.json").read_bytes() == Path("before.json").read_bytes()
    assert (metavqc.load("svc", data="moved.csv").predict_proba(patients) == expected).all()
    with open("moved.csv", "a") as file:
        file.write("\n1,2,x")
    assert "checksum" in cli("export run --out after.json --data moved.csv", fails=True)


def test_samples_in_memory_train_and_replace_no_other_run(cli, patients):
    y, options = np.arange(90) % 3 > 0, {"out": "run", "evaluations": 300}
    model = metavqc.train_classifier((patients, y), **options)
    assert model.record["test"]["accuracy"] > 0.7
    assert metavqc.train_classifier(patients, y, **options).record == model.record
    with pytest.raises(UserError, match="other data"):
        metavqc.train_classifier((patients + 1, y), **options)
    np.savez("again.npz", X=patients, y=y)
    cli("export run --out c.qasm --data again.npz")


def test_a_saved_estimator_is_a_run(cli, patients):
    estimator = metavqc.CircuitClassifier(evaluations=200).fit(patients, np.arange(90) % 3)
    estimator.save("run")
    estimator.save("run")
    assert (metavqc.load("run").predict_proba(patients) == estimator.predict_proba(patients)).all()
    assert json.loads(Path("run/run.json").read_text())["parameters"] > 0
    np.save("rows.npy", patients)
    assert len(cli("predict run rows.npy").splitlines()) == 91
    with pytest.raises(UserError, match="holds a run"):
        estimator.fit(patients[::2], np.arange(45) % 3).save("run")


def test_estimators_with_equal_records_do_not_replace_each_other(cli, patients):
    estimator = metavqc.CircuitClassifier(optimizer="logistic")
    estimator.fit(patients, patients[:, 0] > 2).save("run")
    with pytest.raises(UserError, match="holds a run"):
        estimator.fit(-patients, patients[:, 0] > 2).save("run")


def test_no_old_fold_stays_and_no_file_of_the_users_goes(cli):
    options = {"out": "run", "optimizer": "majority"}
    metavqc.train_classifier("wdbc", **options)
    Path("run/curve.csv").write_text("mine")
    metavqc.train_classifier("wdbc", **options)
    with pytest.raises(UserError, match="another run"):
        metavqc.train_classifier("wdbc", folds=3, **options)
    for folds in 3, 2:
        metavqc.train_classifier("wdbc", folds=folds, force=True, **options)
    assert sorted(path.name for path in Path("run").iterdir()) == ["curve.csv", "fold-0", "fold-1"]
