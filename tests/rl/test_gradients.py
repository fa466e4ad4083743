"""PPO and REINFORCE: their gradients against finite differences, and that they learn."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import norm

import metavqc
from metavqc.callables import name_of
from metavqc.engine.streams import episode_keys
from metavqc.store.journal import Journal
from metavqc.studies.rl.critic import FourierCritic
from metavqc.studies.rl.gradients import PolicyGradient
from metavqc.studies.rl.problem import EnvironmentProblem
from metavqc.training.genomes import Weights


class Switches(gymnasium.Env):
    """Pays for each of two switches that is set to the sign of its value."""

    observation_space = gymnasium.spaces.Box(-1, 1, (2,), np.float64)
    action_space = gymnasium.spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 2)
        return self.x, {}

    def step(self, action):
        return self.x, float((action == (self.x > 0)).sum()), True, False, {}


def setup(task, environment, name, **settings):
    environment = name_of(environment)
    config, prepared = task(environment, "tuned", name, max_steps=12, **settings)
    problem = EnvironmentProblem(config, prepared)
    trainer = PolicyGradient(problem.rollouts.episodes, name, config.settings)
    genome, rng = Weights(problem.agent.model), np.random.default_rng(0)
    w, own = genome.x0 + 0.3 * rng.normal(size=len(genome.x0)), trainer.actions.start
    batch = trainer.play(genome.model, w, own, episode_keys((0, 0, 0, 12), 1)[0], rng)
    return trainer, genome, np.concatenate([w, own]), batch


@pytest.mark.parametrize("name", ["ppo", "reinforce"])
@pytest.mark.parametrize("environment", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", Switches])
def test_the_gradient_is_that_of_the_published_objective(task, environment, name):
    trainer, genome, played, batch = setup(task, environment, name, entropy=0.1)
    rng, dims = np.random.default_rng(1), len(genome.x0)
    advantages, branches = rng.normal(size=len(batch.before)), trainer.episodes.spaces.branches

    def likelihoods(trained):
        outputs = genome.model(trained[None, :dims], batch.rows[None, batch.before])[0]
        if len(trained) > dims:
            actions = norm(outputs, np.exp(trained[dims:]))
            return actions.logpdf(batch.choices).sum(axis=1), actions.entropy().sum(axis=1)
        parts = np.split(outputs, np.cumsum(branches or [])[:-1].astype(int), axis=1)
        logs = np.hstack([log_softmax(part, axis=1) for part in parts])
        return np.take_along_axis(logs, batch.choices, 1).sum(1), -(np.exp(logs) * logs).sum(1)

    def objective(trained):
        logs, entropies = likelihoods(trained)
        ratios = np.exp(logs - likelihoods(played)[0])
        clipped = np.minimum(ratios * advantages, ratios.clip(0.8, 1.2) * advantages)
        return np.mean((clipped if name == "ppo" else logs * advantages) + 0.1 * entropies)

    # PPO's later steps are taken away from the policy that played, where the clip acts.
    at = played + (0.1 * rng.normal(size=len(played)) if name == "ppo" else 0)
    expected = [(objective(at + s) - objective(at - s)) / 2e-6 for s in 1e-6 * np.eye(len(at))]
    steps = np.arange(len(advantages))
    assert np.abs(expected).max() > 0.01
    assert trainer.gradient(genome, at, batch, steps, advantages, rng) == pytest.approx(
        expected, abs=1e-6
    )


def test_reinforce_weighs_each_step_by_its_discounted_return(task):
    trainer, _, _, batch = setup(task, "CartPole-v1", "reinforce", discount=0.9)
    critic = FourierCritic(trainer.episodes.spaces, 0)
    expected = np.empty(len(batch.slots))
    for slot in range(12):
        steps = np.flatnonzero(batch.slots == slot)
        expected[steps] = (1 - 0.9 ** np.arange(len(steps), 0, -1)) / 0.1
    found = trainer.advantages(batch, critic, critic.start)[0]
    assert found == pytest.approx((expected - expected.mean()) / expected.std())


@pytest.mark.parametrize("name", ["ppo", "reinforce"])
def test_they_learn_within_the_budget_and_repeat(name):
    runs = [metavqc.train_policy(Switches, optimizer=name, steps=20_000).record for _ in "ab"]
    assert runs[0] == runs[1] and 18_000 < runs[0]["steps"] <= 20_000
    assert runs[0]["held_out"] > 1.8 > 1 > runs[0]["random_actions"]


def test_ppo_resumes_to_the_identical_result(tmp_path, monkeypatch):
    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr("metavqc.training.resuming.Journal", partial(Journal, interval=0))
    monkeypatch.setattr("metavqc.training.loop._PROGRESS_EVERY", 0)
    options = {"optimizer": "ppo", "steps": 12_000, "max_steps": 20}
    with pytest.raises(KeyboardInterrupt):
        metavqc.train_policy("Pendulum-v1", out=tmp_path, progress=interrupt, **options)
    played, play = [], PolicyGradient.play
    monkeypatch.setattr(PolicyGradient, "play", lambda *given: played.append(1) or play(*given))
    resumed = metavqc.train_policy("Pendulum-v1", out=tmp_path, **options).record
    assert len(played) <= 7
    assert resumed == metavqc.train_policy("Pendulum-v1", **options).record
