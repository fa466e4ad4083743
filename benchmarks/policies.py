"""Held-out returns over the reporting seeds 0 to 9: `python benchmarks/policies.py [PART ...]`.

The parts are `paper` and `tuned`, on the paper's two environments, and `others`, which trains the
default optimizer on four more environments with seeds 0 to 2.
"""

import sys

import measure
import numpy as np

from metavqc.params import load_section
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.train import train

SECTION = load_section("rl", None)
SIX = ("sa", "pso", "aco", "ts", "hs", "ga")
# What the default optimizer must reach in 9 seeds, and each of the six as a median.
TARGETS = {"CartPole-v1": (499, 475), "MiniGrid-Empty-5x5-v0": (0.954, 0.94)}
OTHERS = ("Acrobot-v1", "Pendulum-v1", "FrozenLake-v1", "MiniGrid-Empty-8x8-v0")


def runs_of(preset, environment, optimizer, seeds):
    """Columns by name, with a value for each seed."""
    configs = [SECTION.resolve(preset, environment, optimizer, seed) for seed in range(seeds)]
    prepared = prepare(configs[0].task)
    runs = [train(config, prepared) for config in configs]
    assert all(run.record["steps"] <= configs[0].steps for run in runs)
    keys = ("train_best", "held_out", "random_actions", "steps")
    columns = {key: np.array([run.record[key] for run in runs]) for key in keys}
    return columns | {"seconds": np.array([run.times["seconds"] for run in runs])}


def spread(values):
    return f"{np.median(values):.4g} ({values.min():.4g} to {values.max():.4g})"


def paper():
    measure.header("Environment", "Optimizer", "Mean P_max", "Mean held-out return")
    for environment in TARGETS:
        for name in SECTION.presets["paper"].optimizers:
            runs = runs_of("paper", environment, name, 10)
            means = (f"{runs[key].mean():.3g}" for key in ("train_best", "held_out"))
            measure.row(environment, name, *means)


def tuned():
    measure.header("Environment", "Optimizer", "Median (range)", "Solved", "Slowest", "Target")
    preset = SECTION.presets["tuned"]
    for environment, (solved, median) in TARGETS.items():
        for name in [*preset.optimizers, None]:
            runs = runs_of("tuned" if name else "classical", environment, name, 10)
            count, slowest, target = (runs["held_out"] >= solved).sum(), runs["seconds"].max(), ""
            if name == preset.default_optimizer:
                target = measure.verdict("9 seeds, 3 s", count >= 9 and slowest <= 3)
            elif name in SIX:
                target = measure.verdict(f"median {median}", np.median(runs["held_out"]) >= median)
            cells = spread(runs["held_out"]), f"{count} at {solved}", measure.duration(slowest)
            measure.row(environment, name or "classical", *cells, target)


def others():
    measure.header("Environment", "Steps", "Median (range)", "Random actions", "Slowest")
    for environment in OTHERS:
        runs = runs_of("tuned", environment, None, 3)
        cells = spread(runs["held_out"]), f"{runs['random_actions'][0]:.4g}"
        slowest = measure.duration(runs["seconds"].max())
        measure.row(environment, f"{runs['steps'].max():,}", *cells, slowest)


if __name__ == "__main__":
    parts = {"paper": paper, "tuned": tuned, "others": others}
    for part in sys.argv[1:] or parts:
        parts[part]()
