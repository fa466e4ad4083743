"""Random numbers that are a function of (seed, generation, candidate, episode, counter).

No generator has a state, so threads, batch sizes and backends cannot change a run. The mixing
function is SplitMix64's (Steele, Lea and Flood 2014).
"""

import numpy as np

from metavqc.engine.jit import inline, kernel

# (seed, generation, number of the first candidate, episodes each). With SHARED in the place of the
# number, every candidate meets the same episodes.
Draw = tuple[int, int, int, int]
SHARED = -1
HELD_OUT = -1  # the generation that training never draws
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def _mix(key: np.uint64, counter: int) -> np.uint64:
    value = key + _GOLDEN * np.uint64(counter + 2)
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@inline
def episode_key(draw: Draw, candidate: int, episode: int) -> np.uint64:
    seed, generation, first, _ = draw
    number = SHARED if first == SHARED else first + candidate
    return _mix(_mix(_mix(_mix(np.uint64(0), seed), generation), number), episode)


@inline
def uniform(key: np.uint64, counter: int) -> float:
    """In (0, 1). Counter t >= 0 is for the action at step t, and negative ones for the start."""
    return (np.int64(_mix(key, counter) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def episode_keys(draw: Draw, candidates: int) -> np.ndarray:
    keys = np.empty((candidates, draw[3]), np.uint64)
    for candidate in range(candidates):
        for episode in range(draw[3]):
            keys[candidate, episode] = episode_key(draw, candidate, episode)
    return keys


@kernel
def uniforms(keys: np.ndarray, counter: int) -> np.ndarray:
    values = np.empty(len(keys))
    for i in range(len(keys)):
        values[i] = uniform(keys[i], counter)
    return values


def shifted(draw: Draw, candidates: int) -> Draw:
    """The draw for the part of a batch that starts so many candidates in."""
    seed, generation, first, episodes = draw
    return draw if first == SHARED else (seed, generation, first + candidates, episodes)
