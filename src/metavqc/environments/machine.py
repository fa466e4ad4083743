"""Runs straight-line code on lanes: once for each of many inputs, or as the step of episodes.

A register is TILE rows of lanes, so an instruction is decoded once for up to 64 episodes, whose
arithmetic the processor overlaps. One compilation serves every policy and all dynamics.
"""

from typing import NamedTuple

import numpy as np

from metavqc.engine.elementary import arctan, cos_sin, exp
from metavqc.engine.jit import inline, kernel, routine
from metavqc.engine.lanes import (
    WIDTH,
    absolute,
    aligned_rows,
    bits,
    count_bits,
    load,
    nearest,
    splat,
    sqrt,
    store,
    to_single,
    where,
)
from metavqc.engine.streams import uniform

TILE = 8
SPAN = TILE * WIDTH
BRANCH = 1 << 32  # counters from one of an action's uniform draws to the next

# An instruction is its operation, the registers of two results, and those of operands a, b, c, d.
(
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MULTIPLY_ADD,  # a b + c
    MULTIPLY_SUBTRACT,  # a b - c
    SUBTRACT_PRODUCT,  # c - a b
    SELECT,  # c if a > b else d
    ABSOLUTE,
    NEAREST,
    SINGLE,  # rounds to float32
    SQRT,
    EXP,
    ARCTAN,
    COS_SIN,  # of a b
    TURN,  # a c - b d, b c + a d
) = range(16)


class Code(NamedTuple):
    """The registers are the constants, then the inputs, then room for work."""

    instructions: np.ndarray
    constants: np.ndarray
    outputs: np.ndarray  # their registers
    registers: int


@routine
def _run(instructions: np.ndarray, rows: np.ndarray, blocks: int) -> None:
    for i in range(len(instructions)):
        operation, to, a = instructions[i, 0], instructions[i, 1], instructions[i, 3]
        also, b = instructions[i, 2], instructions[i, 4]
        c, d = instructions[i, 5], instructions[i, 6]
        if operation == MULTIPLY_ADD:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) * load(rows, b + k) + load(rows, c + k))
        elif operation == MULTIPLY_SUBTRACT:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) * load(rows, b + k) - load(rows, c + k))
        elif operation == SUBTRACT_PRODUCT:
            for k in range(blocks):
                store(rows, to + k, load(rows, c + k) - load(rows, a + k) * load(rows, b + k))
        elif operation == MULTIPLY:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) * load(rows, b + k))
        elif operation == ADD:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) + load(rows, b + k))
        elif operation == SUBTRACT:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) - load(rows, b + k))
        elif operation == DIVIDE:
            for k in range(blocks):
                store(rows, to + k, load(rows, a + k) / load(rows, b + k))
        elif operation == TURN:
            for k in range(blocks):
                first, second = load(rows, a + k), load(rows, b + k)
                cos, sin = load(rows, c + k), load(rows, d + k)
                store(rows, to + k, first * cos - second * sin)
                store(rows, also + k, second * cos + first * sin)
        elif operation == COS_SIN:
            for k in range(blocks):
                cos, sin = cos_sin(load(rows, a + k) * load(rows, b + k))
                store(rows, to + k, cos)
                store(rows, also + k, sin)
        elif operation == SELECT:
            for k in range(blocks):
                greater = load(rows, a + k) > load(rows, b + k)
                store(rows, to + k, where(greater, load(rows, c + k), load(rows, d + k)))
        elif operation == ABSOLUTE:
            for k in range(blocks):
                store(rows, to + k, absolute(load(rows, a + k)))
        elif operation == NEAREST:
            for k in range(blocks):
                store(rows, to + k, nearest(load(rows, a + k)))
        elif operation == SINGLE:
            for k in range(blocks):
                store(rows, to + k, to_single(load(rows, a + k)))
        elif operation == SQRT:
            for k in range(blocks):
                store(rows, to + k, sqrt(load(rows, a + k)))
        elif operation == EXP:
            for k in range(blocks):
                x = load(rows, a + k)
                store(rows, to + k, where(x > 709.0, np.inf, exp(x)))
        else:
            for k in range(blocks):
                store(rows, to + k, arctan(load(rows, a + k)))


@routine
def _registers(count: int, constants: np.ndarray) -> np.ndarray:
    rows = aligned_rows(count * TILE).ravel()
    rows[:] = 0.0
    for row in range(len(constants) * TILE):
        store(rows, row, constants[row // TILE])
    return rows


@kernel
def evaluate(
    instructions: np.ndarray,
    constants: np.ndarray,
    outputs: np.ndarray,
    registers: int,
    inputs: np.ndarray,
) -> np.ndarray:
    """[samples, outputs] for inputs[samples, inputs]. The first four arguments are a Code."""
    rows, out = _registers(registers, constants), np.empty((len(inputs), len(outputs)))
    for first in range(0, len(inputs), SPAN):
        count = min(SPAN, len(inputs) - first)
        for lane in range(count):
            for i in range(inputs.shape[1]):
                rows[np.uint64((len(constants) + i) * SPAN + lane)] = inputs[first + lane, i]
        _run(instructions, rows, -(-count // WIDTH))
        for lane in range(count):
            for i in range(len(outputs)):
                out[first + lane, i] = rows[np.uint64(outputs[i] * SPAN + lane)]
    return out


@inline
def _highest(mask: int) -> int:
    for shift in (1, 2, 4):
        mask |= mask >> shift
    return count_bits(mask) - 1


@kernel
def play(
    instructions: np.ndarray,
    constants: np.ndarray,
    outputs: np.ndarray,
    registers: int,
    weights: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    draws: int,
    max_steps: int,
    results: np.ndarray,
) -> None:
    """Each row of `weights` plays an equal run of the episodes; results = mean return, steps.

    The code maps (weights, state, `draws` uniform numbers) to (state, reward, terminated). A lane
    whose episode ends takes the next one or, at the end, that of the last lane, so that none idles.
    """
    rows, out = _registers(registers, constants), np.empty((len(keys), 2))
    each, kept, size = len(keys) // len(weights), weights.shape[1], starts.shape[1]
    first_weight, first_state = len(constants), len(constants) + kept
    episodes, lane_keys = np.empty(SPAN, np.int64), np.zeros(SPAN, np.uint64)
    returns, steps, following = np.zeros(SPAN), np.zeros(SPAN), np.empty(size * WIDTH)
    ended = np.full(TILE, (1 << WIDTH) - 1)  # a mask for each row of lanes
    owners = np.full(SPAN, -1)
    waiting, active, started = 0, min(SPAN, len(keys)), False
    while True:
        for block in range(-(-active // WIDTH) - 1, -1, -1):
            mask = ended[block] & ((1 << min(WIDTH, active - block * WIDTH)) - 1)
            while mask:  # from the top down, so that the last lane has been dealt with
                lane = block * WIDTH + _highest(mask)
                mask ^= 1 << lane % WIDTH
                if started:
                    out[episodes[lane], 0], out[episodes[lane], 1] = returns[lane], steps[lane]
                if waiting < len(keys):
                    owner = waiting // each
                    for i in range(kept if owners[lane] != owner else 0):
                        rows[np.uint64((first_weight + i) * SPAN + lane)] = weights[owner, i]
                    for i in range(size):
                        rows[np.uint64((first_state + i) * SPAN + lane)] = starts[waiting, i]
                    episodes[lane], lane_keys[lane], owners[lane] = waiting, keys[waiting], owner
                    returns[lane] = steps[lane] = 0.0
                    waiting += 1
                else:
                    active -= 1
                    for i in range(first_weight, first_state + size):
                        rows[np.uint64(i * SPAN + lane)] = rows[np.uint64(i * SPAN + active)]
                    episodes[lane], lane_keys[lane] = episodes[active], lane_keys[active]
                    returns[lane], steps[lane] = returns[active], steps[active]
        if not active:
            break
        blocks, started = -(-active // WIDTH), True
        for i in range(draws):
            for lane in range(blocks * WIDTH):
                counter = np.int64(steps[lane]) + i * BRANCH
                rows[np.uint64((first_state + size + i) * SPAN + lane)] = uniform(
                    lane_keys[lane], counter
                )
        _run(instructions, rows, blocks)
        for k in range(blocks):
            count = load(steps, k) + 1.0
            store(steps, k, count)
            store(returns, k, load(returns, k) + load(rows, outputs[size] * TILE + k))
            terminated = load(rows, outputs[size + 1] * TILE + k)
            ended[k] = bits(terminated > 0.0) | bits(count > splat(max_steps - 0.5))
            for i in range(size):  # by way of a copy, since an output may be another input
                store(following, i, load(rows, outputs[i] * TILE + k))
            for i in range(size):
                store(rows, (first_state + i) * TILE + k, load(following, i))
    results[:] = 0.0
    for episode in range(len(keys)):  # in their own order, so that no rounding depends on the lanes
        results[episode // each, 0] += out[episode, 0]
        results[episode // each, 1] += out[episode, 1]
    for owner in range(len(weights)):
        results[owner, 0] /= each
