import subprocess
import sys

import pytest

from metavqc.classification.data import catalogue
from metavqc.classification.data.download import is_intact
from metavqc.classification.data.published import MEDMNIST, MNIST
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError


def test_catalogue_equals_medmnist_info():
    from medmnist.info import INFO

    flat = {name: info for name, info in INFO.items() if not name.endswith("3d")}
    assert set(MEDMNIST) == set(flat)
    for name, info in flat.items():
        assert MEDMNIST[name].downloads == ((f"{name}.npz", info["url"], info["MD5"]),)
        assert {str(i): label for i, label in enumerate(MEDMNIST[name].labels)} == info["label"]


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
    ],
)
def test_names_in_any_spelling(typed, name):
    assert FeatureSpec(dataset=typed).dataset == name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "brestmnist"}, "data.dataset: .*did you mean 'breastmnist'"),
        ({"dataset": ""}, "unknown data set"),
        ({"dataset": "organmnist3d"}, "unknown data set"),
        ({"dataset": "table.xlsx"}, "save it as .npz, .csv"),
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


def test_source_files_prefer_raw_then_the_medmnist_folder(tmp_path, home):
    spec = FeatureSpec(dataset="breast")
    with pytest.raises(UserError, match="metavqc data breastmnist"):
        catalogue.source_files(spec, tmp_path)
    for folder, present in (home / ".medmnist", False), (tmp_path, True):
        folder.mkdir(exist_ok=True)
        (folder / "breastmnist.npz").touch()
        assert catalogue.source_files(spec, tmp_path) == [folder / "breastmnist.npz"]
        assert catalogue.is_present("breast", tmp_path) == present
    assert catalogue.source_files(FeatureSpec(dataset="wdbc"), tmp_path) == []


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
