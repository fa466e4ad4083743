import subprocess
import sys
from itertools import product

import pytest

from metavqc.classification.data import catalogue
from metavqc.classification.data.download import is_intact
from metavqc.classification.data.published import MEDMNIST, MNIST
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError


def test_catalogue_equals_medmnist_info():
    from medmnist.info import INFO

    flat = {name: info for name, info in INFO.items() if not name.endswith("3d")}
    sizes = {"": 0, "_64": 64, "_128": 128, "_224": 224}
    assert set(MEDMNIST) == {name + size for name in flat for size in sizes}
    for (name, info), (size, side) in product(flat.items(), sizes.items()):
        ours = MEDMNIST[name + size]
        assert ours.downloads == ((f"{name}{size}.npz", info[f"url{size}"], info[f"MD5{size}"]),)
        assert {str(i): label for i, label in enumerate(ours.labels)} == info["label"]
        assert ours.array_bytes == sum(info["n_samples"].values()) * info["n_channels"] * side**2
    for name in set(INFO) - set(flat):
        with pytest.raises(UserError, match=f"{name} is a set of 3D volumes"):
            catalogue.canonical_name(name)


def test_mnist_checksums_are_those_of_the_real_files(shared):
    assert all(is_intact(shared / "data" / part.file, part) for part in MNIST.downloads)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("organA", "organamnist"),
        ("OrganAMNIST", "organamnist"),
        ("organ_c", "organcmnist"),
        (" breast ", "breastmnist"),
        ("MNIST", "mnist"),
        ("WDBC", "wdbc"),
        ("breast_224", "breastmnist_224"),
        ("PneumoniaMNIST-64", "pneumoniamnist_64"),
    ],
)
def test_names_in_any_spelling(typed, name):
    assert FeatureSpec(dataset=typed).dataset == name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "brestmnist"}, "data.dataset: .*did you mean 'breastmnist'"),
        ({"dataset": ""}, "unknown data set"),
        ({"dataset": "OrganMNIST3D_64"}, "3D volumes"),
        ({"dataset": "path_224"}, "pathmnist_224 holds 15.0 GiB"),
        ({"fold": 0}, "less than `folds`"),
        ({"folds": 3, "fold": 3}, "less than `folds`"),
        ({"folds": 3, "test_share": 0.1}, "leave test_share out"),
        ({"folds": 2, "val_share": 0.5}, "nothing to train on"),
        ({"crop": 4, "pool": 5}, "cannot be larger"),
        ({"dataset": "table.xls"}, "save it as .npz, .csv"),
        ({"classes": [1]}, "data.classes: .*two or more"),
        ({"classes": 3}, "two or more"),
        ({"features": 65}, "data.features: .*64"),
        ({"scaling": "log"}, "minmax"),
        ({"val_share": 0.5, "test_share": 0.5}, "nothing to train on"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(UserError, match=message):
        FeatureSpec.parse(settings, "data")


def test_classes_resolve_and_survive_a_round_trip():
    assert FeatureSpec(dataset="oct").classes == [0, 1]
    assert FeatureSpec(dataset="Mine.CSV").classes == "all"
    assert FeatureSpec(classes="ALL").classes == "all"
    spec = FeatureSpec(dataset="oct", classes="drusen, 3")
    assert spec.classes == ["drusen", 3]
    assert FeatureSpec.parse(spec.model_dump(mode="json")) == spec


@pytest.mark.parametrize(
    ("settings", "title", "public"),
    [
        ({"dataset": "mnist"}, "mnist 0 vs 1", True),
        ({"dataset": "mnist", "classes": "0,1,2,3"}, "mnist 0, 1, 2, 3", True),
        ({"dataset": "mnist", "classes": "all"}, "mnist", True),
        ({"dataset": "chest_64"}, "chestmnist_64", True),
        ({"dataset": "in/mnist.csv"}, "mnist", False),
        ({"dataset": "in/scans.v2/", "classes": "a,b"}, "scans.v2 a vs b", False),
    ],
)
def test_title_and_whether_a_set_is_public(settings, title, public):
    spec = FeatureSpec.parse(settings)
    assert (spec.title, spec.public) == (title, public)


def test_source_files_prefer_raw_then_the_medmnist_folder(tmp_path, home):
    spec = FeatureSpec(dataset="breast")
    with pytest.raises(UserError, match="metavqc data breastmnist"):
        spec.source_files(tmp_path)
    for folder, present in (home / ".medmnist", False), (tmp_path, True):
        folder.mkdir(exist_ok=True)
        (folder / "breastmnist.npz").touch()
        assert spec.source_files(tmp_path) == [folder / "breastmnist.npz"]
        assert catalogue.is_present("breast", tmp_path) == present
    assert FeatureSpec(dataset="wdbc").source_files(tmp_path) == []


def test_mnist_needs_all_four_files(tmp_path):
    for part in MNIST.downloads:
        assert not catalogue.is_present("mnist", tmp_path)
        (tmp_path / part.file).touch()
    assert catalogue.is_present("mnist", tmp_path)


def test_imports_stay_light():
    code = (
        "import sys, metavqc.classification.data.spec; assert 'numpy' not in sys.modules;"
        "import metavqc.classification.data.prepare;"
        "assert not {'sklearn', 'pandas', 'scipy', 'requests'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
