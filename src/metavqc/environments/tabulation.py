"""Explores the states that an environment can reach into a Table."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from metavqc.environments.table import Table

MAX_STATES = 16_384
Transition = tuple[float, Any, float, bool]  # probability, next state, payoff, terminated


def explore(
    starts: Mapping[Any, float],
    transitions: Callable[[Any, int], Sequence[Transition]],
    observe: Callable[[Any], np.ndarray],
    actions: int,
    rewards: np.ndarray,
) -> Table | None:
    """None if there are too many states."""
    states = list(starts)
    numbers = {state: i for i, state in enumerate(states)}
    finals: dict[Hashable, int] = {}
    entries = []
    for number, state in enumerate(states):
        if len(states) > MAX_STATES:
            return None
        for action in range(actions):
            possible = [outcome for outcome in transitions(state, action) if outcome[0] > 0]
            for outcome, (probability, following, payoff, terminated) in enumerate(possible):
                if terminated:
                    move = -1 - finals.setdefault(following, len(finals))
                elif (move := numbers.setdefault(following, len(states))) == len(states):
                    states.append(following)
                entries.append((number, action, outcome, move, probability, payoff))
    columns = list(map(np.array, zip(*entries, strict=True)))
    places = tuple(columns[:3])
    moves, probabilities, payoffs = np.zeros((3, *(place.max() + 1 for place in places)))
    moves[places], probabilities[places], payoffs[places] = columns[3:]
    rows = np.array([np.ravel(observe(state)) for state in [*states, *finals]])
    observations, views = np.unique(rows[: len(states)], axis=0, return_inverse=True)
    return Table(
        moves=moves.astype(np.int32),
        probabilities=probabilities,
        payoffs=payoffs,
        rewards=rewards,
        starts=np.array(list(starts.values()), np.float64),
        views=views.astype(np.uint32).ravel(),
        observations=observations.astype(np.float64),
        finals=rows[len(states) :].astype(np.float64),
    )


def tabulate_toy_text(env: Any, max_steps: int) -> Table | None:
    """From the `P` that FrozenLake, CliffWalking and Taxi publish."""
    starts = {state: share for state, share in enumerate(env.initial_state_distrib) if share}
    return explore(
        starts,
        lambda state, action: env.P[state][action],
        np.asarray,
        int(env.action_space.n),
        np.ones(max_steps),
    )
