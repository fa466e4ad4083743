"""What a run costs beyond its fitness: the optimizers, a real environment, and starting up."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import measure
import numpy as np

from metavqc.environments.episodes import RealEpisodes
from metavqc.environments.real import make_env
from metavqc.optimizers import NAMES
from metavqc.params import load_section
from metavqc.pipeline import orders
from metavqc.pipeline.plan import Plan
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.rollouts import STEPS, Rollouts
from metavqc.studies.rl.train import train

ONE_CORE = True

SECTION = load_section("rl", None)
METAVQC = Path(sys.executable).with_name("metavqc")
TINY = """
rl:
  seeds: [0]
  environments: [CartPole-v1]
  presets: {tiny: {optimizers: [pso], defaults: {steps: 2000, policy: {encoding: amplitude}}}}
"""


def in_fitness(config, prepared):
    """A run, and the seconds that it spends in rollouts."""
    spent, play = [], Rollouts.__call__

    def timed(*arguments):
        start = time.perf_counter()
        result = play(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    Rollouts.__call__ = timed
    try:
        run = train(config, prepared)
    finally:
        Rollouts.__call__ = play
    return run, sum(spent)


def optimizers():
    measure.header(
        "Run", "Candidates", "Fitness, each", "The rest, each", "At most the fitness, or 15 µs"
    )
    for preset in ("paper", "tuned"):
        for environment in ("CartPole-v1", "MiniGrid-Empty-5x5-v0"):
            prepared = prepare(SECTION.resolve(preset, environment).task)
            for name in SECTION.presets[preset].optimizers if preset == "paper" else NAMES:
                config = SECTION.resolve(preset, environment, name, seed=100)
                run, fitness = in_fitness(config, prepared)
                count = run.record["evaluations"]
                each, rest = fitness / count, max(run.times["seconds"] - fitness, 0) / count
                met = "met" if rest <= max(each, 15e-6) else "MISSED"
                label = f"{preset}, {environment}, {name}"
                measure.row(
                    label, f"{count:,}", measure.duration(each), measure.duration(rest), met
                )


def environments():
    measure.header(
        "Environment", "Episodes", "Fitness, a step", "SyncVectorEnv alone", "Share", "Target"
    )
    for name in ("Acrobot-v1", "Pendulum-v1", "FrozenLake-v1", "MiniGrid-Empty-Random-5x5-v0"):
        config = SECTION.resolve("tuned", name, overrides={"max_steps": 100})
        prepared = prepare(config.task)
        rollouts = Rollouts(config.task, Agent(config.task.policy, prepared), prepared)
        # These have fast routes, and stand in here for environments that have none.
        rollouts.whole, rollouts.episodes = None, RealEpisodes(config.task, rollouts.agent.spaces)
        for count in (1, 20, 80):  # a larger population is played in batches of about 80
            start = rollouts.agent.model.start
            W = start + 0.01 * np.random.default_rng(0).normal(size=(count, len(start)))
            steps = rollouts(W, (0, 0, 0, 3))[:, STEPS].sum()
            ours = measure.typical(lambda W=W, r=rollouts: r(W, (0, 0, 0, 3))) / steps
            vector = gymnasium.vector.SyncVectorEnv(
                [lambda c=config: make_env(c.task)] * (3 * len(W))
            )
            length = int(steps / vector.num_envs)
            actions = [vector.action_space.sample() for _ in range(length)]

            def alone(vector=vector, actions=actions):
                vector.reset(seed=0)
                for action in actions:
                    vector.step(action)

            theirs = measure.typical(alone) / (length * vector.num_envs)
            share = measure.times(ours / theirs)
            cells = (measure.duration(ours), measure.duration(theirs), share)
            measure.row(name, 3 * len(W), *cells, measure.verdict("1.3x", ours <= 1.3 * theirs))


def starts():
    measure.header("Start", "Time", "Target")
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        run(METAVQC, "init", ".")
        Path(folder, "params.yaml").write_text(TINY)
        run(METAVQC.with_name("snakemake"), "rl")
        with contextlib.chdir(folder):
            training = Plan().runs("rl")[0]
            orders.write([training])

        def job():
            Path(folder, training.output).unlink()
            run(sys.executable, "-m", "metavqc.pipeline.runner", training.name, "job.log")

        for name, work, limit in (
            ("metavqc --help", lambda: run(METAVQC, "--help"), 0.3),
            ("A whole, tiny training job", job, 0.7),
        ):
            seconds = measure.typical(work, 2)
            measure.row(
                name, measure.duration(seconds), measure.verdict(f"{limit} s", seconds <= limit)
            )


if __name__ == "__main__":
    optimizers()
    environments()
    starts()
