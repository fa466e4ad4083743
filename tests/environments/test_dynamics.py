"""Kernels and tables against Gymnasium and MiniGrid themselves."""

import collections
import functools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv
from scipy import stats

from metavqc import UserError
from metavqc.engine.streams import episode_keys
from metavqc.environments import grids
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.description import describe
from metavqc.environments.real import make_env
from metavqc.environments.recognition import recognise

CLIFF, TAXI = (
    max(name for name in gymnasium.registry if name.startswith(start))
    for start in ("CliffWalking-", "Taxi-")
)
KERNELS = {  # the largest size of each value of a state
    "CartPole-v1": [2.4, 3, 0.2, 3],
    "Acrobot-v1": [3.14, 3.14, 12, 28],
    "MountainCar-v0": [1.2, 0.07],
    "MountainCarContinuous-v0": [1.2, 0.07],
    "Pendulum-v1": [20, 8],
}
ONE = np.zeros(1, int)


def route(config):
    with make_env(config) as env:
        return recognise(config, describe(env))


@functools.cache
def episodes_of(name, view_size=None, **options):
    config = EnvironmentConfig(environment=name, view_size=view_size, options=options)
    return config, route(config)[1]


def keys(count):
    return episode_keys((0, 0, 0, count), 1)[0]


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_follows_gymnasium_step_by_step_from_any_state(name):
    episodes, rng, ends = episodes_of(name)[1], np.random.default_rng(0), 0
    env = gymnasium.make(name).unwrapped
    for _ in range(400):
        env.reset(seed=0)
        state = rng.uniform(-1, 1, len(KERNELS[name])) * KERNELS[name]
        if "Car-" in name or "Continuous" in name:
            state[0] = np.clip(state[0] - 0.1, -1.2, 0.55)
        env.state = state.astype(np.float32) if "Continuous" in name else state
        for _ in range(3):
            episodes.states[0], episodes.steps[0] = episodes.dynamics.read(env), 0
            action = episodes.spaces.random_actions(rng, 1)
            step = episodes.step(ONE, action)
            seen, reward, ended, *_ = env.step(episodes.spaces.native_actions(action)[0])
            np.testing.assert_allclose(episodes.states[0], episodes.dynamics.read(env), 0, 1e-9)
            np.testing.assert_allclose(step.rows[0], seen, 0, 1e-9)
            assert (step.rewards[0], step.terminated[0]) == (pytest.approx(reward, abs=1e-9), ended)
            if ended:
                ends += 1
                break
    assert ends > 10 or name == "Pendulum-v1"


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_starts_as_gymnasium_does(name):
    ours, env = episodes_of(name)[1].reset(keys(4000)), gymnasium.make(name)
    env.reset(seed=0)
    theirs = np.array([env.reset()[0] for _ in range(4000)], float)
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-3


def altered(kind, **attributes):
    env = kind()
    vars(env).update(attributes)
    return env


class Richer(CartPoleEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + (self.state[0] > 2), *rest


@pytest.mark.parametrize(
    ("maker", "expected"),
    [
        ("CartPole-v0", "cartpole"),
        (lambda: gymnasium.make("CartPole-v1"), "cartpole"),
        (lambda: gymnasium.make("Pendulum-v1", g=10.0), "pendulum"),
        (lambda: gymnasium.make("Pendulum-v1", g=9.81), "real"),
        (lambda: gymnasium.make("CartPole-v1", sutton_barto_reward=True), "real"),
        (lambda: gymnasium.make("MountainCar-v0", goal_velocity=0.02), "real"),
        (lambda: altered(CartPoleEnv, length=2.0), "real"),
        (lambda: altered(CartPoleEnv, x_threshold=2.0), "real"),  # random play never gets there
        (lambda: altered(AcrobotEnv, _terminal=lambda: False), "real"),
        (Richer, "real"),
        (lambda: gymnasium.wrappers.ClipReward(CartPoleEnv(), 0, 5), "real"),
        (lambda: gymnasium.make("FrozenLake-v1", is_slippery=False), "table"),
        (lambda: gymnasium.make("FrozenLake-v1", map_name=None), "real"),
        (lambda: gymnasium.make(TAXI, fickle_passenger=True), "real"),
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make(TAXI), -20, 1), "real"),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", "real"),
        ("MiniGrid-Unlock-v0", "real"),
        ("MiniGrid-FourRooms-v0", "real"),
    ],
)
def test_a_fast_route_is_taken_only_where_it_is_exact(named, monkeypatch, maker, expected):
    monkeypatch.setattr(grids, "_MOST_RESETS", 50)
    assert route(named(maker))[0] == expected


def test_a_layout_from_another_generator_is_not_tabulated(named):
    from minigrid.core.world_object import Goal
    from minigrid.envs import EmptyEnv

    class Hidden(EmptyEnv):
        def _gen_grid(self, width, height, rng=np.random.default_rng(0)):  # noqa: B008
            super()._gen_grid(width, height)
            self.put_obj(Goal(), 14, rng.integers(10, 13))  # out of sight of the start

    assert route(named(lambda: Hidden(size=16, agent_view_size=3)))[0] == "real"


def test_a_change_to_the_class_itself_is_noticed(named, monkeypatch):
    monkeypatch.setattr(AcrobotEnv, "LINK_MASS_2", 1.1)
    assert route(named("Acrobot-v1"))[0] == "real"


@pytest.mark.parametrize(
    "name", ["Empty-8x8", "DistShift1", "Empty-Random-5x5", "DoorKey-5x5", "LavaGapS5"]
)
def test_a_table_follows_minigrid_step_by_step(name):
    config, episodes = episodes_of(f"MiniGrid-{name}-v0", 5)
    env, rng, table = make_env(config), np.random.default_rng(0), episodes.table
    starts, paid = len(table.starts), 0
    for seed in range(60 if "Lava" in name else 8):
        seen, slots = env.reset(seed=seed)[0], np.arange(starts)
        episodes.reset(keys(starts))
        episodes.states[slots] = slots  # every start, until what is seen rules it out
        slots, over = slots[(episodes.rows(slots) == seen.ravel()).all(axis=1)], False
        while not over:
            action = rng.choice([0, 1, 2, 2, 2, 2, 3, 3, 4, 5, 5, 6])
            seen, reward, terminated, truncated, _ = env.step(action)
            step = episodes.step(slots, np.full(len(slots), action))
            fits = (step.rows == seen.ravel()).all(axis=1) & (step.rewards == reward)
            slots = slots[fits & (step.terminated == terminated) & (step.truncated == truncated)]
            assert len(slots)
            over, paid = terminated or truncated, paid + reward
    assert paid or name == "DistShift1"


@pytest.mark.parametrize(("name", "size"), [("DoorKey-5x5", 5), ("DoorKey-5x5", 6), (TAXI, 0)])
def test_a_table_starts_as_the_real_environment_does(name, size, monkeypatch):
    options = {"view_size": 3, "size": size} if size else {}
    config, episodes = episodes_of(f"MiniGrid-{name}-v0" if size else name, **options)
    env, table = make_env(config), episodes.table
    env.reset(seed=0)
    seen = collections.Counter(np.ravel(env.reset()[0] * 1.0).tobytes() for _ in range(3000))
    expected = np.bincount(table.views[: len(table.starts)], 3000 * table.starts)
    counts = np.array([seen[table.observations[i].tobytes()] for i in np.flatnonzero(expected)])
    assert stats.chisquare(counts, expected[expected > 0]).pvalue > 1e-3
    episodes.reset(keys(3000))
    drawn = np.bincount(table.views[episodes.states[:3000]], minlength=len(expected))
    assert stats.chisquare(drawn[expected > 0], expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "best"),
    [("FrozenLake-v1", 0.744), (CLIFF, -13), (TAXI, 7.93), ("MiniGrid-Empty-5x5-v0", 0.955)],
)
def test_the_best_possible_returns_are_the_known_ones(name, best):
    assert episodes_of(name)[1].table.best_return() == pytest.approx(best, abs=5e-4)


@pytest.mark.parametrize(("name", "options"), [("FrozenLake-v1", {}), (TAXI, {"is_rainy": True})])
def test_an_exact_return_is_the_mean_of_real_ones(named, name, options):
    config, rng = named(name, max_steps=20, options=options), np.random.default_rng(0)
    env, table, returns = make_env(config), route(config)[1].table, np.zeros(1500)
    policy = rng.dirichlet(np.ones(env.action_space.n), env.observation_space.n)
    env.reset(seed=0)
    for episode in range(len(returns)):
        seen, over = env.reset()[0], False
        while not over:
            action = int((rng.random() > policy[seen].cumsum()).sum())
            seen, reward, *ends, _ = env.step(action)
            returns[episode], over = returns[episode] + reward, any(ends)
    exact = table.expected_return(policy[table.observations[:, 0].astype(int)])
    assert exact == pytest.approx(returns.mean(), abs=4 * stats.sem(returns))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, None),
        ({"reset": lambda self, uniform: (uniform(),)}, "another distribution"),
        ({"observe": lambda self, state: (-state[0],)}, r"observe\(\) gives"),
        ({"observe": lambda self, state: state * 2}, r"observe\(\) gives 2 values, not 1"),
        ({"step": lambda self, state, action: (state, 0, False)}, "at step 0.*state is"),
        ({"step": lambda self, state, action: 1 if action else 0}, "use np.where"),
        ({"read": lambda self, env: env.state}, "fast_dynamics failed: AttributeError"),
    ],
)
def test_a_users_dynamics_are_checked_before_use(named, monkeypatch, changes, words):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from examples.my_dynamics import CorridorDynamics, corridor

    for method, change in changes.items():
        monkeypatch.setattr(CorridorDynamics, method, change)
    config = named(corridor, options={"stride": 0.07})
    if words:
        with pytest.raises(UserError, match=words):
            route(config)
    else:
        assert route(config)[0] == "own"
        assert route(named(lambda: gymnasium.wrappers.ClipReward(corridor(), 0, 0.5)))[0] == "real"
