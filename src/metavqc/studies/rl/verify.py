"""Replays a champion in the real environment, with qsim running its original Cirq circuit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.engine.streams import HELD_OUT
from metavqc.environments.episodes import RealEpisodes
from metavqc.models.evaluators import Evaluator
from metavqc.store.runs import read_run
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.rollouts import Rollouts
from metavqc.studies.rl.template import policy_template
from metavqc.training.verification import bound, checked

EPISODES = 2
# A qsim call costs a thousand times a step. And CartPole doubles a rounding error every 9 steps,
# so that after some 300 two correct simulations part ways.
STEPS = 100


def verify(folder: Path) -> dict[str, Any]:
    """Whether qsim gives the engine's expectations, and the real environment training's returns."""
    run = read_run(folder)
    config, champion = Config.parse(run.record["config"]), run.arrays["champion"]
    agents = [Agent(config.task.policy, champion, Evaluator.of(config).fast()) for _ in range(2)]
    trained, real = (Rollouts(config.task, agent, champion) for agent in agents)
    agent, weights = real.agent, champion["weights"]
    real.whole, real.episodes = None, RealEpisodes(config.task, agent.spaces)
    if source := policy_template(agent.spec, agent.spaces):
        source = replace(source, circuit=bound(source, weights[agent.model.angles]))
    agent.model, check = checked(agent.model, source)
    if not trained.table:
        trained.max_steps = real.max_steps = min(real.max_steps, STEPS)
    W, draw = np.tile(weights, (EPISODES, 1)), (config.seed, HELD_OUT, 0, 1)
    expected, replayed = trained(W, draw), real(W, draw)
    return check.verdict(
        np.allclose(expected, replayed, rtol=0, atol=1e-9),
        f"episodes of up to {real.max_steps} steps return {replayed[:, 0].tolist()} in the real "
        f"environment and {expected[:, 0].tolist()} as trained",
    )
