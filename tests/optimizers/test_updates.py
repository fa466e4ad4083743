"""One update of each algorithm, on numbers that can be checked by hand."""

import cmaes
import numpy as np
import pytest
from pytest import approx
from threadpoolctl import threadpool_limits

from metavqc.optimizers import optimizer


class Dice:
    """Stands in for a generator: every normal variate is 1, and uniform ones repeat `uniform`."""

    def __init__(self, *uniform):
        self.uniform = uniform or (0.5,)

    def standard_normal(self, shape):
        return np.ones(shape)

    def standard_exponential(self, shape):
        return np.ones(shape)

    def random(self, shape):
        return np.resize(self.uniform, shape)

    def integers(self, high, size):
        return np.resize(np.arange(high), size)


def tell(search, candidates, fitness):
    """Scores `candidates` as if the optimizer had proposed them."""
    search._asked = np.array(candidates, dtype=float).reshape(len(fitness), -1)
    search.tell(fitness)


def rigged(name, *uniform, dims=1, **settings):
    search = optimizer(name, np.zeros(dims), **settings)
    search.rng = Dice(*uniform)
    return search


def test_sa_accepts_a_loss_within_the_temperature_and_cools():
    search = rigged("sa", spread=0, sigma=1, temperature=8, cooling_rate=0.5, stop_temperature=1.5)
    asked = []
    for score in (10, 3, -2, 0):  # losses of 7 at T = 8, 5 at T = 4 and 3 at T = 2
        assert not search.done
        asked.append(search.ask().item())
        search.tell([score])
    assert asked == [0, 1, 2, 2]
    assert (search.current.item(), search.temperature, search.done) == (1, 1, True)
    assert (search.best.item(), search.best_fitness) == (0, 10)


def test_sa_accepts_with_the_metropolis_probability():
    search = optimizer("sa", [0.0], temperature=2, cooling_rate=0)
    accepted = []
    for _ in range(4000):
        search.current_fitness = 1.0
        search.ask()
        search.tell([0.0])
        accepted.append(search.current_fitness == 0)
    assert np.mean(accepted) == approx(np.exp(-1 / 2), abs=0.025)


def test_pso_moves_three_particles():
    search = rigged("pso", population=3, inertia=0.5, cognitive=1, social=3)
    tell(search, [0, 2, 4], [1, 3, 2])
    assert search.ask().ravel() == approx([3, 2, 1])  # v = 3 · ½ · (2 − x)
    search.tell([0, 3, 5])
    # ½ · 3 + ½ · (0 − 3) + 1½ · (1 − 3) = −3;  1½ · (1 − 2) = −1½;  ½ · −3 = −1½
    assert search.ask().ravel() == approx([0, 0.5, -0.5])


def test_pso_follows_its_schedule_and_velocity_limit():
    search = rigged("pso", population=2, inertia=0, cognitive=0, social=[0.5, 2.5], iterations=3)
    moves = []
    for _ in range(4):
        tell(search, [0, 2], [0, 1])
        moves.append(search.ask()[0, 0])
    assert moves == approx([0.5, 1.5, 2.5, 2.5])
    search = rigged("pso", population=2, max_velocity=0.2)
    tell(search, [0, 2], [0, 1])
    assert search.ask().ravel() == approx([0.2, 2])


def test_a_diverging_swarm_stays_finite():
    search = optimizer("pso", [0.0], population=2, inertia=10)
    for _ in range(400):
        search.tell(-np.abs(search.ask()[:, 0]))
    assert np.isfinite(search.ask()).all()


@pytest.mark.parametrize("fitness", [[1, 2, 4, 0], [-3, -2, 0, -4], [1, 2, 4, np.nan]])
def test_aco_chooses_by_pheromone_and_reward(fitness):
    # Rewards ¼, ½, 1, 0 and pheromone ¾, 1, 1½, ½ give weights 3, 16, 96, 0 (in 64ths).
    spins = np.array([2.9, 3.1, 18.9, 19.1]) / 115
    search = rigged("aco", *spins, population=4, evaporation_rate=0.5, alpha=1, beta=2, sigma=0.5)
    tell(search, [10, 20, 30, 40], fitness)
    assert search.pheromone == approx([0.75, 1, 1.5, 0.5])
    assert search.ask().ravel() == approx([10.5, 20.5, 20.5, 30.5])


def test_aco_chooses_evenly_among_zero_rewards():
    search = rigged("aco", 0.2, 0.5, 0.8, population=3, sigma=0.5)
    tell(search, [10, 20, 30], [0, 0, 0])
    assert search.ask().ravel() == approx([10.5, 20.5, 30.5])


@pytest.mark.parametrize(("accept_worse", "expected"), [(True, 2), (False, 1)])
def test_ts_skips_a_tabu_neighbour(accept_worse, expected):
    search = rigged("ts", population=3, sigma=1, tabu_radius=0.5, accept_worse=accept_worse)
    tell(search, [0, 1, 5], [1, 5, 2])
    tell(search, [1.4, 2, 3], [9, 4, 3])  # 1.4 is within 0.5 of 1, and 4 is worse than 5
    assert search.ask().ravel() == approx([expected + 1] * 3)


def test_ts_forgets_the_oldest_point():
    search = rigged("ts", population=1, sigma=1, tabu_size=2)
    visited = []
    for point in (0, 1, 0, 2, 0):
        tell(search, [point], [1])
        visited.append(search.current.item())
    assert visited == [0, 1, 1, 2, 0]


def test_hs_improvises_and_replaces_the_worst():
    # Doubled, these are member 0 with chance 0.6, member 1 with 0.3, and member 1 with 0.9.
    settings = {"memory_rate": 0.8, "pitch_rate": 0.5, "bandwidth": 1, "spread": 7}
    search = rigged("hs", 0.3, 0.65, 0.95, dims=3, population=2, **settings)
    tell(search, [[1, 2, 3], [10, 20, 30]], [5, 3])
    # Copied; adjusted by ¾ of the way from −1 to 1; drawn afresh.
    assert search.ask()[0] == approx([1, 20.5, 7])
    search.tell([3])
    assert search.memory[1] == approx([10, 20, 30])
    search.ask()
    search.tell([4])
    assert search.memory[:2] == approx(np.array([[1, 2, 3], [1, 20.5, 7]]))


def test_hs_keeps_its_rates():
    settings = {"memory_rate": 0.8, "pitch_rate": 0.25, "bandwidth": 0.1}
    search = optimizer("hs", np.full(20_000, 50.0), population=2, **settings)
    tell(search, np.repeat([0, 1], 20_000), [0, 0])
    values = search.ask()[0]
    adjustments = (values - values.round())[(values < 2) & (values != values.round())]
    assert [np.mean(values == 0), np.mean(values == 1)] == approx([0.3, 0.3], abs=0.015)
    assert np.mean(values > 2) == approx(0.2, abs=0.015)
    assert np.quantile(adjustments, [0, 0.25, 1]) == approx([-0.1, -0.05, 0.1], abs=0.005)


def test_ga_keeps_the_elite_and_mutates_the_parents():
    search = rigged("ga", population=4, parents=2, sigma=0.5)
    tell(search, [10, 20, 30, 40], [1, 4, 2, 3])
    assert search.ask().ravel() == approx([20, 40.5, 20.5, 40.5])


def test_random_search_ignores_its_scores():
    search = rigged("random", population=2, spread=0.5)
    tell(search, [10, 20], [1, 2])
    assert search.ask().ravel() == approx([0.5, 0.5])


def test_spsa_steps_along_the_better_perturbations():
    search = rigged("spsa", 0.9, 0.9, 0.9, 0.1, dims=2, population=5, spread=0, sigma=0.5)
    assert search.ask() == approx(np.array([[0, 0], [1, 1], [1, -1], [-1, -1], [-1, 1]]) / 2)
    search.tell([0, 8, 2, 1, 1])  # differences 7 and 1, whose root mean square is 5
    assert search.ask()[0] == approx(0.3 * np.array([7 + 1, 7 - 1]) / 5 / 2)


def test_cma_moves_its_mean_to_the_weighted_better_half():
    search = optimizer("cma", [0.0], population=4)
    tell(search, [0, 1, 2, 3], [0, 1, 0, 0])
    assert search.strategy.mean == approx([1])
    tell(search, [0.8, 1.0, 1.2, 1.4], [1, 2, 4, 3])
    weights = np.log(2.5) - np.log([1, 2])
    assert search.strategy.mean == approx([np.average([1.2, 1.4], weights=weights)])


def test_diagonal_cma_samples_what_the_library_would():
    search = optimizer("cma", np.zeros(3), full_up_to=2)
    for _ in range(15):
        search.tell(-np.square(search.ask() * [1, 10, 100]).sum(axis=1))
    assert isinstance(search.strategy, cmaes.SepCMA)
    search.rng = np.random.RandomState(1)
    search.strategy.reseed_rng(1)
    assert search.ask() == approx(np.array([search.strategy.ask() for _ in range(32)]))


@pytest.mark.parametrize("full_up_to", [1, 2])
def test_cma_restarts_once_it_has_converged(full_up_to):
    search = optimizer("cma", np.zeros(2), population=8, full_up_to=full_up_to)
    widths = []
    for _ in range(200):
        batch = search.ask()
        search.tell(-np.square(batch - 1).sum(axis=1))
        widths.append(batch.std(axis=0).max())
    assert min(widths) < 1e-5 and np.diff(widths).max() > 0.1


@pytest.mark.parametrize("dims", [150, 12_000])
def test_cma_does_not_depend_on_blas_threads(dims):
    batches = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            search = optimizer("cma", np.zeros(dims), population=6, full_up_to=150)
            for _ in range(4):
                search.tell(-np.square(search.ask()).sum(axis=1))
            batches.append(search.ask().tobytes())
    assert batches[0] == batches[1]


def test_hybrid_keeps_the_elite_and_steps_or_jumps():
    # Uniform numbers of 0 make every step sigma / 3, and put every value in a jump.
    search = rigged("hybrid", 0.0, population=5, sigma=0.3, spread=7, jump_rate=0.5)
    tell(search, [10, 20, 30, 40, 50], [1, 5, 2, 3, 4])
    assert search.ask().ravel() == approx([20, 20.1, 20.1, 27, 27])


def test_hybrid_restarts_when_it_stalls_and_keeps_the_better_population():
    search = rigged("hybrid", population=2, sigma=1, spread=7, patience=1)
    tell(search, [10, 20], [1, 5])
    tell(search, [20, 21], [5, 5])
    assert search.ask().ravel() == approx([7, 7, 20, 21])
    for level, kept in ((4, 20), (6, 30)):
        for _ in range(2):
            tell(search, [30, 31, 20, 21], [level, 0, 5, 0])
        assert search.ask().ravel() == approx([7, 7, kept, kept + 1])
