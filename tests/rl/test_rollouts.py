"""The kernels' episodes against Gymnasium and MiniGrid themselves."""

import gymnasium
import numpy as np
import pytest

from metavqc.engine import threads
from metavqc.engine.streams import SHARED, episode_keys, uniforms
from metavqc.environments import cartpole
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.episodes import RealEpisodes, TableEpisodes
from metavqc.environments.real import make_env
from metavqc.environments.table import Table
from metavqc.environments.tabulation import tabulate
from metavqc.models import mps
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.head import thresholds
from metavqc.studies.rl.rollouts import RETURN, Rollouts

CARTPOLE, GRID = "CartPole-v1", "MiniGrid-Empty-5x5-v0"
FORWARD, RIGHT = 2, 1


def rollouts_of(config, prepared):
    return Rollouts(config.task, Agent(config.task.policy, prepared), prepared)


def population(rollouts, count, spread=0.3):
    start = rollouts.agent.model.start
    return start + spread * np.random.default_rng(0).normal(size=(count, len(start)))


def test_cartpole_follows_gymnasium_step_by_step():
    env, rng = gymnasium.make(CARTPOLE), np.random.default_rng(0)
    for seed in range(60):
        env.reset(seed=seed)
        env.unwrapped.state[:2] = rng.uniform(-2.39, 2.39, 2)  # some run off the track
        states, fell = np.array([env.unwrapped.state]), False
        while not fell:
            action = rng.integers(2, size=1)
            _, reward, fell, _, _ = env.step(int(action[0]))
            assert cartpole.step(states, np.array([0]), action)[0] == fell
            assert reward == 1
            np.testing.assert_allclose(states[0], env.unwrapped.state, rtol=0, atol=1e-12)


def test_cartpole_starts_as_gymnasium_does():
    starts = cartpole.starts(episode_keys((0, 0, 0, 4), 5000).ravel())
    np.testing.assert_allclose([starts.min(0), starts.max(0)], [[-0.05] * 4, [0.05] * 4], atol=1e-4)
    np.testing.assert_allclose(np.corrcoef(starts.T), np.eye(4), atol=0.03)


def test_a_balancing_controller_scores_exactly_500():
    forms = np.zeros((1, 2, 5, 5))
    forms[0, 1, :4, 4] = forms[0, 1, 4, :4] = [0.1, 0.5, 10, 2]
    out = np.empty((1, 2))
    cartpole.play(forms, np.ones((1, 2)), np.ones((1, 5)), (0, 0, 0, 100), 500, out)
    assert out.tolist() == [[500, 50_000]]


@pytest.mark.parametrize(("max_steps", "score"), [(None, 0.955), (50, 0.91)])
def test_the_shortest_path_scores_what_minigrid_gives(task, max_steps, score):
    table = Table.from_arrays(task(GRID, max_steps=max_steps)[1])
    episodes = TableEpisodes(table)
    episodes.reset(np.zeros(1))
    for t, action in enumerate([FORWARD, FORWARD, RIGHT, FORWARD, FORWARD]):
        _, reward, ended = episodes.step(np.array([0]), np.array([action]), t)
    assert (reward[0], ended[0], table.best_return()) == pytest.approx((score, True, score))
    assert (len(table.moves), len(table.observations)) == (32, 26)


@pytest.mark.parametrize("name", [GRID, "MiniGrid-Empty-8x8-v0", "MiniGrid-DistShift1-v0"])
def test_a_table_follows_minigrid_step_by_step(name):
    world, rng = EnvironmentConfig(environment=name, view_size=5), np.random.default_rng(0)
    episodes, env = TableEpisodes(tabulate(make_env(world), 7)), make_env(world)
    for seed in range(5):
        seen, rows = env.reset(seed=seed)[0], episodes.reset(np.zeros(1))
        for t in range(env.unwrapped.max_steps):
            np.testing.assert_array_equal(rows[0], seen.ravel())
            action = rng.choice([0, 1, 2, 2, 2, 3, 4, 5, 6], size=1)
            seen, reward, ended, _, _ = env.step(int(action[0]))
            rows, rewards, ends = episodes.step(np.array([0]), action, t)
            assert (rewards[0], ends[0]) == (reward, ended)
            if ended:
                break


@pytest.mark.parametrize(
    "name", ["Empty-Random-5x5", "Dynamic-Obstacles-5x5", "DoorKey-5x5", "LavaGapS5", "FourRooms"]
)
def test_random_layouts_and_moving_parts_are_not_tabulated(name):
    assert tabulate(make_env(EnvironmentConfig(environment=f"MiniGrid-{name}-v0")), 3) is None


@pytest.mark.parametrize(
    ("environment", "preset", "overrides"),
    [
        (CARTPOLE, "paper", {}),
        (CARTPOLE, "paper", {"constant": 0.5, "train_input_scales": True, "max_steps": 30}),
        (CARTPOLE, "paper", {"encoding": "angle", "layers": 2}),
        (CARTPOLE, "classical", {"max_steps": 100}),
        (GRID, "paper", {"max_steps": 30, "bond_dimension": 2, "output_scale": 5}),
    ],
)
def test_every_route_plays_the_same_episodes(task, environment, preset, overrides):
    config, prepared = task(environment, preset, **overrides)
    rollouts, draw = rollouts_of(config, prepared), (3, 7, 0, 3)
    W = population(rollouts, 11, 0.3 if environment == CARTPOLE else 0.02)
    fast = rollouts(W, draw)
    rollouts.whole = None
    np.testing.assert_allclose(rollouts(W, draw), fast, rtol=1e-14)
    rollouts.episodes = RealEpisodes(config.task, rollouts.agent.spaces)
    np.testing.assert_allclose(rollouts(W, draw), fast, rtol=1e-14)
    assert len(set(fast[:, RETURN])) > 2


@pytest.mark.parametrize("environment", [CARTPOLE, GRID])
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
    assert rollouts.agent.info["random_actions"] == pytest.approx(0.239, abs=5e-4)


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
