"""Cross-validates the tuned classifier against the classical controls on their best features.

    python benchmarks/tuned_classifier.py [--data FOLDER] [--test] [NAME ...]

The folds cut the training and validation splits, and the features are fitted again in each. The
best control is picked on the very folds that score it, which favours the controls. Only --test
touches the test split: it trains on the training split alone, as `metavqc classify` does.
"""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from metavqc.classification.data.datasets import load_dataset
from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.prepare import prepare
from metavqc.errors import UserError
from metavqc.layout import RAW
from metavqc.params import load_section
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.controls import fit_control
from metavqc.studies.classification.metrics import scores
from metavqc.studies.classification.prepare import compile_template
from metavqc.studies.classification.settings import Config, Section
from metavqc.studies.classification.train import fit_circuit, train

SLOW = True

FOLDS, MARGIN = 5, 0.02
REPORTING_SEEDS = range(10)
IMAGES = {
    "pixels": {"edges": False},
    "standardised pixels": {"edges": False, "standardise": True},
    "edges": {"edges": True},
}
FEATURES, SCALINGS = (16, 32, 48, 64), ("minmax", "global")
STRENGTHS = {"logistic": (0.1, 1, 10, 100), "svc": (1, 3, 10)}


def controls(section: Section, dataset: str) -> Iterator[tuple[tuple[str, ...], Config]]:
    for images, count, scaling in itertools.product(IMAGES, FEATURES, SCALINGS):
        data = {**IMAGES[images], "features": count, "scaling": scaling}
        for method, strengths in STRENGTHS.items():
            for c in strengths:
                overrides = {"data": data, "settings": {"c": c}}
                label = (method, images, f"{count} features, {scaling}, C = {c}")
                yield label, section.resolve("tuned", dataset, method, 0, overrides)


def cross_validate(section: Section, dataset: str, raw: Path, seeds: list[int]) -> None:
    data = load_dataset(section.resolve("tuned", dataset).data, raw)
    x, y = (
        np.concatenate(parts) for parts in ((data.train.x, data.val.x), (data.train.y, data.val.y))
    )
    grid, aucs = list(controls(section, dataset)), defaultdict(list)
    for seed in seeds:
        methods = [(("circuit",), section.resolve("tuned", dataset, seed=seed)), *grid]
        for fit, held in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(x, y):
            for spec, group in itertools.groupby(methods, key=lambda method: method[1].data):
                angles = FeatureMap.fit(x[fit], spec).transform(x)
                for label, config in group:
                    if config.control:
                        arrays = fit_control(config, angles[fit], y[fit])[0]
                    else:
                        split = {"train_x": angles[fit], "train_y": y[fit]}
                        arrays = fit_circuit(config, split).arrays()
                    model = Champion.from_arrays(arrays)
                    aucs[label].append(scores(y[held], model.probabilities(angles[held]))["auc"])
    circuit = np.array(aucs.pop(("circuit",)))
    means = {label: np.mean(values) for label, values in aucs.items()}
    print(f"{data.name}: mean AUC over {len(circuit)} folds of {len(y):,} samples")
    print(f"  {circuit.mean():.4f}  tuned circuit (deviation between folds {circuit.std():.3f})")
    for kind in itertools.product(STRENGTHS, IMAGES):
        best = max((label for label in means if label[:2] == kind), key=means.__getitem__)
        print(f"  {means[best]:.4f}  {', '.join(best)}")
    gap = max(means.values()) - circuit.mean()
    verdict = "within" if gap <= MARGIN else "NOT within"
    print(f"  best of {len(means)} controls less the circuit: {gap:+.4f}, {verdict} {MARGIN}")


def score_test_split(section: Section, dataset: str, raw: Path) -> None:
    print(f"{dataset}: test split, mean (lowest to highest)")
    for method in section.presets["tuned"].methods:
        config = section.resolve("tuned", dataset, method)
        features, results, seconds = prepare(config.data, raw), [], []
        compiled = (
            compile_template(config.circuit) if config.circuit and config.circuit.features else None
        )
        for seed in [0] if config.control else REPORTING_SEEDS:
            start = time.process_time()
            run = train(config.model_copy(update={"seed": seed}), features, compiled)
            seconds.append(time.process_time() - start)
            results.append(run.record["test"])
        cells = []
        for key in "accuracy", "balanced_accuracy", "auc":
            values = [result[key] for result in results]
            cells.append(f"{key} {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")
        print(f"  {method:<15} {'  '.join(cells)}  {np.median(seconds):.2f} s of CPU a run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=["breastmnist", "pneumoniamnist"])
    parser.add_argument("--data", type=Path, default=RAW, help="where the data sets are")
    parser.add_argument(
        "--seeds", type=int, nargs="*", default=[110], help="each shuffles the folds once"
    )
    parser.add_argument("--test", action="store_true", help="also score the test split")
    arguments = parser.parse_args()
    section = load_section("classification", None)
    for dataset in arguments.datasets:
        try:
            if arguments.seeds:
                cross_validate(section, dataset, arguments.data, arguments.seeds)
            if arguments.test:
                score_test_split(section, dataset, arguments.data)
        except UserError as error:
            parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
