"""The paper's PSO 80 over 20 seeds, and the time and memory that a file of Chest's size takes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measure
import numpy as np

from metavqc.classification.data.catalogue import is_present
from metavqc.classification.data.prepare import prepare
from metavqc.params import load_section
from metavqc.studies.classification.prepare import compile_template
from metavqc.studies.classification.train import train

TARGETS = {
    "pneumoniamnist": ("accuracy", 0.79),
    "mnist": ("accuracy", 0.99),
    "breastmnist": ("balanced_accuracy", 0.52),
}
CHEST = {"train": 78_468, "val": 11_219, "test": 22_433}


def scores():
    section = load_section("classification", None)
    measure.header("Data set", "Test score", "Mean of 20 seeds", "Range", "Target")
    for name, (score, target) in TARGETS.items():
        if not is_present(name, measure.RAW):
            measure.row(name, "absent; run `make data`", "", "", "")
            continue
        configs = [section.resolve("paper", name, "pso-80", seed) for seed in range(20)]
        features, compiled = (
            prepare(configs[0].data, measure.RAW),
            compile_template(configs[0].circuit),
        )
        values = np.array([train(c, features, compiled).record["test"][score] for c in configs])
        cells = f"{values.mean():.3f}", f"{values.min():.3f} to {values.max():.3f}"
        measure.row(name, score, *cells, measure.verdict(target, values.mean() >= target))


def generated(path, share):
    """Noise in Chest's layout. Only its cost is measured."""
    rng, arrays = np.random.default_rng(0), {}
    for split, count in CHEST.items():
        arrays[f"{split}_images"] = rng.integers(
            256, size=(int(count * share), 28, 28), dtype=np.uint8
        )
        arrays[f"{split}_labels"] = (rng.random((int(count * share), 14)) < 0.045).astype(np.uint8)
    np.savez(path, **arrays)


def chest():
    measure.header("Generated images", "metavqc classify --preset paper", "Peak memory", "Target")
    for share in (0.25, 0.5, 1):
        with tempfile.TemporaryDirectory() as folder:
            generated(Path(folder, "large.npz"), share)
            command = [Path(sys.executable).with_name("metavqc"), "classify", "large.npz"]
            command += ["--preset", "paper", "--out", "run"]
            start = time.perf_counter()
            child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
        cells = measure.duration(seconds), f"{megabytes:.0f} MB"
        measure.row(
            f"{int(sum(CHEST.values()) * share):,}",
            *cells,
            measure.verdict("2 GB", megabytes < 2000),
        )


if __name__ == "__main__":
    chest()  # first, because a child's peak memory starts from its parent's
    scores()
