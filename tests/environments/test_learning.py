"""Policies learn on every kind of space, and score in a plain loop as they were reported to."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import metavqc
from metavqc.environments.classic import CartPole
from metavqc.environments.dynamics import Dynamics
from metavqc.params import load_section
from metavqc.store.runs import write_run
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.train import train
from metavqc.studies.rl.verify import verify


class Signs(gymnasium.Env):
    """A point for naming the sign of x, and another for naming the light."""

    observation_space = Dict(x=Tuple([Box(-1e10, 1e10, (1,), np.float64)]), light=MultiBinary(1))
    action_space = MultiDiscrete([2, 3], start=[0, 5])
    unclosed = 0

    def __init__(self):
        Signs.unclosed += 1

    def close(self):
        Signs.unclosed -= 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 500 + self.np_random.uniform(-1, 1), self.np_random.integers(2)
        return {"x": (np.array(self.state[:1]),), "light": np.int8(self.state[1:])}, {}

    def step(self, action):
        x, light = self.state
        reward = 1.0 * (action[0] == (x > 500)) + (action[1] == 5 + 2 * light)
        return {"x": (np.array([x]),), "light": np.int8([light])}, reward, True, False, {}


class SignsDynamics(Dynamics):
    def reset(self, uniform):
        return 499 + 2 * uniform(), uniform() > 0.5

    def step(self, state, action):
        x, light = state
        return state, (action[0] == (x > 500)) + (action[1] == 5 + 2 * light), True

    def observe(self, state):
        return [state[key == "light"] for key in self.env.observation_space]


class FastSigns(Signs):
    fast_dynamics = SignsDynamics


@pytest.mark.parametrize(
    ("environment", "overrides", "level"),
    [
        (Signs, {"steps": 20_000, "episodes": 16}, 1.85),
        (FastSigns, {"steps": 100_000, "episodes": 32, "action": "softmax"}, 1.85),
        ("Blackjack-v1", {"steps": 40_000, "episodes": 40}, -0.2),
    ],
)
def test_a_policy_learns_and_scores_as_reported(named, tmp_path, environment, overrides, level):
    overrides = overrides | {"held_out_episodes": 2000, "encoding": "reupload", "layers": 1}
    name = named(environment).environment
    config = load_section("rl", None).resolve("tuned", name, "cma", 0, overrides)
    run = train(config, prepare(config.task))
    assert run.record["held_out"] > level
    write_run(tmp_path, run)
    assert verify(tmp_path)["ok"]
    assert not Signs.unclosed
    policy, rng, returns = metavqc.load(tmp_path), np.random.default_rng(0), np.zeros(400)
    with policy.make_env() as env:
        for seed in range(len(returns)):
            seen, ends = env.reset(seed=seed)[0], [False]
            while not any(ends):
                action = policy.act(seen, rng)
                assert action in env.action_space
                seen, reward, *ends, _ = env.step(action)
                returns[seed] += reward
    assert returns.mean() == pytest.approx(run.record["held_out"], abs=0.2 * returns.std())
    choices = 1 if isinstance(env.action_space, Discrete) else 2
    assert policy.action_probabilities([seen]).sum() == pytest.approx(choices)


@pytest.mark.parametrize("environment", ["MiniGrid-Empty-5x5-v0", "CartPole-v1"])
def test_verify_catches_dynamics_that_are_not_the_real_ones(tmp_path, monkeypatch, environment):
    config = load_section("rl", None).resolve("paper", environment, "sa", 0, {"steps": 2000})
    run = train(config, prepare(config.task))
    if "table_views" in (champion := run.arrays["champion"]):
        champion["table_views"] = np.roll(champion["table_views"], 1)
    monkeypatch.setattr(CartPole, "step", lambda self, state, action: (state, 1, False))
    write_run(tmp_path, run)
    verdict = verify(tmp_path)
    assert not verdict["ok"]
    assert "step 0" in verdict["detail"]
