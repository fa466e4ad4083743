"""Categories and gaps, and what a stored feature map reveals."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from metavqc.classification.data.datasets import load_again, load_dataset
from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.prepare import prepare, prepare_samples
from metavqc.classification.data.samples import samples_for
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.store.files import read_arrays, read_json, unpack_json, write_arrays

PLAIN = FeatureSpec(dataset="samples.npz", features=None, scaling="standard")
FORMAT_1 = Path(__file__).parents[1] / "store" / "format-1"


def clinic(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    smoker = rng.choice(["current", "former", "none"], rows)
    age = np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, 80, rows))
    frame = pd.DataFrame({"age": age, "smoker": smoker, "glucose": rng.normal(5, 1, rows).round(2)})
    return frame, np.where(smoker == "current", "case", "control")


def test_encoding_and_imputation_agree_with_scikit_learn():
    train, test = clinic()[0], clinic(seed=1)[0]
    test.loc[:5, "smoker"] = ["vapes", "pipe", None] * 2
    encode = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = (SimpleImputer(), ["age"]), (encode, ["smoker"]), (SimpleImputer(), ["glucose"])
    reference = make_pipeline(make_column_transformer(*steps), StandardScaler()).fit(train)
    assert FeatureMap.fit(train, PLAIN).transform(test) == pytest.approx(reference.transform(test))


def test_a_stored_map_takes_a_frame_in_any_order_an_array_or_one_row(tmp_path):
    frame = clinic()[0]
    fitted = FeatureMap.fit(frame.assign(MRN=range(120)), FeatureSpec())
    assert fitted.notes == ("left out, as an identifier: MRN",)
    write_arrays(tmp_path / "map.npz", fitted.to_arrays())
    loaded, angles = (
        FeatureMap.from_arrays(read_arrays(tmp_path / "map.npz")),
        fitted.transform(frame),
    )
    spelled = frame.astype(object).fillna("?").assign(smoker=frame.smoker.str.upper(), more=1)
    typed = frame.convert_dtypes().astype({"smoker": "category"})
    for same in spelled.iloc[:, ::-1], typed, frame.to_numpy(), frame.to_numpy().tolist():
        assert (loaded.transform(same) == angles).all()
    for one in frame.iloc[3], frame.iloc[3].tolist():
        assert loaded.transform(one).tolist() == [angles[3].tolist()]
    assert loaded.transform(frame[:0]).shape == (0, 8)
    with pytest.raises(UserError, match=r"(?s)2 problems.*'smoker'.*'high' is not a number"):
        loaded.transform(frame.drop(columns="smoker").assign(glucose="high"))


def test_an_array_with_text_and_an_identifier_is_taken_again_as_it_was_given():
    frame = clinic()[0]
    rows = np.column_stack([np.arange(120), frame])
    angles = FeatureMap.fit(frame, PLAIN).transform(frame)
    assert (FeatureMap.fit(rows, PLAIN).transform(rows) == angles).all()


def test_gaps_in_bare_rows_are_filled_with_the_training_mean():
    fitted = FeatureMap.fit([[1, 0.1], [np.nan, 0.1], [3, np.nan], [2, 0.1]], PLAIN)
    assert fitted.transform([[np.nan, np.nan], [2, 0.1]]).tolist() == [[0, 0], [0, 0]]
    assert fitted.rank == 1


def test_a_file_and_its_frame_give_the_same_arrays_and_are_learnt(tmp_path):
    frame, y = clinic()
    path = tmp_path / "clinic.csv"
    frame.assign(dx=y).to_csv(path, index=False, na_rep="?")
    spec = FeatureSpec(dataset=str(path), label="dx")
    read, given = prepare(spec, tmp_path), prepare_samples(frame, y, FeatureSpec(dataset=str(path)))
    assert all(np.array_equal(read[key], given[key]) for key in read)
    checksum = unpack_json(given["info"])["checksum"]
    assert (load_again(PLAIN, checksum, path, tmp_path).test.y == given["test_y"]).all()
    model = LogisticRegression().fit(read["train_x"], read["train_y"])
    feature_map = FeatureMap.from_arrays(read)
    angles = feature_map.transform(samples_for(str(path), feature_map, spec, tmp_path))
    assert (model.predict(angles) == (y == "control")).all()


def test_categories_that_look_like_numbers_in_the_file_to_predict(tmp_path):
    frame = pd.DataFrame({"stage": ["1", "2", "3a"] * 5})
    fitted = FeatureMap.fit(frame, PLAIN)
    (path := tmp_path / "new.csv").write_text("stage\n1.0\n2\n")
    for new in samples_for(str(path), fitted, PLAIN, tmp_path), pd.DataFrame({"stage": [1, 2]}):
        assert (fitted.transform(new) == fitted.transform(frame[:2])).all()


def test_what_is_stored_with_a_model_names_nobody():
    frame, y = clinic()
    patient = np.arange(120) // 4
    frame["patient"] = [f"secret{i}" for i in patient]
    # One patient's job fills four rows.
    frame["job"] = np.where(patient < 9, frame.patient, "clerk")
    frame["biopsy"] = np.where(patient == 3, 7.654321, np.nan)
    for fold in range(3):
        spec = FeatureSpec(dataset="samples.npz", folds=3, fold=fold)
        prepared = prepare_samples(frame, y, spec)
        stored = b"".join(
            prepared[key].tobytes() for key in prepared if key[:4] in ("info", "map_")
        )
        assert b"clerk" in stored
        assert b"secret" not in stored
        assert not np.isclose(prepared["map_mean"], 7.654321).any()
        assert unpack_json(prepared["info"])["notes"][-1].endswith("biopsy")


@pytest.mark.parametrize("run", ["control", "searched", "tuned"])
def test_a_format_1_map_gives_the_angles_that_its_run_stored(run, tmp_path):
    feature_map = FeatureMap.from_arrays(read_arrays(FORMAT_1 / run / "champion.npz"))
    spec = FeatureSpec.parse(read_json(FORMAT_1 / run / "run.json")["config"]["data"])
    dataset = load_dataset(spec, tmp_path)
    assert feature_map.columns == dataset.columns
    angles = feature_map.transform(dataset.test.x)
    for stored in read_arrays(FORMAT_1 / run / "predictions.npz")["sample_x"]:
        assert np.abs(angles - stored).max(axis=1).min() < 1e-12


def test_loading_a_map_and_encoding_numbers_import_neither_pandas_nor_scikit_learn(tmp_path):
    frame = clinic()[0]
    for name, table in ("mixed", frame), ("numbers", frame[["age", "glucose"]]):
        write_arrays(tmp_path / f"{name}.npz", FeatureMap.fit(table, PLAIN).to_arrays())
    code = (
        "import sys, numpy; from metavqc.classification.data.features import FeatureMap as F;"
        "F.from_arrays(numpy.load('mixed.npz'));"
        "F.from_arrays(numpy.load('numbers.npz')).transform([50, 5.5]);"
        "assert not {'sklearn', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
