"""Sentences and cells from made-up records whose right reading is known."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from metavqc.report import runs
from metavqc.report.classification import findings as said_of_classifiers
from metavqc.report.classification import summary as classifiers
from metavqc.report.rl import findings
from metavqc.report.rl.summary import across_environments, make_cells
from metavqc.store.runs import Run, write_run


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(study, made):
    folders = [Path(tempfile.mkdtemp(dir=".")) for _ in made]
    for folder, run in zip(folders, made, strict=True):
        write_run(folder, run)
    return runs.collect(study, folders)


def rl_run(optimizer, seed, held_out, preset="tuned", environment="Pole", best=None, **more):
    task = {"environment": environment, "policy": {"encoding": "angle"}}
    config = {"preset": preset, "optimizer": optimizer, "seed": seed, "task": task}
    best = best or [held_out] * 3
    scores = {"train_best": best[-1], "held_out": held_out, "random_actions": 20}
    spent = {"steps": 9000, "episodes": 300, "evaluations": 100, "best_possible": 500}
    curve = {"episodes": [3, 30, 300], "steps": [10, 1000, 9000], "best": best}
    record = {"config": config, **scores, **spent, **more}
    return Run(record, curve, times={"curve": [0.1, 0.2, 0.4]})


def rl_cells(returns, **more):
    records = [
        rl_run(optimizer, seed, value, **more)
        for optimizer, values in returns.items()
        for seed, value in enumerate(values)
    ]
    return make_cells(table("rl", records), {})


def verdict(returns):
    cells = rl_cells(returns)
    return " ".join([*findings.headlines(cells), *findings.environment_verdicts(cells)])


def test_a_tie_is_called_a_tie():
    text = verdict({"sa": [500] * 5, "ga": [500, 500, 500, 500, 499.99], "ts": [9, 8, 7, 6, 5]})
    assert "SA and GA tie at a mean held-out return of 500.0" in text
    assert "They are clearly ahead of TS." in text
    assert "no single optimizer is clearly ahead" in text


def test_a_higher_mean_alone_is_no_win():
    text = verdict({"sa": [500, 20, 30, 40, 50], "ga": [25, 35, 45, 55, 65]})
    assert "SA has the highest mean" in text
    assert "not clearly ahead of any other" in text


def test_a_clear_lead_is_named():
    text = verdict({"sa": [1, 2, 3, 4, 5], "mine:Own": [400, 410, 420, 430, 440]})
    assert "clear in 1 of 1 case: mine:Own on Pole" in text


@pytest.mark.parametrize("seeds", [1, 3])
def test_few_seeds_claim_no_lead(seeds):
    text = verdict({"sa": [20] * seeds, "ga": [500] * seeds})
    assert "too few to tell" in text
    assert "clearly" not in text


def test_only_the_paper_preset_is_set_against_table_ii():
    returns = {"aco": [500, 490, 480, 470, 460], "ts": [80, 85, 90, 95, 100]}
    paper = rl_cells(returns, preset="paper", environment="CartPole-v1")
    assert next(findings.against_published(paper)) == (
        "Our P_max cannot be told from Table II's for TS; it is higher for ACO."
    )
    assert rl_cells(returns, environment="CartPole-v1").published_p_max.isna().all()


def test_table_ii_metrics_by_hand():
    bests = [[100, 400, 480], [450, 500, 500], [50, 60, 70]]
    made = [rl_run("pso", seed, [450, 260, 70][seed], best=best) for seed, best in enumerate(bests)]
    cells = make_cells(table("rl", made), {"levels": {"Pole": 400}})
    (cell,) = cells.itertuples()
    assert cell.learning_speed.value == pytest.approx((30 + 3 + 300) / 2 / 400)
    assert cell.steps_to_level.value == (1000 + 10 + 9000) / 2
    assert cell.seconds_to_level.value == pytest.approx(0.35)
    assert cell.stability.value == pytest.approx(np.sqrt((130**2 + 150**2 + 280**2) / 3))
    assert (cell.p_max.value, cell.held_out.value) == (350, 260)
    assert (cell.seeds_reached, cell.seeds_solved) == (2, 1)
    assert across_environments(cells).adaptability[0] == pytest.approx((260 - 20) / (500 - 20))


def test_returns_below_random_play_are_not_normalised_upside_down():
    cells = rl_cells({"sa": [-900], "ga": [-800]}, best_possible=None, random_actions=-700)
    assert across_environments(cells).empty


def classifier(method, val, test, dataset="breastmnist", classes=(0, 1)):
    def scores(right):
        confusion = [[right, 100 - right], [100 - right, right]]
        return {
            "accuracy": right / 100,
            "balanced_accuracy": right / 100,
            "auc": 0.9,
            "confusion": confusion,
            "samples": 200,
        }

    data = {"dataset": dataset, "classes": list(classes), "features": 8}
    names = {"preset": "paper", "method": method, "reading": None, "seed": 0}
    config = {**names, "data": data, "circuit": {}, "control": None, "optimizer": "pso"}
    record = {"config": config, "class_names": ["a", "b"], "val": scores(val), "test": scores(test)}
    record |= {
        "features_read": [0],
        "qubits": 1,
        "gates": 2,
        "effective_gates": 2,
        "evaluations": 1,
    }
    labels = np.repeat([0, 1], 100)
    right = np.tile(np.arange(100) < test, 2)
    predictions = {"test_y": labels, "test_predicted": np.where(right, labels, 1 - labels)}
    return Run(record, {"evaluations": [1], "best": [0.5]}, {"predictions": predictions})


def classifier_cells(*made):
    return classifiers.make_cells(table("classification", made), {})


def headline(*made):
    cells = classifier_cells(*made)
    return next(said_of_classifiers.headlines(cells, said_of_classifiers.contrasts(cells), []))


def test_the_winner_is_chosen_on_validation_data_and_reported_on_test_data():
    text = headline(classifier("adam", val=90, test=60), classifier("pso-80", val=80, test=99))
    assert "0.600 on breastmnist (Adam, paper)" in text


def test_a_validation_tie_is_not_broken_by_the_test_split():
    text = headline(classifier("adam", val=90, test=99), classifier("pso-80", val=90, test=60))
    assert "0.600 to 0.990 on breastmnist (2 methods tie)" in text


@pytest.mark.parametrize(
    ("dataset", "classes", "expected"),
    [("mnist", (0, 1), 0.75), ("mnist", (3, 8), None), ("mine/mnist.npz", (0, 1), None)],
)
def test_a_published_value_stands_only_beside_the_same_task(dataset, classes, expected):
    cells = classifier_cells(classifier("pso-80", 90, 90, dataset, classes))
    assert cells.test_published[0] == expected
