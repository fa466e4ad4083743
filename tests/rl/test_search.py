"""The preset `search` for policies."""

import numpy as np
import pytest

import metavqc
from metavqc.errors import UserError
from metavqc.studies.rl.verify import verify


def searched(environment="CartPole-v1", steps=300_000, **settings):
    return metavqc.train_policy(environment, preset="search", seed=100, steps=steps, **settings)


def real_return(policy, seed):
    with policy.make_env() as env:
        observation, total, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            observation, reward, *ends, _ = env.step(policy.act(observation))
            total, over = total + reward, any(ends)
    return total


def test_a_few_gates_balance_the_real_pole_and_every_point_loads(tmp_path):
    policy = searched(out=tmp_path, steps=3_000_000, max_parameters=6, max_two_qubit_gates=1)
    assert policy.record["held_out"] > 475 and policy.record["steps"] <= 3_000_000
    assert np.mean([real_return(metavqc.load(tmp_path), seed) for seed in range(3)]) > 475
    assert verify(tmp_path)["ok"]
    front = policy.run.front
    assert len(front["point"]) > 1 and max(front["parameters"]) <= 6
    for point in front["point"]:
        model = metavqc.load(tmp_path, point=point)
        assert len(model.program.gates) == front["gates"][point]
        assert model.record["parameters"] == front["parameters"][point]
        assert model.record["held_out"] == pytest.approx(front["validation"][point], abs=60)
        assert len(list(model.circuit(np.ones(4)).all_operations())) == front["gates"][point]


@pytest.mark.parametrize("method", ["pso", "ga", "random", "ansatz", "unentangled"])
def test_the_other_methods_keep_to_the_limits_and_learn(method):
    record = searched(optimizer=method, max_parameters=8, max_two_qubit_gates=2).record
    assert record["parameters"] <= 8
    assert record["two_qubit_gates"] <= (0 if method == "unentangled" else 2)
    assert record["held_out"] > 1.5 * record["random_actions"]


@pytest.mark.parametrize(
    ("environment", "settings"),
    [
        ("FrozenLake-v1", {"steps": 20_000}),
        ("Pendulum-v1", {"steps": 100_000}),
        ("CartPole-v1", {"steps": 5_000}),
        ("CartPole-v1", {"steps": 20_000, "device": "garnet", "shots": 64}),
    ],
)
def test_it_takes_any_space_budget_or_device(tmp_path, environment, settings):
    policy = searched(environment, out=tmp_path, held_out_episodes=100, **settings)
    assert policy.record["steps"] <= settings["steps"]
    assert bool(policy.record["placement"]) == ("device" in settings)
    assert verify(tmp_path)["ok"]


def test_a_setting_that_cannot_act_is_refused():
    with pytest.raises(UserError, match="a search makes the circuit"):
        searched(layers=2)
    with pytest.raises(UserError, match="cannot search for gates"):
        searched(optimizer="ppo")
    with pytest.raises(UserError, match="use the preset search"):
        metavqc.train_policy("CartPole-v1", optimizer="evolve")
