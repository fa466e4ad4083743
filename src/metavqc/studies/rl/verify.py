"""Replays a champion in the real environment, with qsim running its original Cirq circuit."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.circuits.templates import Template
from metavqc.engine.streams import HELD_OUT, episode_keys
from metavqc.environments.comparison import disagreement
from metavqc.environments.episodes import RealEpisodes
from metavqc.models.evaluators import Evaluator
from metavqc.store.runs import read_run
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.rollouts import RETURN, Rollouts
from metavqc.studies.rl.template import policy_template
from metavqc.training.verification import bound, checked, own_source

EPISODES = 2
# A qsim call costs a thousand times a step. And CartPole doubles a rounding error every 9 steps,
# so that after some 300 two correct simulations part ways.
STEPS = 100


def verify(folder: Path) -> dict[str, Any]:
    """Whether the champion's episodes hold, step by step, on qsim and in the real environment."""
    run = read_run(folder)
    config, champion = Config.parse(run.record["config"]), run.arrays["champion"]
    agent = Agent(config.task.policy, champion, Evaluator.of(config).fast())
    weights, draw = champion["weights"], (config.seed, HELD_OUT, 0, 1)
    W = np.tile(weights, (EPISODES, 1))
    source: Template | None
    if config.search and agent.model.program:
        source = own_source(agent.model.program)
    elif source := policy_template(agent.spec, agent.spaces):
        source = replace(source, circuit=bound(source, weights[agent.model.angles]))
    with Rollouts(config.task, agent, champion) as rollouts:
        found = _departure(rollouts, weights, episode_keys(draw, EPISODES).ravel())
        rollouts.max_steps = min(rollouts.max_steps, STEPS)
        expected = rollouts(W, draw)
        rollouts.whole, (agent.model, check) = None, checked(agent.model, source)
        replayed = rollouts(W, draw)
    return check.verdict(
        not found and np.allclose(expected, replayed, rtol=1e-7, atol=1e-9),
        f"episodes of up to {rollouts.max_steps} steps return {replayed[:, RETURN].tolist()} in "
        f"the replay and {expected[:, RETURN].tolist()} as trained; "
        + (found or "every step is the real environment's"),
    )


def _departure(rollouts: Rollouts, weights: np.ndarray, keys: np.ndarray) -> str | None:
    """Where fast dynamics differ from the real environment, as the champion plays in that."""
    if isinstance(rollouts.episodes, RealEpisodes):
        return None
    agent, clock = rollouts.agent, itertools.count()

    def act(rows: np.ndarray) -> np.ndarray:
        return agent.actions(weights[None], rows, keys[:1], next(clock))

    with RealEpisodes(rollouts.config, agent.spaces) as real:
        return disagreement(rollouts.episodes, real, act, keys, rollouts.max_steps)
