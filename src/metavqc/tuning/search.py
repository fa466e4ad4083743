"""Runs a tuning search: every trial in this process, on the same seeds and the same budget."""

import itertools
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.store.journal import Journal
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.train import train
from metavqc.tuning.plan import Search, Values
from metavqc.tuning.space import Range


def run_search(
    search: Search,
    *,
    checkpoint: Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """The search, its trials with the preset's own first, and the index of the best, as JSON.

    `progress` is told how many trials are done.
    """
    trials = _Trials(search, checkpoint, progress)
    if search.trials:
        _sample(search, trials.score)
    else:
        trials.score({})
        for point in itertools.product(*search.space.values()):
            trials.score(dict(zip(search.space, point, strict=True)))
    rows = list(trials.rows.values())
    best = max(range(len(rows)), key=lambda i: rows[i]["validation"])  # the first of equals
    dumped = search.model_dump(mode="json")
    return {"search": dumped, "trials": rows, "best": best, "skipped": trials.skipped}


class _Trials:
    """Scores each distinct set of settings once."""

    def __init__(
        self, search: Search, checkpoint: Path | None, progress: Callable[[float], None] | None
    ) -> None:
        self.search, self.progress = search, progress
        self.journal = Journal(checkpoint, search.model_dump(mode="json"))
        self.rows: dict[str, dict[str, Any]] = {}
        self.skipped: list[dict[str, Any]] = []
        self._prepared: dict[str, Arrays] = {}
        self._asked = itertools.count()

    def score(self, values: Values) -> float | None:
        """The mean validation return, or None for values that do not go together."""
        if self.progress:
            self.progress(next(self._asked))
        if fault := self.search.fault(values):
            self.skipped.append({"values": values, "cause": fault})
            return None
        key = self.search.config(values).model_dump_json()
        if key not in self.rows:
            returns = self.journal.score(self._play, np.array(self.search.seeds), values).tolist()
            self.rows[key] = {"validation": statistics.fmean(returns), "by_seed": returns}
        self.rows[key]["values"] = values
        return self.rows[key]["validation"]

    def _play(self, seeds: np.ndarray, values: Values) -> np.ndarray:
        """Each champion's return on fresh episodes.

        Those follow from the run's seed, so they are not any reporting run's held-out episodes.
        """
        configs = [self.search.config(values, seed) for seed in seeds.tolist()]
        task = configs[0].task
        try:
            if (key := task.model_dump_json()) not in self._prepared:
                self._prepared[key] = prepare(task)
            return np.array([train(c, self._prepared[key]).record["held_out"] for c in configs])
        except UserError as error:
            raise UserError(f"trial {values}: {error}" if values else str(error)) from error


def _sample(search: Search, score: Callable[[Values], float | None]) -> None:
    """Lets Optuna's tree-structured Parzen estimator choose the trials."""
    try:
        import optuna
    except ImportError:
        raise UserError(
            "--trials needs Optuna, which is not installed: pip install 'metavqc[optuna]'"
        ) from None

    def suggest(trial: optuna.Trial, key: str, choices: list[Any] | Range) -> Any:
        if isinstance(choices, list):  # by index, since Optuna stores only plain values
            return choices[trial.suggest_categorical(key, range(len(choices)))]
        low, high, log = choices.low, choices.high, choices.log
        if isinstance(low, int) and isinstance(high, int) and search.fault({key: low + 0.5}):
            return trial.suggest_int(key, low, high, log=log)
        value = float(f"{trial.suggest_float(key, low, high, log=log):.3g}")  # short, to be typed
        return min(max(value, low), high)

    score({})
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=search.seeds[0])
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(search.size):
        trial = study.ask()
        value = score({key: suggest(trial, key, choices) for key, choices in search.space.items()})
        study.tell(trial, value, optuna.trial.TrialState.PRUNED if value is None else None)
