"""Users' own optimizers: the example, and the faults that the contract check must find."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import metavqc
from metavqc import UserError
from metavqc.optimizers import resolve_settings

ROOT = Path(__file__).parents[2]
EXAMPLE = "examples.my_optimizer:MyOptimizer"


class Climber(metavqc.Optimizer):
    def start(self):
        self.centre = self.x0

    def propose(self):
        return self.centre + self.noise(10, 0.2)

    def update(self, candidates, fitness):
        self.centre = candidates[fitness.argmax()]


class Minimiser(Climber):
    def update(self, candidates, fitness):
        super().update(candidates, -fitness)


class Unseeded(Climber):
    def start(self):
        super().start()
        self.rng = np.random.default_rng()


class Flat(Climber):
    def propose(self):
        return self.centre


class Averager(Climber):
    def update(self, candidates, fitness):
        with np.errstate(invalid="ignore"):
            weights = np.exp(fitness - fitness.max())
        self.centre = weights @ candidates / weights.sum()


class Roulette(Climber):
    def update(self, candidates, fitness):
        self.centre = self.rng.choice(candidates, p=np.exp(fitness))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Minimiser, "should maximise"),
        (Unseeded, "does not repeat from its seed"),
        (Flat, r"shape \[candidates, 4\], not \[4\]"),
        (Averager, "scores that all fail.*batch 2 holds NaN"),
        (Roulette, "Roulette fails on a smooth fitness: ValueError"),
        (dict, "not a subclass"),
    ],
)
def test_the_check_names_the_broken_promise(kind, message):
    with pytest.raises(UserError, match=message):
        metavqc.check_optimizer(kind)


def test_the_example_checks_itself(capsys):
    path = ROOT / "examples" / "my_optimizer.py"
    runpy.run_path(str(path), run_name="__main__")
    assert "keeps the contract" in capsys.readouterr().out
    assert len(path.read_text().splitlines()) < 40


def test_the_example_works_by_name(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert resolve_settings(EXAMPLE, {"sigma": 0.01}) == {
        "spread": 1,
        "population": 40,
        "sigma": 0.01,
    }
    search = metavqc.optimizer(EXAMPLE, np.zeros(5))
    for _ in range(30):
        search.tell(-np.square(search.ask() - 1).sum(axis=1))
    assert search.best == pytest.approx(np.ones(5), abs=0.2)
