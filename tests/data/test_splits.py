"""Folds, groups, overlap and reading a set again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from metavqc.classification.data.datasets import load_again, load_dataset
from metavqc.classification.data.prepare import prepare, prepare_samples
from metavqc.classification.data.spec import FeatureSpec
from metavqc.classification.data.splits import Split, divide
from metavqc.errors import UserError
from metavqc.store.files import unpack_json

OWN = FeatureSpec(dataset="samples.npz")


@given(st.lists(st.integers(6, 30), min_size=2, max_size=4), st.integers(2, 6), st.booleans())
def test_each_row_is_tested_once_over_the_folds(sizes, folds, grouped):
    y = np.repeat(range(len(sizes)), sizes)
    owner = np.arange(len(y)).repeat(1 + np.arange(len(y)) % 3 if grouped else 1)
    whole = Split(np.arange(len(owner)), y[owner], owner if grouped else None)
    classes, tested = list(range(len(sizes))), []
    for fold in range(folds):
        splits = divide([whole], classes, classes, FeatureSpec(folds=folds, fold=fold))
        assert sorted(np.concatenate([split.x for split in splits])) == whole.x.tolist()
        assert sum(len(set(owner[split.x])) for split in splits) == len(y)
        assert all(set(split.y) == set(classes) for split in splits)
        tested += splits[2].x.tolist()
    assert sorted(tested) == whole.x.tolist()


def test_folds_pool_a_published_set_and_never_a_users_own_splits(write_npz, tmp_path):
    write_npz("breastmnist")
    specs = [FeatureSpec(dataset="breast", folds=3, fold=fold) for fold in range(3)]
    folds = [load_dataset(spec, tmp_path) for spec in specs]
    assert len({image.tobytes() for fold in folds for image in fold.test.x}) == 99
    assert len({fold.checksum for fold in folds}) == 1
    assert "do not compare" in folds[0].notes[0]
    with pytest.raises(UserError, match="its own splits"):
        load_dataset(FeatureSpec(dataset=str(write_npz()), folds=3), tmp_path)


def test_random_labels_of_repeated_patients_cannot_be_learnt():
    rng = np.random.default_rng(0)
    patient = np.arange(1000) // 5
    x = rng.normal(size=(200, 8))[patient] + rng.normal(0, 0.02, (1000, 8))
    y, scores = rng.integers(0, 2, 200)[patient], []
    for groups in None, [f"P{i}" for i in patient]:
        arrays = prepare_samples(x, y, OWN, groups)
        model = SVC(gamma=5).fit(arrays["train_x"], arrays["train_y"])
        scores.append(model.score(arrays["test_x"], arrays["test_y"]))
    assert scores[0] > 0.95
    assert abs(scores[1] - 0.5) < 0.16
    assert unpack_json(arrays["info"])["test_groups"] == len(set(arrays["test_groups"])) == 40
    assert len(arrays["train_groups"]) == len(arrays["train_y"])


def test_overlap_and_dropped_classes_are_told(write_npz, tmp_path):
    stored = np.load(write_npz("octmnist", 4))
    test = np.concatenate([stored["train_images"][:6], stored["test_images"][6:]])
    write_npz("octmnist", 4, test_images=test.astype(np.float32))
    info = unpack_json(prepare(FeatureSpec(dataset="oct"), tmp_path)["info"])
    assert (info["overlap"], info["title"], info["public"]) == (4, "octmnist 0 vs 1", True)
    assert "drusen | normal" in info["notes"][0]
    assert info["notes"][1] == "4 of 17 test samples also occur in training"


def test_a_file_is_read_again_from_its_new_place_and_checked(tmp_path):
    path, moved = tmp_path / "a.csv", tmp_path / "moved" / "a.csv"
    path.write_text("x,dx\n" + "".join(f"{i}.5,{i % 2}\n" for i in range(20)))
    spec = FeatureSpec(dataset=str(path), label="dx")
    first = load_dataset(spec, tmp_path)
    moved.parent.mkdir()
    path.rename(moved)
    with pytest.raises(UserError, match=r"is not there.*--data"):
        load_again(spec, first.checksum, None, tmp_path)
    for place in moved, moved.parent:
        assert (load_again(spec, first.checksum, place, tmp_path).test.x == first.test.x).all()
    moved.write_text(moved.read_text().replace("19.5", "19.6"))
    with pytest.raises(UserError, match="checksum differs"):
        load_again(spec, first.checksum, moved, tmp_path)


def test_samples_in_memory_equal_an_npz_file_of_x_and_y(tmp_path):
    x, y, groups = (
        np.random.default_rng(0).normal(size=(60, 3)),
        ["a", "b"] * 30,
        np.arange(60) // 2,
    )
    x[3, 1] = np.nan
    np.savez(path := tmp_path / "samples.npz", X=x, y=y, groups=groups)
    given, read = (
        prepare_samples(x, y, OWN, groups),
        prepare(FeatureSpec(dataset=str(path)), tmp_path),
    )
    assert all(np.array_equal(given[key], read[key]) for key in read)
    np.savez(path, x_train=x[:40], y_train=y[:40], x_test=x[40:], y_test=y[40:])
    assert (load_dataset(FeatureSpec(dataset=str(path)), tmp_path).test.x == x[40:]).all()


@pytest.mark.parametrize(
    ("x", "y", "groups", "message"),
    [
        (np.ones((9, 2)), [0, 1] * 4, None, r"9 samples but y has shape \(8,\)"),
        (np.ones(8), [0, 1] * 4, None, "images or rows"),
        (np.ones((8, 2)), [0, 1, None, 1] * 2, None, "missing labels"),
        (np.ones((8, 2)), [0, 1] * 4, [1, 2], "8 samples but 2 groups"),
        (np.ones((8, 8, 8, 8)), [0, 1] * 4, None, "3D volumes"),
    ],
)
def test_bad_samples_in_memory(x, y, groups, message):
    with pytest.raises(UserError, match=message):
        prepare_samples(x, y, OWN, groups)
