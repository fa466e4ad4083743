"""The two ends of a normalised return."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metavqc.store.runs import read_run
from metavqc.studies.rl.model import Policy

MOST_ACTIONS, STEPS = 8, 1000  # each action is held for whole episodes of that many steps in all


def with_scale(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds `top`, NaN where nothing says what a good return is, and `floor`.

    Where random actions run up penalties, doing nothing would score nearly 1 against them: on
    CliffWalking it loses 1 a step, and they lose about 10. So the floor is the better of the two.
    """
    known = runs[["best_possible", "threshold", "level"]].astype(float)
    runs = runs.assign(top=known.bfill(axis=1).best_possible, floor=runs.random_actions)
    penalised = runs[runs.top.notna() & (runs.random_actions < 0)]
    # Equal random returns mean the same options and time limit.
    for (_, random), task in penalised.groupby(["environment", "random_actions"]):
        runs.loc[task.index, "floor"] = max(random, _best_constant(task.run.min()))
    return runs


def _best_constant(folder: str) -> float:
    """The mean return of the best policy that always takes one action."""
    env: Any
    with Policy.from_run(read_run(Path(folder))).make_env() as env:
        space = env.action_space
        if hasattr(space, "low"):
            actions = [np.zeros(space.shape, space.dtype).clip(space.low, space.high)]
        else:
            space.seed(0)
            actions = list(np.unique([space.sample() for _ in range(200)], axis=0)[:MOST_ACTIONS])
        returns = [_mean_return(env, action) for action in actions]
    return max(returns)


def _mean_return(env: Any, action: Any) -> float:
    total, episodes, steps = 0.0, 0, 0
    while steps < STEPS:
        env.reset(seed=episodes)
        episodes, over = episodes + 1, False
        while not over:
            _, reward, terminated, truncated, _ = env.step(action)
            total, steps, over = total + float(reward), steps + 1, terminated or truncated
    return total / episodes
