"""Whole episodes inside kernels against the same episodes a step at a time."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from metavqc import UserError
from metavqc.engine import threads
from metavqc.engine.gates import GATE
from metavqc.engine.streams import SHARED, episode_keys, uniforms
from metavqc.environments import cartpole
from metavqc.environments.episodes import RealEpisodes
from metavqc.models import mps
from metavqc.studies.rl import closed_form_mps
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.head import thresholds
from metavqc.studies.rl.rollouts import RETURN, Rollouts
from metavqc.studies.rl.traced import traced_play
from metavqc.studies.rl.train import train

CARTPOLE, GRID, DOOR = "CartPole-v1", "MiniGrid-Empty-5x5-v0", "MiniGrid-DoorKey-5x5-v0"
TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))


def rollouts_of(config, prepared):
    return Rollouts(config.task, Agent(config.task.policy, prepared), prepared)


def population(rollouts, count, spread=0.3):
    return population_of(rollouts.agent, count, spread)


def population_of(agent, count, spread=0.3):
    start = agent.model.start
    return start + spread * np.random.default_rng(0).normal(size=(count, len(start)))


def test_a_balancing_controller_scores_exactly_500():
    forms = np.zeros((1, 2, 5, 5))
    forms[0, 1, :4, 4] = forms[0, 1, 4, :4] = [0.1, 0.5, 10, 2]
    out = np.empty((1, 2))
    cartpole.play(forms, np.ones((1, 2)), np.ones((1, 5)), (0, 0, 0, 100), 500, out)
    assert out.tolist() == [[500, 50_000]]


@pytest.mark.parametrize(
    ("environment", "preset", "overrides"),
    [
        (CARTPOLE, "paper", {}),
        (CARTPOLE, "paper", {"constant": 0.5, "train_input_scales": True, "max_steps": 30}),
        (CARTPOLE, "paper", {"constant": 0.5, "action": "softmax", "layers": 1}),
        (CARTPOLE, "paper", {"encoding": "angle", "layers": 2}),
        (CARTPOLE, "classical", {"max_steps": 100}),
        ("Acrobot-v1", "classical", {"max_steps": 300, "action": "softmax", "output_scale": 30}),
        ("Pendulum-v1", "paper", {"max_steps": 40, "encoding": "reupload", "layers": 3}),
        (DOOR, "paper", {"encoding": "reupload", "one_hot": True, "output_scale": 1}),
        ("Pendulum-v1", "paper", {"max_steps": 40, "layers": 1}),
        ("MountainCarContinuous-v0", "classical", {"max_steps": 200}),
        ("examples.my_dynamics:corridor", "paper", {"encoding": "angle", "layers": 1}),
        ("FrozenLake-v1", "classical", {"action": "softmax"}),
        (TAXI, "classical", {"max_steps": 20}),
        ("MiniGrid-Empty-Random-5x5-v0", "classical", {"output_scale": 1}),
        (GRID, "paper", {"max_steps": 30, "bond_dimension": 2, "output_scale": 5}),
    ],
)
def test_every_route_plays_the_same_episodes(task, examples, environment, preset, overrides):
    config, prepared = task(environment, preset, **overrides)
    rollouts, draw = rollouts_of(config, prepared), (3, 7, 0, 3)
    W = population(
        rollouts, 11 if environment == GRID else 31, 0.02 if environment == GRID else 0.5
    )
    assert rollouts.whole
    fast = rollouts(W, draw)
    rollouts.whole = None
    np.testing.assert_allclose(rollouts(W, draw), fast, rtol=1e-12)
    assert len(np.unique(fast, axis=0)) > 2
    if environment == GRID:
        with RealEpisodes(config.task, rollouts.agent.spaces) as rollouts.episodes:
            np.testing.assert_allclose(rollouts(W, draw), fast, rtol=1e-14)


@pytest.mark.parametrize("environment", [CARTPOLE, "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_a_batch_of_structures_plays_as_each_does_alone(task, environment):
    settings = {"encoding": "angle", "layers": 1, "qubits": 3, "max_steps": 40}
    rng = np.random.default_rng(0)
    with rollouts_of(*task(environment, "paper", action="softmax", **settings)) as rollouts:
        model, gates = rollouts.agent.model, np.zeros((7, 12), GATE)
        gates["kind"], gates["target"] = rng.integers([[[5]], [[3]]], size=(2, *gates.shape))
        gates["control"] = (gates["target"] + rng.integers(1, 3, gates.shape)) % 3
        gates["symbol"] = rng.integers(-1, model.program.inputs, gates.shape)
        gates["scale"], gates["offset"] = 2 * rng.normal(size=(2, *gates.shape))
        program = replace(model.program, gates=gates, weights=0)
        W = 3 * rng.normal(size=(7, len(model.head.start)))
        together = rollouts.playing(replace(model, program=program))(W, (0, 0, 0, 11))
        for i in range(len(W)):
            alone = rollouts.playing(replace(model, program=program[i]))
            alone.whole = None
            np.testing.assert_allclose(alone(W[i : i + 1], (0, 0, i, 11))[0], together[i])
    assert len(np.unique(together, axis=0)) > 2


@pytest.mark.parametrize("environment", ["Acrobot-v1", "FrozenLake-v1", DOOR])
def test_the_classical_control_can_match_the_circuits_size(task, environment):
    circuit = {"encoding": "reupload", "layers": 3, "qubits": 3, "one_hot": True}
    if environment != DOOR:
        del circuit["one_hot"]
    agents = [
        rollouts_of(*task(environment, **policy)).agent
        for policy in (circuit, circuit | {"encoding": "classical", "hidden": None})
    ]
    assert len(agents[1].model.start) == pytest.approx(len(agents[0].model.start), rel=0.1)
    for agent in agents:
        rows = np.rint(np.random.default_rng(0).uniform(0, 2, (6, len(agent.spaces.low))))
        w, slopes = population_of(agent, 2), np.ones((6, agent.spaces.actions))
        ahead, behind = agent.model(w[0] + [[1e-6], [-1e-6]] * w[1], rows[None]).sum(axis=(1, 2))
        gradient = agent.model.gradient(w[0], rows, lambda _, slopes=slopes: slopes)
        assert gradient @ w[1] == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


def test_one_hot_features_tell_every_observation_apart(task):
    rollouts = rollouts_of(*task(DOOR, encoding="reupload", one_hot=True))
    features = rollouts.agent.encoder.scaled(rollouts.table.observations)
    assert len(np.unique(features, axis=0)) == len(features)
    assert np.unique(features, axis=1).shape == features.shape
    with pytest.raises(UserError, match="whole numbers"):
        task(CARTPOLE, one_hot=True)


@pytest.mark.parametrize(
    ("overrides", "spread"), [({}, 0.02), ({}, 50), ({"actions": 2, "qubits": 3}, 0.1)]
)
def test_the_folded_minigrid_policy_is_the_circuit(task, overrides, spread):
    rollouts = rollouts_of(*task(GRID, **overrides))
    agent, rows = rollouts.agent, rollouts.table.observations[None]
    W = population(rollouts, 9, spread)
    W[:, 150:] = np.random.default_rng(1).normal(size=W[:, 150:].shape)
    assert closed_form_mps.applies(agent)
    expected = agent.model.expectations(W, rows)
    np.testing.assert_allclose(closed_form_mps.expectations(agent, W, rows), expected, atol=1e-13)


def test_both_cartpole_kernels_agree_even_where_rounding_errors_grow(task):
    config, prepared = task(CARTPOLE, "tuned", steps=300_000)
    rollouts = rollouts_of(config, prepared)
    W = population(rollouts, 40, 0.1) + train(config, prepared).arrays["champion"]["weights"]
    W -= rollouts.agent.model.start
    quadratic = rollouts(W, (0, 0, 0, 5))
    rollouts.whole = traced_play(rollouts.agent, rollouts.episodes)
    np.testing.assert_array_equal(rollouts(W, (0, 0, 0, 5)), quadratic)
    assert ((quadratic[:, RETURN] > 400) & (quadratic[:, RETURN] < 500)).any()


def test_a_policy_that_cannot_be_traced_runs_a_step_at_a_time(task):
    for overrides in ({"encoding": "mps"}, {"encoding": "angle", "qubits": 10}):
        rollouts = rollouts_of(*task(CARTPOLE, layers=1, **overrides))
        assert not rollouts.whole
        assert rollouts(population(rollouts, 2), (0, 0, 0, 2)).min() >= 8


@pytest.mark.parametrize("environment", [CARTPOLE, GRID, "Pendulum-v1"])
def test_threads_and_batches_change_no_bit(task, monkeypatch, environment):
    rollouts = rollouts_of(*task(environment))
    W = population(rollouts, 101, 0.05)
    alone = [rollouts(W[i : i + 1], (1, 2, i, 3))[0] for i in range(len(W))]
    monkeypatch.setattr(threads, "WORTHWHILE", 1e-9)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    np.testing.assert_array_equal(rollouts(W, (1, 2, 0, 3)), alone)
    shared = rollouts(W[[0] * 40], (1, 2, SHARED, 3))
    assert (shared == shared[0]).all()


def test_the_exact_return_is_the_mean_of_sampled_ones(task):
    rollouts = rollouts_of(*task(GRID, output_scale=3))
    weights = population(rollouts, 1, 0.02)[0]
    exact = rollouts.table.expected_return(rollouts.probabilities(weights))
    assert rollouts(weights[None], (0, 0, 0, 40_000))[0, RETURN] == pytest.approx(exact, abs=0.005)
    uniform = np.full((len(rollouts.table.observations), 6), 1 / 6)
    assert rollouts.table.expected_return(uniform) == pytest.approx(0.239, abs=5e-4)


def test_a_table_is_sampled_at_its_own_probabilities(task):
    rollouts = rollouts_of(*task(TAXI, "classical", options={"is_rainy": True}, max_steps=20))
    weights = population(rollouts, 1, 1.0)[0]
    exact = rollouts.table.expected_return(rollouts.probabilities(weights))
    assert rollouts(weights[None], (0, 0, 0, 90_000))[0, RETURN] == pytest.approx(exact, abs=1)


def test_streams_are_uniform_and_distinct():
    keys = np.concatenate(
        [episode_keys((s, g, 0, 10), 100).ravel() for s in (0, 1) for g in (-1, 0, 1)]
    )
    assert len(set(keys.tolist())) == len(keys)
    first, second = uniforms(keys, 0), uniforms(keys, 1)
    assert np.abs(np.sort(first) - np.linspace(0, 1, len(keys))).max() < 0.02
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.04


@pytest.mark.parametrize("bond", [1, 3])
def test_mps_is_the_product_of_its_matrices(bond):
    rng = np.random.default_rng(0)
    W, rows = rng.normal(size=(2, (2 * 7 + 4) * bond**2)), rng.integers(9, size=(2, 9, 7)) * 1.0
    got = mps.angles(W, rows, bond, 4, 0.05)
    sites, core = W[1, : 14 * bond**2].reshape(7, bond, bond, 2), W[1, 14 * bond**2 :]
    chain = [
        np.eye(bond) + 0.05 * site @ [1 - v, v] for site, v in zip(sites, rows[1, 8], strict=True)
    ]
    x = [
        np.linalg.multi_dot([*chain[:3], m, *chain[3:]])[0, 0] for m in core.reshape(4, bond, bond)
    ]
    np.testing.assert_allclose(got[1, :, 8], np.arctan([*x, *np.square(x)]), atol=1e-13)


def test_the_head_is_a_softmax_or_an_argmax():
    from scipy.special import softmax

    values, gains = np.random.default_rng(0).normal(size=(2, 9, 11)), np.full((1, 11), 3.0)
    by_action = values.swapaxes(1, 2).copy()
    chances = np.diff(thresholds(by_action, gains, False)[..., :11], prepend=0)
    np.testing.assert_allclose(chances, softmax(3 * values, axis=2), atol=1e-14)
    chances = np.diff(thresholds(by_action, gains, True)[..., :11], prepend=0)
    np.testing.assert_array_equal(chances, np.eye(11)[values.argmax(axis=2)])
