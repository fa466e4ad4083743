"""Real environments as people write them: their spaces, their mistakes and their scale."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

from metavqc import UserError
from metavqc.environments import survey as surveying
from metavqc.environments.description import describe
from metavqc.environments.episodes import RealEpisodes
from metavqc.environments.real import make_env
from metavqc.environments.spaces import Spaces
from metavqc.environments.survey import survey
from metavqc.params import load_section
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.train import train

UNIT, TWO = Box(0, 1, (1,)), Discrete(2)
NESTED = Dict(
    goal=Tuple([Discrete(3, start=-1), Box(0, 9, (2, 1))]),
    lights=MultiBinary(2),
    dials=Dict({7: MultiDiscrete([2, 5], start=[1, 1])}),
)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(surveying, "_RANDOM_STEPS", 3000)


class Probe(gymnasium.Env):
    """Five steps. It shows look(a uniform number), and pays pay(action)."""

    open = 0

    def __init__(self, seen=UNIT, acts=TWO, look=lambda u: np.array([u]), pay=lambda action: 0):
        self.observation_space, self.action_space = seen, acts
        self.look, self.pay = look, pay
        Probe.open += 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        np.random.RandomState(seed)  # which takes no more than 32 bits
        self.t = 0
        return self.look(self.np_random.random()), {}

    def step(self, action):
        assert action in self.action_space
        self.t += 1
        return self.look(self.np_random.random()), self.pay(action), self.t == 5, False, {}

    def close(self):
        Probe.open -= 1


def spaces_of(config):
    return Spaces(**survey(config, None)[0]["spaces"])


def test_nested_observations_become_flat_rows(named):
    NESTED.seed(0)
    seen = NESTED.sample()
    spaces = spaces_of(named(lambda: Probe(NESTED, look=lambda _: seen)))
    parts = {"dials": seen["dials"][7], "lights": seen["lights"]}
    parts["goal"] = [seen["goal"][0], *seen["goal"][1].ravel()]
    row = np.concatenate([parts[key] for key in NESTED])
    np.testing.assert_array_equal(spaces.rows([seen, dict(reversed(seen.items()))]), [row, row])
    np.testing.assert_array_equal(spaces.rows([row]), [row])
    assert (spaces.low <= row).all() and (row <= spaces.high).all()
    assert spaces.rows([]).shape == (0, 7)
    for wrong in ({"goal": seen["goal"]}, seen | {"lights": [1]}, seen | {"goal": 1}, row[:3], 5):
        with pytest.raises(UserError, match="an observation must"):
            spaces.rows([wrong])


@pytest.mark.parametrize(
    "acts",
    [
        Discrete(3, start=-1),
        Box(-2, 1, (2,), np.int64),
        Box(0, 255, (), np.uint8),
        Box(0, 1, (2,), np.bool_),
        Box(np.float32([0, -3]), np.float32([1, 5])),
        MultiDiscrete([[2, 4]], np.int8, start=[[0, -3]]),
        MultiBinary(3),
    ],
)
def test_random_actions_score_as_sampled_ones(named, acts):
    def pay(action):
        return float(np.sum(np.exp(np.clip(action * 1.0, -3, 3))))

    acts.seed(0)
    sampled = [5 * pay(acts.sample()) for _ in range(3000)]
    chance = survey(named(lambda: Probe(acts=acts, pay=pay)), None)[0]["random_actions"]
    assert chance == pytest.approx(np.mean(sampled), abs=0.1 * np.std(sampled))


def test_the_random_baseline_takes_every_action_whatever_the_policy_does(named):
    info, _ = survey(named(lambda: Probe(acts=Discrete(4), pay=lambda action: action == 3)), 2)
    assert info["random_actions"] == pytest.approx(1.25, abs=0.15)
    assert info["spaces"]["actions"] == 2


@pytest.mark.parametrize(
    ("low", "high", "offset", "width"),
    [
        (-1e10, 1e10, -1, 2),
        (-np.inf, np.inf, 5e4, 1e3),
        (0, np.inf, 0, 1e-5),
        (0, 100, 49, 2),
        (-1, 1, 300, 100),
        (0, 1, 0, 1),
    ],
)
def test_inputs_are_of_order_one_whatever_the_bounds(named, low, high, offset, width):
    box = Box(low, high, (2,), np.float64)
    spaces = spaces_of(named(lambda: Probe(box, look=lambda u: offset + width * np.array([u, 1]))))
    centre, radius = spaces.scaling()
    ends = (offset + width * np.array([[0, 1], [1, 1]]) - centre) / radius
    np.testing.assert_allclose(ends[:, 0], [-1, 1], atol=0.1)
    assert abs(ends[0, 1]) <= 1


def changed(method, change):
    def result(self, *given, **named):
        return change(getattr(Probe, method)(self, *given, **named))

    return type("Faulty", (Probe,), {method: result})


@pytest.mark.parametrize(
    ("maker", "words"),
    [
        (changed("step", lambda r: (*r[:3], {})), r"step\(\) must return \(observation, reward, t"),
        (changed("step", lambda r: None), r"step\(\) must return"),
        (changed("reset", lambda r: r[0]), r"reset\(\) must return \(observation, info\)"),
        (changed("reset", lambda r: (0.1, 0.2)), r"reset\(\) must return"),
        (changed("step", lambda r: 1 / 0), r"step\(\) failed: ZeroDivisionError.*test_real.py"),
        (type("Old", (Probe,), {"reset": lambda self: 0}), r"reset\(\) failed.*'seed'"),
        (lambda: Probe(pay=lambda _: np.nan), "reward that is None, NaN or infinite"),
        (lambda: Probe(pay=lambda _: None), "reward that is None"),
        (lambda: Probe(pay=lambda _: [1, 2]), "one number as reward"),
        (lambda: Probe(look=lambda u: [np.nan if u > 0.999 else u]), "holds NaN, at index 0"),
        (lambda: Probe(look=lambda u: [u, u]), r"must have shape \(1,\)"),
        (lambda: Probe(Discrete(3), look=lambda u: 3), "whole number in"),
        (lambda: Probe(Tuple([Discrete(2)] * 2), look=lambda u: (0, np.inf)), "infinite"),
        (lambda: Probe(Dict(a=Discrete(2)), look=lambda u: {"b": 0}), "parts of its space: 'a'"),
        (lambda: Probe(Dict(note=Text(5))), r"observation\['note'\] is a Text space"),
        (lambda: Probe(acts=Tuple([Discrete(2)])), "action space must be"),
        (lambda: Probe(acts=Box(0, np.inf, (1,))), "finite bounds"),
        (lambda: gymnasium.wrappers.NormalizeObservation(Probe()), "NormalizeObservation carries"),
        (lambda: gymnasium.wrappers.NormalizeReward(Probe()), "NormalizeReward carries"),
    ],
)
def test_a_mistake_is_named_and_every_copy_is_closed(named, maker, words):
    Probe.open = 0
    with pytest.raises(UserError, match=words):
        survey(named(maker), None)
    assert not Probe.open


class Centred(gymnasium.ObservationWrapper):
    mean = 0.0

    def observation(self, observation):
        self.mean += 0.01 * (observation - self.mean)
        return observation - self.mean


class Alternating(Probe):
    flipped = False

    def reset(self, **given):
        self.flipped = not self.flipped
        self.pay = lambda action: action == self.flipped
        return super().reset(**given)


def test_only_memory_of_earlier_episodes_is_refused(named):
    for maker, name in [(lambda: Centred(Probe()), "Centred"), (Alternating, "Alternating")]:
        with pytest.raises(UserError, match=f"{name}.* carries state"):
            survey(named(maker), None)
    with pytest.raises(UserError, match="a new environment each time"):
        survey(named(lambda env=Probe(): env), None)  # noqa: B008
    Probe.open, unseeded = 0, np.random.default_rng(0)
    for maker in (
        lambda: gymnasium.wrappers.FrameStackObservation(Probe(), 2),
        lambda: Probe(look=lambda _: unseeded.random(1), pay=lambda a: np.ones(1) if a else 1),
    ):
        assert survey(named(maker), None)[0]["dynamics"] == "real"
    assert not Probe.open


class Shared(Probe):
    """Pays 1 a step, unless another copy has changed the one list that they all use."""

    latest = [0.0]  # noqa: RUF012

    def reset(self, **given):
        result = super().reset(**given)
        self.latest[0] = own = self.np_random.random()
        self.pay = lambda _: self.latest[0] == own
        return result


def test_copies_that_share_state_play_one_at_a_time(named):
    config = load_section("rl", None).resolve(
        "tuned", named(Shared).environment, "sa", 0, {"steps": 200}
    )
    record = train(config, prepare(config.task)).record
    assert record["held_out"] == record["random_actions"] == 5
    assert survey(named(Probe))[0]["copies"] > 1


def test_an_episode_is_terminated_or_truncated_and_a_slot_restarts_alone(named):
    for limit, expected in [(3, (False, True)), (9, (True, False))]:
        config = named(Probe, max_steps=limit)
        with make_env(config) as env, RealEpisodes(config, describe(env)) as episodes:
            slots, actions = np.arange(2), np.zeros(2, int)
            episodes.reset(np.uint64([1, 2]))
            episodes.step(slots, actions)
            episodes.reset(np.uint64([3]), slots[1:])
            for _ in range(min(limit, 5) - 1):
                step = episodes.step(slots, actions)
        assert (step.terminated[0], step.truncated[0], step.ended[1]) == (*expected, False)


def test_a_package_in_the_working_folder_registers_its_id(named, tmp_path, monkeypatch):
    (tmp_path / "corridors").mkdir()
    (tmp_path / "corridors/__init__.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Hall-v0', 'corridors.envs:Hall', reward_threshold=15)\n"
    )
    (tmp_path / "corridors/envs.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv\nclass Hall(CartPoleEnv): pass\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    config = named("corridors:Hall-v0")
    assert survey(config, None)[0]["threshold"] == 15
    del gymnasium.registry["Hall-v0"]


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({}, 0.7),
        ({"max_steps": 100, "options": {"map_name": "4x4"}}, 0.7),
        ({"max_steps": 10}, None),
        ({"options": {"map_name": "8x8"}}, None),
    ],
)
def test_a_threshold_is_that_of_the_registered_task(named, settings, threshold):
    assert survey(named("FrozenLake-v1", **settings), None)[0]["threshold"] == threshold


@pytest.mark.parametrize(
    ("maker", "threshold"),
    [
        (lambda: gymnasium.make("FrozenLake-v1"), 0.7),
        (lambda: gymnasium.make("FrozenLake-v1", is_slippery=False), None),
        (lambda: gymnasium.make("FrozenLake-v1", max_episode_steps=9), None),
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make("FrozenLake-v1"), 0, 0.5), None),
    ],
)
def test_a_function_that_changes_the_task_loses_its_threshold(named, maker, threshold):
    assert survey(named(maker))[0]["threshold"] == threshold
