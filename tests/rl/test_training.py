import functools
import json
import subprocess
import sys
import types

import cirq
import gymnasium
import numpy as np
import pytest

import metavqc
from metavqc import UserError
from metavqc.cli import main
from metavqc.engine.streams import HELD_OUT
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.description import describe
from metavqc.environments.real import make_env
from metavqc.environments.table import Table
from metavqc.optimizers import NAMES
from metavqc.store.files import write_arrays
from metavqc.store.journal import Journal
from metavqc.store.runs import read_run, write_run
from metavqc.studies.rl.problem import EnvironmentProblem
from metavqc.studies.rl.rollouts import Rollouts
from metavqc.studies.rl.train import train
from metavqc.studies.rl.verify import verify
from metavqc.training import resuming
from metavqc.training.selection import successive_halving

CARTPOLE, GRID = "CartPole-v1", "MiniGrid-Empty-5x5-v0"


def same(first, second):
    weights = [run.arrays["champion"]["weights"].tolist() for run in (first, second)]
    return repr(first.curve) == repr(second.curve) and weights[0] == weights[1]


@pytest.mark.parametrize("optimizer", NAMES)
def test_a_run_keeps_to_its_budget_and_repeats(task, optimizer):
    config, prepared = task(CARTPOLE, "tuned", optimizer, steps=200_000)
    run = train(config, prepared)
    assert 150_000 < run.record["steps"] <= 200_000
    assert run.curve["best"] == sorted(run.curve["best"])
    assert run.curve["best"][-1] == run.record["train_best"]
    assert same(run, train(config, prepared))
    assert not same(run, train(config.model_copy(update={"seed": 1}), prepared))


def test_the_paper_policies_have_the_paper_sizes(task):
    sizes = [train(*task(env, steps=2000)).record["weights"] for env in (CARTPOLE, GRID)]
    assert sizes == [24 + 2, 150 + 8 + 24]
    wider = task(GRID, steps=2000, view_size=7, bond_dimension=2, layers=2)
    assert train(*wider).record["weights"] == (2 * 147 + 8) * 4 + 48


@pytest.mark.parametrize(("environment", "level"), [(CARTPOLE, 490), (GRID, 0.95)])
def test_the_default_run_solves_its_task_in_the_real_environment(
    task, tmp_path, environment, level
):
    write_run(tmp_path, train(*task(environment, "tuned", seed=100)))
    assert read_run(tmp_path).record["held_out"] >= level
    model, rng = metavqc.load(tmp_path), np.random.default_rng(0)
    env, total, over = model.make_env(), 0, False
    observation, _ = env.reset(seed=0)
    while not over:
        observation, reward, terminated, truncated, _ = env.step(model.act(observation, rng))
        total, over = total + reward, terminated or truncated
    assert total >= level
    simulator = cirq.Simulator(dtype=np.complex128)
    expected = simulator.simulate_expectation_values(model.circuit(observation), model.observables)
    np.testing.assert_allclose(model.expectations([observation])[0], np.real(expected), atol=1e-9)
    assert "OPENQASM" in model.circuit(observation).to_qasm()
    with pytest.raises(UserError, match=r"must have shape \(.*\), not \(3,\)"):
        model.act([1, 2, 3], rng)
    assert model.action_probabilities([]).shape == (0, len(model.observables))
    assert verify(tmp_path)["ok"]


def test_verify_catches_a_program_that_is_not_the_circuit(task, tmp_path):
    run = train(*task(CARTPOLE, steps=5000))
    gates = run.arrays["champion"]["program_gates"].copy()
    gates["offset"] += 0.01
    run.arrays["champion"]["program_gates"] = gates
    write_run(tmp_path, run)
    assert not verify(tmp_path)["ok"]


@pytest.mark.parametrize("backend", ["qsim", "cirq"])
@pytest.mark.parametrize(("environment", "steps"), [(CARTPOLE, 250), (GRID, 500)])
def test_backends_train_the_same_run(task, backend, environment, steps):
    settings = {"steps": steps, "episodes": 2, "spread": 0.05}
    fast = train(*task(environment, optimizer="sa", **settings))
    assert same(fast, train(*task(environment, optimizer="sa", backend=backend, **settings)))


def test_training_sees_neither_held_out_episodes_nor_the_exact_return(task, monkeypatch):
    draws, play = [], Rollouts.__call__
    monkeypatch.setattr(
        Rollouts, "__call__", lambda self, W, d: draws.append(d) or play(self, W, d)
    )
    monkeypatch.setattr(Table, "expected_return", None)
    monkeypatch.setattr(EnvironmentProblem, "held_out", lambda *_: {"held_out": 0})
    train(*task(GRID, "tuned", steps=100_000))
    assert len(draws) > 2
    assert all(generation != HELD_OUT for _, generation, _, _ in draws)


def test_successive_halving_finds_the_best_within_its_budget():
    rng, spent = np.random.default_rng(0), []

    def play(W, episodes):
        spent.append(10 * episodes * len(W))
        returns = W[:, 0] + rng.normal(size=len(W)) / episodes**0.5
        return np.stack([returns, np.full(len(W), 10 * episodes)], axis=1)

    W = np.arange(20.0)[:, None] / 4
    assert successive_halving(W, play, lambda: 50_000 - sum(spent), 10) == [4.75]
    assert 40_000 < sum(spent) <= 50_000


def test_a_budget_in_seconds_replaces_the_one_in_steps(task):
    run = train(*task(CARTPOLE, seconds=0.05))
    assert run.record["steps"] != run.record["config"]["steps"]
    assert run.times["seconds"] >= 0.05


@pytest.mark.parametrize("environment", [CARTPOLE, GRID])
def test_shots_add_noise_that_repeats(task, tmp_path, environment):
    noisy = task(environment, "tuned", steps=20_000, shots=4, max_steps=40)
    run = train(*noisy)
    assert same(run, train(*noisy))
    assert not same(run, train(*task(environment, "tuned", steps=20_000, max_steps=40)))
    assert run.record["held_out_episodes"] >= 100
    write_run(tmp_path, run)
    assert verify(tmp_path)["ok"]


@pytest.mark.parametrize("optimizer", ["sa", "cma"])
def test_an_interrupted_run_resumes_to_the_identical_result(task, tmp_path, monkeypatch, optimizer):
    config, prepared = task(CARTPOLE, "tuned", optimizer, steps=60_000, episodes=2)
    calls, play = [], Rollouts.__call__

    def mortal(self, W, draw):
        calls.append(draw)
        if len(calls) == deadline:
            raise KeyboardInterrupt
        return play(self, W, draw)

    monkeypatch.setattr(Rollouts, "__call__", mortal)
    monkeypatch.setattr(resuming, "Journal", functools.partial(Journal, interval=0))
    deadline = None
    whole = train(config, prepared)
    needed, deadline = len(calls), len(calls) * 5 // 4
    with pytest.raises(KeyboardInterrupt):
        train(config, prepared, checkpoint=tmp_path)
    resumed = train(config, prepared, checkpoint=tmp_path)
    assert resumed.record == whole.record
    assert same(resumed, whole)
    assert len(calls) <= 2 * needed + 4


@pytest.mark.parametrize(
    "environment", ["Acrobot-v1", "Pendulum-v1", "FrozenLake-v1", "MiniGrid-Empty-Random-5x5-v0"]
)
def test_other_environments_train_and_verify(task, tmp_path, monkeypatch, environment):
    monkeypatch.setattr("metavqc.environments.survey._RANDOM_STEPS", 1)
    settings = {"steps": 600, "max_steps": 12, "episodes": 2, "held_out_episodes": 100}
    write_run(tmp_path, train(*task(environment, "tuned", **settings)))
    model = metavqc.load(tmp_path)
    env = model.make_env()
    assert env.action_space.contains(model.act(env.reset(seed=0)[0], np.random.default_rng(0)))
    assert verify(tmp_path)["ok"]


def test_the_example_environment_and_circuit_learn(task, tmp_path, examples):
    own = {"circuit": "examples.my_circuit:circuit", "steps": 20_000, "population": 20}
    config, prepared = task("examples.my_environment:Corridor", "tuned", "ga", parents=4, **own)
    assert len(config.plugins()) == 2
    run = train(config, prepared)
    assert run.record["held_out"] > 0.8 > 0.6 > run.record["random_actions"]
    write_run(tmp_path, run)
    assert verify(tmp_path)["ok"]


def test_a_training_run_imports_no_heavy_library(task, tmp_path):
    config, prepared = task(GRID, steps=2000)
    write_arrays(tmp_path / "task.npz", prepared)
    code = (
        "import sys, pathlib; from metavqc.studies.rl.train import Config, train;"
        "from metavqc.store.files import read_arrays;"
        "train(Config.model_validate_json(sys.argv[1]), read_arrays(pathlib.Path('task.npz')));"
        "print(*{'cirq', 'gymnasium', 'minigrid', 'pandas', 'sympy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, config.model_dump_json()]
    assert not subprocess.check_output(command, cwd=tmp_path).strip()


class Dial(gymnasium.Env):
    """Pays for saying whether a scalar is above a half. An episode never ends by itself."""

    observation_space = gymnasium.spaces.Box(0, 1, shape=())
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        reward = float(action == (getattr(self, "value", 0) > 0.5))
        self.value = self.np_random.random()
        return np.array(self.value), reward, False, False, {}


@pytest.fixture
def own(monkeypatch):
    """A module of plug-ins."""
    module = types.ModuleType("own")
    module.Dial, module.long = Dial, lambda: gymnasium.wrappers.TimeLimit(Dial(), 1500)
    module.elsewhere = lambda qubits, x: cirq.Circuit(cirq.rx(x[0])(cirq.GridQubit(0, 0)))
    module.blind = lambda qubits, x: cirq.Circuit(cirq.rz(x[0])(qubits[0]))
    monkeypatch.setitem(sys.modules, "own", module)


def test_a_scalar_observation_and_an_own_time_limit_are_kept(task, own):
    run = train(*task("own:Dial", "tuned", "cma", steps=30_000, max_steps=10))
    assert run.record["held_out"] > 8
    assert describe(make_env(EnvironmentConfig(environment="own:long"))).max_steps == 1500
    assert describe(make_env(EnvironmentConfig(environment="BabyAI-GoToObj-v0"))).max_steps > 0


@pytest.mark.parametrize(("name", "words"), [("elsewhere", "not among"), ("blind", "no input")])
def test_a_circuit_that_could_learn_nothing_is_refused(task, own, name, words):
    with pytest.raises(UserError, match=words):
        task("own:Dial", "tuned", circuit=f"own:{name}")


def run_command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["rl", *map(str, arguments)])
    return stop.value.code


def test_the_command_repeats_byte_for_byte_and_replaces_no_other_run(tmp_path, capsys):
    for name in ("a", "b", "b"):
        assert not run_command(
            CARTPOLE, "--out", tmp_path / name, "--steps", 9000, "--optimizer", "PSO"
        )
    assert "held-out return" in capsys.readouterr().out
    for name in ("run.json", "curve.csv", "champion.npz"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert run_command(CARTPOLE, "--out", tmp_path / "a", "--steps", 8000) == 1
    assert "--force" in capsys.readouterr().err
    assert json.loads((tmp_path / "a/run.json").read_text())["config"]["steps"] == 9000
    (tmp_path / "curve.csv").write_text("mine")
    assert run_command(CARTPOLE, "--out", tmp_path, "--steps", 8000) == 1
    assert (tmp_path / "curve.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["NoSuch-v0"], "cannot make the environment NoSuch-v0"),
        ([CARTPOLE, "--optimizer", "pzo"], "valid choices: sa, pso"),
        ([CARTPOLE, "--preset", "best"], "valid choices: paper, tuned"),
        ([CARTPOLE, "--set", "layer=2"], "did you mean 'layers'"),
        ([CARTPOLE, "--set", "population=-1"], "population: should be greater"),
        ([CARTPOLE, "--set", "qubits=40"], "less than or equal to 28"),
        ([CARTPOLE, "--set", "view_size=5"], "view_size is for MiniGrid"),
        ([GRID, "--set", "view_size=4"], "view_size"),
        ([CARTPOLE, "--backend", "gpu"], "'fast', 'qsim' or 'cirq'"),
        ([CARTPOLE, "--steps", "5"], "too few to score one"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys, arguments, words):
    assert run_command(*arguments, "--out", tmp_path / "run") == 1
    error = capsys.readouterr().err
    assert words in error
    assert error.count("\n") == 1
    assert not (tmp_path / "run").exists()
