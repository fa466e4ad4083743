"""The default classifier."""

import cirq
import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.svm import SVC

from metavqc import CircuitClassifier
from metavqc.schema import nest
from metavqc.studies.classification.config import Option
from metavqc.studies.classification.problem import DatasetProblem
from metavqc.studies.classification.weighted import DecayedWeights, folds


def xor(count, random_state):
    x = np.random.default_rng(random_state).uniform(-1, 1, (count, 2))
    return x, x.prod(axis=1) > 0


@pytest.mark.parametrize(
    "data",
    [
        make_moons(1250, noise=0.15, random_state=1),
        make_circles(1250, noise=0.1, factor=0.5, random_state=1),
        xor(1250, 1),
    ],
)
def test_the_defaults_match_an_svc_where_no_line_will_do(data):
    x, y = data
    ours, svc = (model.fit(x[:250], y[:250]) for model in (CircuitClassifier(), SVC()))
    assert ours.score(x[250:], y[250:]) > svc.score(x[250:], y[250:]) - 0.02
    record = ours.model_.record
    assert record["parameters"] == record["qubits"] * (2 + 1 + 1) + 1
    assert record["two_qubit_gates"] == record["qubits"] // 2
    assert record["evaluations"] <= ours.config_.evaluations


def test_a_line_gets_a_small_circuit_that_cirq_agrees_with():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    y = x[:, 0] > 0
    x[:, 0] += 2 * y
    model = CircuitClassifier(evaluations=1500).fit(x, y).model_
    assert model.record["qubits"] <= 2
    z = cirq.Simulator().simulate_expectation_values(model.circuit(x[0]), model.observables)
    assert model.decide([np.real(z)]) == pytest.approx(model.predict_proba(x[:1]), abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_gradient_is_that_of_the_penalised_fitness(section, classes):
    config = section.resolve("tuned", "wdbc", None, 0, {"layers": 2, "qubits": 3})
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 3)) * [1, 0, 3], np.arange(30) % classes
    genome, problem = DecayedWeights(config, Option(), x, classes), DatasetProblem(config, (x, y))
    vectors = genome.x0 + 1e-6 * np.concatenate([np.eye(len(genome.x0)), -np.eye(len(genome.x0))])
    fitness = problem.score(*genome.decode(vectors), (0, 0, 0, 1))[:, 0] - genome.penalty(vectors)
    slopes = problem.gradient(*genome.decode(genome.x0), np.arange(30), "cross_entropy", None)
    expected = np.subtract(*fitness.reshape(2, -1)) / 2e-6
    assert genome.vjp(genome.x0, slopes) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("rows", [5, 300, 9000])
def test_folds_part_no_group_and_keep_every_class(rows):
    rng = np.random.default_rng(rows)
    groups = np.concatenate([np.arange(3), rng.integers(rows, size=rows)])
    labels = np.concatenate([np.arange(3), rng.integers(2, size=rows)])  # one sample of class 2
    found = list(folds(labels, groups, 4))
    assert found
    for kept, held in found:
        assert not set(groups[kept]) & set(groups[held])
        assert set(labels[kept]) == {0, 1, 2} and len(kept) < 2000


@pytest.mark.parametrize(
    ("optimizer", "changes", "method", "ansatz"),
    [
        (None, {}, "lbfgs", "pairs"),
        (None, {"evaluations": 400, "circuit.layers": 2, "entangle": False}, "lbfgs", "pairs"),
        ("unentangled", {}, "unentangled", "pairs"),
        ("pso", {}, "pso", "reupload"),
        ("adam", {}, "adam", "reupload"),
        (None, {"shots": 100}, "cma", "reupload"),
        (None, {"backend": "qsim"}, "cma", "reupload"),
        (None, {"settings.sigma": 0.1}, "cma", "reupload"),
        (None, {"output_scale": 4}, "cma", "reupload"),
        (None, {"circuit.ansatz": "ring"}, "cma", "ring"),
    ],
)
def test_what_a_weighted_sum_cannot_do_goes_to_the_next_method(
    section, optimizer, changes, method, ansatz
):
    config = section.resolve("tuned", "wdbc", optimizer, 0, nest(changes))
    assert (config.method, config.circuit.ansatz) == (method, ansatz)
