"""Runs that a release stored still open, and still give their recorded scores.

format-1/ holds runs of the default study. They are never regenerated.
"""

from pathlib import Path

import pytest

import metavqc
from metavqc.classification.data.datasets import load_dataset
from metavqc.classification.data.spec import FeatureSpec
from metavqc.store.runs import read_run
from metavqc.studies.rl.problem import EnvironmentProblem

STORED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("name", ["cartpole", "minigrid"])
def test_a_stored_policy_scores_as_it_did(name):
    run, policy = read_run(STORED / name), metavqc.load(STORED / name)
    problem = EnvironmentProblem(policy.config, run.arrays["champion"])
    score = problem.held_out(policy.weights, policy.config.held_out_episodes)["held_out"]
    assert score == pytest.approx(run.record["held_out"], rel=1e-3)
    assert policy.circuit(policy.make_env().reset(seed=0)[0]).all_qubits()


@pytest.mark.parametrize("name", ["searched", "tuned", "control"])
def test_a_stored_classifier_predicts_as_it_did(name):
    run, model = read_run(STORED / name), metavqc.load(STORED / name)
    test = load_dataset(FeatureSpec.parse(run.record["config"]["data"]), Path()).test
    stored = run.arrays["predictions"]["test_probabilities"]
    assert model.predict_proba(test.x) == pytest.approx(stored, abs=1e-9)
