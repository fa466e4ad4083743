"""Derivatives through every encoder and head, and the statistics of shots."""

import numpy as np
import pytest
from scipy import stats

from metavqc.engine.streams import episode_keys, sample_means
from metavqc.models.heads import Linear
from metavqc.models.model import Model
from metavqc.params import load_section
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.prepare import prepare


def assert_gradient(model, rows):
    rng = np.random.default_rng(0)
    w = model.start + 0.3 * rng.normal(size=len(model.start))
    weights = rng.normal(size=model(w[None], rows[None])[0].shape)
    steps = 1e-6 * np.eye(len(w))
    ahead, behind = ((model(w + s, rows[None]) * weights).sum(axis=(1, 2)) for s in (steps, -steps))
    expected = (ahead - behind) / 2e-6
    assert np.abs(expected).max() > 0.01
    assert model.gradient(w, rows, lambda outputs: weights) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"encoding": "angle", "qubits": 2},
        {"encoding": "mps", "qubits": 2},
        {"encoding": "mps", "qubits": 2, "bond_dimension": 3, "site_scale": 0.5},
        {"encoding": "classical"},
        {"encoding": "reupload", "layers": 3},
    ],
)
def test_every_trained_number_of_a_policy_has_its_derivative(policy):
    task = load_section("rl", None).resolve("tuned", "CartPole-v1", overrides=policy).task
    assert_gradient(
        Agent(task.policy, prepare(task)).model, np.random.default_rng(1).normal(size=(5, 4))
    )


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_linear_head_has_its_derivative(outputs):
    assert_gradient(
        Model(None, head=Linear(4, outputs)), np.random.default_rng(1).normal(size=(5, 4))
    )


@pytest.mark.parametrize(
    ("shots", "p"), [(1, 0.3), (16, 0.9), (40, 0.3), (1024, 0.004), (1024, 0.6), (10**9, 0.5)]
)
def test_shots_are_binomial(shots, p):
    keys = episode_keys((0, 0, 0, 1), 200)[:, 0].copy()
    ups = np.rint((sample_means(np.full((200, 100, 2), 2 * p - 1), shots, keys) + 1) * shots / 2)
    cuts = np.unique(stats.binom.ppf(np.linspace(0.02, 0.98, 25), shots, p))
    assert (ups[..., None] <= cuts).mean(axis=(0, 1, 2)) == pytest.approx(
        stats.binom.cdf(cuts, shots, p), abs=0.008
    )
