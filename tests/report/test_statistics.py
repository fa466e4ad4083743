import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from metavqc.report import comparisons, proportions, statistics
from metavqc.report.classification.pictures import mean_roc
from metavqc.report.statistics import Estimate

scores = st.lists(st.integers(-5, 5), min_size=1, max_size=9).map(np.array)


def covers(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def test_the_mean_has_scipys_t_interval():
    values = [3.0, 9.0, 4.0, 1.0, 8.0]
    estimate = statistics.mean(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_one_seed_has_no_interval():
    assert str(statistics.mean([-0.0001])) == "0.000"
    assert statistics.interquartile_mean([np.array([1.0, 2.0, 6.0])]) == Estimate(3.0)


def test_the_interquartile_mean_ignores_the_outer_quarters_and_repeats():
    strata = [np.array([-100.0, 1, 2, 3]), np.array([4.0, 5, 6, 1000])]
    estimate = statistics.interquartile_mean(strata)
    assert estimate.low < estimate.value == 3.5 < estimate.high
    assert estimate == statistics.interquartile_mean(strata)


def test_the_bootstrap_resamples_within_each_environment():
    estimate = statistics.interquartile_mean([np.zeros(6), np.ones(6)])
    assert (estimate.low, estimate.value, estimate.high) == (0.5, 0.5, 0.5)


@given(scores, scores)
def test_the_probability_of_improvement_counts_every_pair(first, second):
    pairs = np.sign(first[:, None] - second[None]).mean()
    assert comparisons.improvement([(first, second)]).value == pytest.approx((pairs + 1) / 2)


@given(st.lists(scores, min_size=1, max_size=3))
def test_a_profile_is_the_share_at_or_above_each_threshold(strata):
    thresholds = np.arange(-6, 7)
    expected = np.mean([(s[:, None] >= thresholds).mean(0) for s in strata], axis=0)
    assert statistics.profile(strata, thresholds) == pytest.approx(expected)


@pytest.mark.parametrize(("seeds", "expected"), [(1, 0), (3, 0), (4, 1), (5, 1)])
def test_a_clean_sweep_is_clear_only_with_enough_seeds(seeds, expected):
    high, low = np.full(seeds, 500.0), np.full(seeds, 20.0)
    contests = [[(high, low)], [(low, high)], [(high, high)]]
    assert list(comparisons.tested(contests).sign) == [expected, -expected, 0]


@pytest.mark.parametrize("tasks", ["a", "abc"])
def test_equal_optimizers_rarely_get_a_winner(tasks):
    rng = np.random.default_rng(0)
    studies = [{m: {t: rng.normal(size=5) for t in tasks} for m in "uvwxyz"} for _ in range(60)]
    assert np.mean([comparisons.all_pairs(study).sign.any() for study in studies]) <= 0.07


def test_across_tasks_the_p_value_is_that_of_shuffling_within_each():
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(3, 10)) + np.repeat([0.7, 0], 5)).round()
    shuffled = rng.permuted(np.tile(scores, (20_000, 1, 1)), axis=-1)
    lead, leads = (
        abs(np.sign(s[..., :5, None] - s[..., None, 5:]).sum((-1, -2, -3)))
        for s in (scores, shuffled)
    )
    p = comparisons.p_value([(task[:5], task[5:]) for task in scores])
    assert np.mean(leads > lead) - 0.005 < p < np.mean(leads >= lead) + 0.005


@pytest.mark.parametrize("tasks", [1, 4])
def test_the_interval_of_an_improvement_covers_the_truth(tasks):
    draws = np.random.default_rng(0).normal(size=(300, tasks, 2, 5))
    found = [comparisons.improvement([(a + 1, b) for a, b in draw]) for draw in draws]
    assert 0.93 < covers(found, stats.norm.cdf(1 / np.sqrt(2))) < 0.995


def test_the_roc_curve_is_scikit_learns():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 40)
    ranks = (rng.normal(size=80) + labels).round(1)
    curve = mean_roc([{"test_y": labels, "test_ranks": np.c_[-ranks, ranks]}])
    false, true, _ = metrics.roc_curve(labels, ranks)
    assert curve.y[1:] == pytest.approx(np.interp(curve.x[1:], false, true))


def test_a_row_repeated_in_its_group_adds_no_certainty():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 20)
    hits = rng.random((2, 1, 40)) < 0.8
    once = proportions.paired_gain(*hits, labels, np.arange(40))
    thrice = proportions.paired_gain(*hits.repeat(3, -1), labels.repeat(3), np.arange(120) // 3)
    assert thrice.margins == pytest.approx(once.margins)


def test_curves_are_steps_and_a_stopped_run_keeps_its_score():
    x, mean, *_ = statistics.mean_curve([([1, 10, 20], [0, 4, 4]), ([2, 1000], [2, 8])])
    assert (x[0], x[-1]) == (2, 1000)
    assert mean.tolist() == [1 if at < 10 else 3 if at < 1000 else 6 for at in x]


@given(st.integers(1, 3000), st.floats(0, 1))
def test_one_seed_gives_wilsons_interval(samples, share):
    right = round(share * samples)
    estimate = proportions.proportion([right / samples], samples)
    expected = stats.binomtest(right, samples).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-9)


def test_agreeing_seeds_do_not_hide_the_splits_error_and_differing_ones_add_to_it():
    alone = proportions.proportion([0.75], 156)
    assert proportions.proportion([0.75] * 20, 156).margins == pytest.approx(alone.margins)
    assert proportions.proportion([0.7, 0.75, 0.8], 156).low < alone.low


def test_intervals_cover_the_truth_on_a_small_unbalanced_split():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [40, 110])
    balanced, aucs, f1s, gains = [], [], [], []
    for _ in range(300):
        score = rng.normal(size=150) + 1.2 * labels
        rival = 0.8 * (score - 1.2 * labels) + 0.6 * rng.normal(size=150) + 0.6 * labels
        hits, rival_hits = (score > 0.6) == labels, (rival > 0.3) == labels
        confusion = np.bincount(2 * labels + (score > 0.6), minlength=4).reshape(1, 2, 2)
        balanced.append(proportions.balanced_accuracy(confusion, np.array([40, 110])))
        area = metrics.roc_auc_score(labels, score)
        aucs.append(proportions.auc([area], np.array([40, 110])))
        f1s.append(proportions.f1_score(confusion[:, 1, 1], np.array([(~hits).sum()])))
        gains.append(proportions.paired_gain(hits[None], rival_hits[None], labels, np.arange(150)))
    assert balanced[-1].value == pytest.approx(metrics.balanced_accuracy_score(labels, score > 0.6))
    assert f1s[-1].value == pytest.approx(metrics.f1_score(labels, score > 0.6))
    recall = stats.norm.cdf(0.6)
    assert 0.92 < covers(balanced, recall) < 0.99
    assert 0.92 < covers(aucs, stats.norm.cdf(1.2 / np.sqrt(2))) < 0.99
    assert 0.92 < covers(f1s, 220 * recall / (220 * recall + 150 * (1 - recall))) < 0.995
    assert 0.92 < covers(gains, recall - stats.norm.cdf(0.3)) < 0.995


def test_a_perfect_score_is_still_uncertain():
    assert proportions.auc([1.0, 1.0], np.array([30, 30])).low < 0.99
    assert (
        proportions.balanced_accuracy(np.array([[[30, 0], [0, 30]]]), np.array([30, 30])).low < 0.95
    )


@pytest.mark.parametrize("wins", [3, 5, 6, 12])
def test_a_few_disagreements_are_clear_only_where_mcnemars_exact_test_agrees(wins):
    labels, rival = np.repeat([0, 1], 500), np.ones((1, 1000), bool)
    rival[0, :wins] = False
    gain = proportions.paired_gain(np.ones((1, 1000), bool), rival, labels, np.arange(1000))
    assert gain.low <= 0 or stats.binomtest(wins, wins).pvalue < 0.05
    assert gain.low > 0 or wins < 12
