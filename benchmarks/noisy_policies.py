"""Policies trained for emulated Garnet at 1,024 shots, and their twins that were trained without
noise: returns on that device, with the reporting seeds 0 to 4.

`python benchmarks/noisy_policies.py tuned` trains the `tuned` preset under the device instead.
"""

import sys
import time

import measure
import numpy as np

import metavqc
from metavqc.studies.hardware.settings import Config
from metavqc.studies.hardware.study import Emulation
from metavqc.studies.hardware.trial import PolicyTrial

ONE_CORE = True

TARGETS = {"CartPole-v1": 495, "MiniGrid-Empty-5x5-v0": 0.94}
SEEDS, EPISODES, SHOTS = range(5), 1000, (1024, 16)
NOISY = {"device": "garnet", "shots": 1024}
PLANS = {
    "garnet": {"Garnet": {}, "no noise": {"device": None, "shots": None}},
    "tuned": {"Garnet": NOISY},
}


def on_garnet(policy):
    # A seed of its own, so that these are not the run's held-out episodes either.
    emulation = Emulation(
        PolicyTrial(policy.run, EPISODES), "garnet", Config(devices=["garnet"], seed=1000)
    )
    return [emulation.row(shots)["return"] for shots in SHOTS]


def timed(environment, **options):
    """A policy, and the processor's seconds for the whole call, which other load does not swell."""
    start = time.process_time()
    return metavqc.train_policy(environment, **options), time.process_time() - start


def main(preset="garnet"):
    columns = (f"Returns at {shots:,} shots" for shots in SHOTS)
    measure.header("Environment", "Trained under", *columns, "Slowest run", "Target")
    for environment, level in TARGETS.items():
        for name, overrides in PLANS[preset].items():
            trained = [
                timed(environment, preset=preset, seed=seed, overrides=overrides) for seed in SEEDS
            ]
            returns = np.transpose([on_garnet(policy) for policy, _ in trained])
            slowest = max(seconds for _, seconds in trained)
            met = (returns[0] >= level).sum() >= 4 and slowest <= 60
            target = measure.verdict(f"{level} in 4 seeds, 60 s", met) if name == "Garnet" else ""
            cells = (", ".join(f"{value:.4g}" for value in row) for row in returns)
            measure.row(environment, name, *cells, measure.duration(slowest), target)


if __name__ == "__main__":
    main(*sys.argv[1:])
