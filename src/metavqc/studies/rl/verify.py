"""Replays a champion in the real environment, with qsim running its original Cirq circuit."""

from pathlib import Path
from typing import Any

import cirq
import numpy as np

from metavqc.engine.simulators import QSIM_TOLERANCE, simulate
from metavqc.engine.streams import HELD_OUT
from metavqc.environments.episodes import RealEpisodes
from metavqc.store.runs import read_run
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.config import Config
from metavqc.studies.rl.prepare import policy_template
from metavqc.studies.rl.rollouts import Rollouts

EPISODES = 2
# A qsim call costs a thousand times a step. And CartPole doubles a rounding error every 9 steps,
# so that after some 300 two correct simulations part ways.
STEPS = 100


class _Checked:
    """Stands in for a Program, and runs each distinct sample on qsim as well.

    The engine's values go on to the head, so a near-tie in single precision changes no action.
    """

    def __init__(self, agent: Agent) -> None:
        self.program, self.template = agent.program, policy_template(agent.spec, agent.spaces)
        self.errors: dict[bytes, float] = {}

    def __call__(self, W: np.ndarray, X: np.ndarray, backend: str) -> np.ndarray:
        assert self.program and self.template
        values = self.program(W, X)
        circuit, observables, weights, inputs = self.template
        if not self.errors:
            self.bound = cirq.resolve_parameters(circuit, dict(zip(weights, W[0], strict=True)))
        for x, value in zip(X[:, 0], values[:, 0], strict=True):
            if x.tobytes() not in self.errors:
                sample = cirq.resolve_parameters(self.bound, dict(zip(inputs, x, strict=True)))
                error = np.abs(simulate(sample, observables, "qsim") - value).max()
                self.errors[x.tobytes()] = float(np.nan_to_num(error, nan=2.0))
        return values


def verify(folder: Path) -> dict[str, Any]:
    """Whether qsim gives the engine's expectations, and the real environment training's returns."""
    run = read_run(folder)
    config, champion = Config.parse(run.record["config"]), run.arrays["champion"]
    agents = [Agent(config.task.policy, champion, shots=config.shots) for _ in range(2)]
    trained, real = (Rollouts(config.task, agent, champion) for agent in agents)
    real.whole, real.episodes = None, RealEpisodes(config.task, real.agent.spaces)
    checked = _Checked(real.agent)
    if checked.program:
        real.agent.simulate = checked
    if not trained.table:
        trained.max_steps = real.max_steps = min(real.max_steps, STEPS)
    W, draw = np.tile(champion["weights"], (EPISODES, 1)), (config.seed, HELD_OUT, 0, 1)
    expected, replayed = trained(W, draw), real(W, draw)
    error = max(checked.errors.values(), default=0.0)
    same = np.allclose(expected, replayed, rtol=0, atol=1e-9)
    detail = (
        f"episodes of up to {real.max_steps} steps return {replayed[:, 0].tolist()} in the real "
        f"environment and {expected[:, 0].tolist()} as trained; on {len(checked.errors)} "
        f"observations qsim differs by {error:.0e} at most"
    )
    return {"ok": bool(same and error <= QSIM_TOLERANCE), "detail": detail}
