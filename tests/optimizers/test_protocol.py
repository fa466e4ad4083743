"""What holds for every optimizer."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metavqc
from metavqc import UserError
from metavqc.optimizers import NAMES, optimizer, resolve_settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every = pytest.mark.parametrize("name", NAMES)


def sphere(batch):
    return -np.square(batch - 1).sum(axis=1)


def rosenbrock(batch):
    head, tail = batch[:, :-1], batch[:, 1:]
    return -(100 * (tail - head**2) ** 2 + (1 - head) ** 2).sum(axis=1)


def history(search, fitness, budget):
    """The first `budget` candidates."""
    batches, count = [], 0
    while count < budget:
        batches.append(search.ask())
        search.tell(fitness(batches[-1]))
        count += len(batches[-1])
    return np.concatenate(batches)[:budget]


@every
def test_keeps_the_public_contract(name):
    metavqc.check_optimizer(name)


@pytest.mark.parametrize("fitness", [sphere, rosenbrock])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "random"])
def test_defaults_beat_random_search_on_an_equal_budget(name, fitness):
    for seed in range(3):
        ours, control = (
            fitness(history(optimizer(which, np.zeros(8), seed=seed), fitness, 2000)).max()
            for which in (name, "random")
        )
        assert ours > control


@every
@settings(max_examples=12)
@given(
    scores=st.lists(st.floats(), min_size=1, max_size=9),
    dims=st.sampled_from([1, 2, 25]),
    bounded=st.booleans(),
)
def test_any_scores_leave_candidates_finite_and_within_bounds(name, scores, dims, bounded):
    low, high = np.linspace(-0.3, 0, dims), np.linspace(0.2, 0, dims)
    search = optimizer(name, np.zeros(dims), bounds=(low, high) if bounded else None)
    told = []
    for step in range(12):
        batch = search.ask()
        assert batch.dtype == np.float64 and batch.flags.c_contiguous
        assert np.isfinite(batch).all()
        assert not bounded or ((batch >= low) & (batch <= high)).all()
        fitness = np.resize(np.roll(scores, step), len(batch))
        search.tell(fitness)
        told.extend(fitness[np.isfinite(fitness)])
    assert search.best_fitness == max(told, default=-np.inf)


@every
def test_still_climbs_when_a_third_of_the_scores_fail(name):
    rng = np.random.default_rng(0)

    def flaky(batch):
        faults = rng.choice([np.nan, np.inf, -np.inf], len(batch))
        return np.where(rng.random(len(batch)) < 1 / 3, faults, sphere(batch))

    search = optimizer(name, np.zeros(3))
    history(search, flaky, 1500)
    assert search.best_fitness == sphere(search.best[None])[0] > -0.3


@every
def test_repeats_from_its_seed_and_only_from_it(name):
    first, again, other = (
        history(optimizer(name, np.zeros(30), seed=seed), sphere, 200) for seed in (3, 3, 4)
    )
    assert first.tobytes() == again.tobytes() != other.tobytes()


@every
def test_shares_no_array_with_its_caller(name):
    x0, low, high = np.zeros(3), np.full(3, -2.0), np.full(3, 2.0)
    search = optimizer(name, x0, bounds=(low, high))
    twin = optimizer(name, x0.copy(), bounds=(-2, 2))
    for _ in range(5):
        batch = search.ask()
        assert np.array_equal(batch, twin.ask())
        fitness = sphere(batch)
        fitness[1::3] = np.nan
        before = batch.copy(), fitness.copy()
        twin.tell(fitness.copy())
        search.tell(fitness)
        search.ask()
        np.testing.assert_array_equal(batch, before[0])
        np.testing.assert_array_equal(fitness, before[1])
        batch[:] = fitness[:] = 99
    assert not x0.any() and (low == -2).all() and (high == 2).all()


@every
def test_first_candidates_follow_spread(name):
    steps = {"sigma": 1e-9}
    normal = optimizer(name, np.full(2000, 3.0), spread=0.01, **steps).ask()
    assert normal.mean() == pytest.approx(3, abs=1e-3)
    assert normal.std() == pytest.approx(0.01, rel=0.05)
    uniform = optimizer(name, np.full(2000, 3.0), spread=None, bounds=(2, 6), **steps).ask()
    assert np.quantile(uniform, [0.25, 0.5, 0.75]) == pytest.approx([3, 4, 5], abs=0.15)


@every
def test_resolved_settings_are_json_and_resolve_to_themselves(name):
    resolved = resolve_settings(name.upper(), {"sigma": 0.25})
    assert resolve_settings(name, json.loads(json.dumps(resolved))) == resolved
    assert resolved.get("sigma") == (None if name in ("pso", "hs", "random") else 0.25)


def test_asking_twice_gives_the_same_batch():
    search = optimizer("random", [0.0])
    assert np.array_equal(search.ask(), search.ask())


def test_a_refused_tell_loses_nothing():
    search = optimizer("ga", [0.0], population=3)
    with pytest.raises(UserError, match=r"call ask\(\) before"):
        search.tell([1, 2, 3])
    batch = search.ask()
    for fitness in ([1, 2], [[1], [2], [3]], 1.0):
        with pytest.raises(UserError, match="one number for each of the 3 candidates"):
            search.tell(fitness)
    with pytest.raises(UserError, match="fitness should hold real numbers"):
        search.tell(["a", "b", "c"])
    search.tell([1, 3, 2])
    assert (search.best, search.best_fitness) == (batch[1], 3)
    with pytest.raises(UserError, match=r"call ask\(\) before"):
        search.tell([1, 2, 3])


@pytest.mark.parametrize(
    ("name", "x0", "options", "message"),
    [
        ("psoo", [0], {}, "did you mean 'pso'.*sa, pso, aco"),
        ("pso", [], {}, "x0 should be a vector"),
        ("pso", 5, {}, "x0 should be a vector"),
        ("pso", [[0, 1]], {}, r"shape \[1, 2\]"),
        ("pso", [np.nan], {}, "x0 should hold finite"),
        ("pso", ["a"], {}, "x0 should hold real"),
        ("pso", [0, 0], {"bounds": (1, 0)}, "low ≤ high"),
        ("pso", [0, 0], {"bounds": (None, 1)}, "±inf for an open side"),
        ("pso", [0, 0], {"bounds": 1}, r"\(low, high\)"),
        ("pso", [0, 0], {"bounds": ([0, 0, 0], 1)}, "vector of 2 numbers"),
        ("pso", [0, 2], {"bounds": (0, 1)}, r"x0\[1\] = 2 lies outside"),
        ("pso", [0], {"spread": None}, "must be finite"),
        ("pso", [0], {"spread": None, "bounds": (0, np.inf)}, "must be finite"),
        ("pso", [0], {"seed": -1}, "seed should be"),
        ("pso", [0], {"population": -5}, "population: should be greater"),
        ("pso", [0], {"populaton": 5}, "did you mean 'population'"),
        ("pso", [0], {"inertia": [1, 2, 3]}, r"inertia: .*\[start, end\]"),
        ("pso", [0] * 1000, {"population": 10**6}, "limit of 20,000,000"),
        ("ga", [0], {"population": 5, "parents": 10}, r"parents \(10\) cannot exceed"),
        ("sa", [0], {"sigma": np.inf}, "sigma: should be a finite number"),
        ("json:loads", [0], {}, "not a subclass"),
        ("metavqc:Optimizer", [0], {}, "must define propose and update"),
    ],
)
def test_misuse_names_its_cause(name, x0, options, message):
    with pytest.raises(UserError, match=message):
        optimizer(name, x0, **options)


def test_a_fault_in_settings_starts_with_where_they_are():
    with pytest.raises(UserError, match=r"^rl\.pso\.population: "):
        resolve_settings("pso", {"population": 0}, "rl.pso")
    with pytest.raises(UserError, match=r"^rl\.nope: unknown optimizer"):
        resolve_settings("nope", {}, "rl.nope")


def test_settings_import_one_algorithm_and_nothing_heavy():
    code = (
        "import sys; from metavqc.optimizers import resolve_settings; resolve_settings('cma', {});"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in NAMES if f"metavqc.optimizers.{name}" in loaded] == ["cma"]
    assert not {"cmaes", "scipy", "numba", "cirq"} & set(loaded)
