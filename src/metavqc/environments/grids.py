"""Tabulates a MiniGrid by running its own generator of layouts, and its own step, on every case."""

import functools
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from minigrid.core.world_object import WorldObj

from metavqc.environments.table import Table
from metavqc.environments.tabulation import Transition, explore

MAX_CELLS = 1024
_MOST_RESETS, _MOST_DRAWS = 10_000, 64
Code = tuple[int, ...] | None  # an object's type, colour and state


class _Snapshot(NamedTuple):
    """Under MiniGrid's own rules, the whole state but the time."""

    cells: tuple[Code, ...]
    place: tuple[int, int]
    direction: int
    carrying: Code


class _NoTable(Exception):
    pass


def tabulate_grid(grid: Any, max_steps: int) -> Table | None:
    """None unless every layout can be listed. It leaves `grid` unfit for use."""
    if grid.width * grid.height > MAX_CELLS:
        return None
    see, grid.gen_obs = grid.gen_obs, lambda: None  # most of the cost of a step or a reset
    try:
        if any(_first_state(grid, seed) != _first_state(grid, seed) for seed in range(16)):
            return None  # it draws from another generator than its own
        starts = _starts(grid)
    except (_NoTable, AttributeError, TypeError):  # the last two: a draw that _Script lacks
        return None
    rewards = np.empty(max_steps)
    for step in range(max_steps):
        grid.step_count = step + 1
        rewards[step] = grid._reward()
    objects = functools.cache(lambda cells: [_decode(code) for code in cells])

    def restore(state: _Snapshot) -> None:
        grid.grid.grid, grid.carrying = list(objects(state.cells)), _decode(state.carrying)
        grid.agent_pos, grid.agent_dir, grid.step_count = state.place, state.direction, 0

    def transitions(state: _Snapshot, action: int) -> list[Transition]:
        restore(state)
        x, y = grid.front_pos
        cells, front = state.cells, y * grid.width + x  # the only cell that a step can change
        grid.grid.set(x, y, _decode(cells[front]))
        _, reward, terminated, _, _ = grid.step(action)
        if (code := _encode(grid.grid.get(x, y))) != cells[front]:
            cells = (*cells[:front], code, *cells[front + 1 :])
        return [(1.0, _snapshot(grid, cells), float(reward != 0), terminated)]

    def observe(state: _Snapshot) -> np.ndarray:
        restore(state)
        return see()["image"]

    return explore(starts, transitions, observe, int(grid.action_space.n), rewards)


def _encode(thing: Any) -> Code:
    return None if thing is None else tuple(thing.encode())


def _decode(code: Code) -> Any:
    return None if code is None else WorldObj.decode(*code)


def _snapshot(grid: Any, cells: tuple[Code, ...]) -> _Snapshot:
    x, y = grid.agent_pos
    return _Snapshot(cells, (int(x), int(y)), int(grid.agent_dir), _encode(grid.carrying))


def _first_state(grid: Any, seed: int | None = None) -> _Snapshot:
    grid.reset(seed=seed)
    return _snapshot(grid, tuple(map(_plain, grid.grid.grid)))


class _Script:
    """Stands in for a random generator. It makes the given choices, and then always the first."""

    def __init__(self, choices: list[int]) -> None:
        self.choices = choices
        self.counts: list[int] = []  # of the options at each draw so far

    def integers(self, low: int, high: int) -> int:
        if len(self.counts) == _MOST_DRAWS:
            raise _NoTable
        if len(self.counts) == len(self.choices):
            self.choices.append(0)
        self.counts.append(int(high - low))
        return low + self.choices[len(self.counts) - 1]

    def choice(self, options: Any) -> Any:
        return options[self.integers(0, len(options))]

    def shuffle(self, items: list[Any]) -> None:
        for i in range(len(items) - 1):
            other = self.integers(i, len(items))
            items[i], items[other] = items[other], items[i]

    def following(self) -> "_Script | None":
        """The script for the next leaf in the tree of choices."""
        for depth in reversed(range(len(self.counts))):
            if self.choices[depth] + 1 < self.counts[depth]:
                return _Script([*self.choices[:depth], self.choices[depth] + 1])
        return None


def _starts(grid: Any) -> dict[_Snapshot, float]:
    """The exact probability of each first state, from every sequence of draws that reset can make.

    `place_obj` draws until it finds a free cell. Here it gets one try, and the tries that succeed
    share the probability of those that fail.
    """
    place, leaves = grid.place_obj, []
    failed: dict[tuple[int, ...], float] = defaultdict(float)  # by the choices before a placement
    placements: list[tuple[int, ...]] = []

    def place_once(*arguments: Any, **options: Any) -> Any:
        placements.append(tuple(grid.np_random.choices[: len(grid.np_random.counts)]))
        return place(*arguments, **options | {"max_tries": 0})

    grid.place_obj = place_once
    script: _Script | None = _Script([])
    for _ in range(_MOST_RESETS):
        if script is None:
            break
        grid.np_random = script
        placements.clear()
        try:
            state = _first_state(grid)
        except RecursionError:  # how place_obj gives up
            if not placements:
                raise _NoTable from None
            failed[placements[-1]] += 1 / math.prod(script.counts[len(placements[-1]) :])
        else:
            leaves.append((state, 1 / math.prod(script.counts), list(placements)))
        script = script.following()
    starts: dict[_Snapshot, float] = defaultdict(float)
    for state, share, before in leaves:
        starts[state] += share / math.prod(1 - failed[choices] for choices in before)
    if script or not math.isclose(sum(starts.values()), 1):
        raise _NoTable
    return starts


def _plain(thing: Any) -> Code:
    """The code of an object that is nothing but its code."""
    code = _encode(thing)
    if code and (_stock(code) != (type(thing), code) or thing.contains):
        raise _NoTable
    return code


@functools.cache
def _stock(code: Code) -> tuple[type, Code]:
    return type(_decode(code)), _encode(_decode(code))
