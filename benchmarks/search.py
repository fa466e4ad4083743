"""The structure search and the default classifier, as means over the reporting seeds 0 to 4.

    python benchmarks/search.py [PART ...]

The parts are the functions in PARTS, and each takes under two minutes. They score test splits, so
choose no setting by them. Data is read from data/raw, or from $METAVQC_TEST_DATA/data; the folder
qml-benchmarks there holds NAME_train.csv and NAME_test.csv from XanaduAI/qml-benchmarks.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_circles, make_moons
from sklearn.svm import SVC

import metavqc
from metavqc.classification.data.prepare import prepare
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.layout import RAW
from metavqc.optimizers import NAMES
from metavqc.params import load_section
from metavqc.studies.classification.champion import predict
from metavqc.studies.classification.train import train

SLOW, ONE_CORE = True, True

SEEDS = range(5)
DATA = Path(os.environ["METAVQC_TEST_DATA"], "data") if "METAVQC_TEST_DATA" in os.environ else RAW
MNIST = {"classes": "0,1,2,3", "crop": 24, "pool": 4, "features": None}
GARNET = {"device": "garnet", "shots": 1024}
Row = dict[str, float]


def show(label: str, row: Callable[[int], Row], seeds: Iterable[int] = SEEDS) -> Row:
    """Prints the mean and the range of each figure, and of the CPU time."""
    rows = []
    for seed in seeds:
        start = time.process_time()
        rows.append(row(seed) | {"seconds": time.process_time() - start})
    columns = {key: np.array([own[key] for own in rows]) for key in rows[0]}
    cells = [f"{key} {v.mean():.4g} ({v.min():.4g} to {v.max():.4g})" for key, v in columns.items()]
    print(f"{label:<38} {'  '.join(cells)}", flush=True)
    return {key: values.mean() for key, values in columns.items()}


@cache
def features_of(spec: str) -> dict[str, np.ndarray]:
    return prepare(FeatureSpec.model_validate_json(spec), DATA)


def classifier(preset: str, dataset: str, method: str, settings: dict, split: str = "test") -> None:
    section = load_section("classification", None)
    first = section.resolve(preset, dataset, method, 0, settings)
    features = features_of(first.data.model_dump_json())
    features = {k: v for k, v in features.items() if split == "test" or not k.startswith("test_")}

    def row(seed: int) -> Row:
        config = first.model_copy(update={"seed": seed})
        run = train(config, features, None)
        found = {key: run.record[split][key] for key in ("accuracy", "balanced_accuracy", "auc")}
        if (dataset, method, config.device) == ("mnist", "grow", None):
            chosen = predict(
                config.model_copy(update=GARNET), run.arrays["champion"], features["test_x"]
            )
            found["on emulated garnet"] = np.mean(chosen.argmax(axis=1) == features["test_y"])
        return found | {key: run.record[key] for key in ("parameters", "two_qubit_gates")}

    label = f"{dataset}, {preset}, {method}{', emulated garnet' * bool(first.device)} ({split})"
    show(label, row, [0] if first.control else SEEDS)


def estimator(name: str, data: Callable[[int], tuple[np.ndarray, ...]]) -> float:
    def row(seed: int) -> Row:
        x, y, test_x, test_y = data(seed)
        ours = metavqc.CircuitClassifier(random_state=seed).fit(x, y)
        return {
            "accuracy": ours.score(test_x, test_y),
            "SVC": SVC().fit(x, y).score(test_x, test_y),
        }

    return show(name, row)["accuracy"]


def default() -> None:
    """CircuitClassifier() on 250 rows."""

    def xor(count: int, random_state: int) -> tuple[np.ndarray, np.ndarray]:
        x = np.random.default_rng(random_state).uniform(-1, 1, (count, 2))
        return x, x.prod(axis=1) > 0

    shapes: dict[str, tuple[Any, dict]] = {
        "moons": (make_moons, {"noise": 0.15}),
        "circles": (make_circles, {"noise": 0.1, "factor": 0.5}),
        "xor": (xor, {}),
    }
    for name, (make, options) in shapes.items():
        sets = [make(1250, random_state=seed, **options) for seed in SEEDS]
        estimator(name, [(x[:250], y[:250], x[250:], y[250:]) for x, y in sets].__getitem__)
    means = []
    for path in sorted(DATA.glob("qml-benchmarks/*_train.csv")):
        name = path.name.removesuffix("_train.csv")
        tables = [np.loadtxt(p, delimiter=",") for p in (path, path.with_name(f"{name}_test.csv"))]
        arrays = tuple(part for table in tables for part in (table[:, :-1], table[:, -1]))
        means.append(estimator(name, lambda _, arrays=arrays: arrays))
    print(f"qml-benchmarks: {np.mean(means):.4f} over {len(means)} sets" if means else "no sets")


def images() -> None:
    """The default classifier, and on ten digits the method cma too."""
    for dataset in "breastmnist", "pneumoniamnist":
        classifier("tuned", dataset, "lbfgs", {})
    for method in "lbfgs", "cma":
        classifier("tuned", "digits", method, {"classes": "all"})


def mnist() -> None:
    classifier("search", "mnist", "grow", MNIST)


def garnet() -> None:
    classifier("search", "mnist", "grow", MNIST | GARNET)


def controls() -> None:
    for method in "random", "ansatz", "unentangled", "logistic":
        classifier("search", "mnist", method, MNIST)


def optimizers() -> None:
    """At most 8 gates on Pneumonia's 8 features, against the paper's 20 and its 8 uploads."""
    classifier("paper", "pneumoniamnist", "pso-80", {}, "val")
    small = {"features": 8, "gates": 8, "evaluations": 2000}
    for method in "grow", "evolve", *NAMES:
        classifier("search", "pneumoniamnist", method, small, "val")


def policies() -> None:
    for environment, most in ("CartPole-v1", 8), ("Acrobot-v1", 20):

        def row(seed: int, environment: str = environment, most: int = most) -> Row:
            policy = metavqc.train_policy(
                environment, preset="search", seed=seed, max_parameters=most
            )
            return {k: policy.record[k] for k in ("held_out", "parameters", "two_qubit_gates")}

        show(f"{environment}, at most {most} parameters", row)


PARTS = {f.__name__: f for f in (default, images, mnist, garnet, controls, optimizers, policies)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        try:
            PARTS[part]()
        except UserError as error:
            print(f"{part} was not run: {error}")
