"""CartPole's equations, and a kernel for the paper's policy, which reduces to one quadratic."""

import math

import numpy as np

from metavqc.engine.elementary import small_cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import (
    WIDTH,
    Lanes,
    absolute,
    bits,
    count_bits,
    load,
    splat,
    store,
    to_single,
    where,
)
from metavqc.engine.statevector import quadratic_forms
from metavqc.engine.streams import Draw, episode_key, uniform

GRAVITY, CART, POLE, HALF_LENGTH, FORCE, TICK = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
TRACK, TILT = 2.4, 12 * 2 * math.pi / 360
State = tuple[Lanes, Lanes, Lanes, Lanes]  # position, its speed, angle, its speed
_MASS = CART + POLE
_RULE = 15  # coefficients of a quadratic in four values


@inline
def _start(key: np.uint64, part: int) -> float:
    return 0.1 * uniform(key, -1 - part) - 0.05


def advance(state: State, force: Lanes, cos: Lanes, sin: Lanes) -> State:
    """One step, given the angle's cosine and sine, on lanes or on traced values."""
    x, speed, angle, spin = state
    push = (force + (POLE * HALF_LENGTH) * spin * spin * sin) * (1 / _MASS)
    inertia = HALF_LENGTH * 4 / 3 - (HALF_LENGTH * POLE / _MASS) * cos * cos
    torque = (GRAVITY * sin - cos * push) * (1.0 / inertia)
    thrust = (-POLE * HALF_LENGTH / _MASS) * cos * torque + push  # in this order both round alike
    return x + TICK * speed, speed + TICK * thrust, angle + TICK * spin, spin + TICK * torque


_advance = inline(advance)


@inline
def _fallen(state: State) -> int:
    return bits(absolute(state[0]) > TRACK) | bits(absolute(state[2]) > TILT)


@inline
def _load_state(rows: np.ndarray) -> State:
    return load(rows, 0), load(rows, 1), load(rows, 2), load(rows, 3)


@inline
def _store_state(rows: np.ndarray, state: State) -> None:
    for part in range(4):
        store(rows, part, state[part])


@inline
def _write_rule(forms: np.ndarray, gains: np.ndarray, scales: np.ndarray, rule: np.ndarray) -> None:
    """The quadratic in (observation, 1) that is positive where the argmax is to push right."""
    at = 0
    for i in range(5):
        for j in range(i, 5):
            lead = gains[1] * forms[1, i, j] - gains[0] * forms[0, i, j] if j < len(scales) else 0.0
            rule[at] = lead * scales[i] * scales[j] * (1 + (i != j)) if lead else 0.0
            at += 1


@inline
def _lead(rules: np.ndarray, state: State) -> Lanes:
    seen = (  # Gymnasium's observations are float32
        to_single(state[0]),
        to_single(state[1]),
        to_single(state[2]),
        to_single(state[3]),
    )
    total, at = load(rules, _RULE - 1), 0
    for i in range(4):
        row = load(rules, at + 4 - i)
        for j in range(i, 4):
            row = row + load(rules, at + j - i) * seen[j]
        total, at = total + row * seen[i], at + 5 - i
    return total


@kernel
def play(
    forms: np.ndarray,
    gains: np.ndarray,
    scales: np.ndarray,
    draw: Draw,
    max_steps: int,
    out: np.ndarray,
) -> None:
    """Whole episodes of amplitude-encoded argmax policies; out[candidate] = mean return, steps.

    scales[candidate] multiplies the observation and, if there is a fifth, is the constant. A lane
    whose episode ends takes the next one, so that none idles.
    """
    episodes = draw[3]
    rows, rules, rule = np.zeros((4, WIDTH)), np.zeros((_RULE, WIDTH)), np.empty(_RULE)
    owners, began, deadlines = np.full(WIDTH, -1), np.zeros(WIDTH, np.int64), np.zeros(WIDTH)
    candidate, episode, clock = 0, 0, 0
    ended = playing = (1 << WIDTH) - 1
    for c in range(len(out)):
        out[c, 1] = 0.0
    while True:
        while ended:
            lane = count_bits((ended & -ended) - 1)
            ended &= ended - 1
            if owners[lane] >= 0:
                out[owners[lane], 1] += clock - began[lane]
            if candidate == len(out):
                playing &= ~(1 << lane)
                continue
            if not episode:
                own_gains = gains[candidate if len(gains) > 1 else 0]
                own_scales = scales[candidate if len(scales) > 1 else 0]
                _write_rule(forms[candidate], own_gains, own_scales, rule)
            for at in range(_RULE):
                rules[at, lane] = rule[at]
            key = episode_key(draw, candidate, episode)
            for part in range(4):
                rows[part, lane] = _start(key, part)
            owners[lane], began[lane], deadlines[lane] = candidate, clock, clock + max_steps - 0.5
            episode += 1
            if episode == episodes:
                candidate, episode = candidate + 1, 0
        if not playing:
            break
        state = _load_state(rows)
        while not ended:
            cos, sin = small_cos_sin(state[2])  # a live pole is within 12 degrees
            state = _advance(state, where(_lead(rules, state) > 0.0, FORCE, -FORCE), cos, sin)
            clock += 1
            ended = (_fallen(state) | bits(splat(clock) > load(deadlines, 0))) & playing
        _store_state(rows, state)
    for c in range(len(out)):
        out[c, 0] = out[c, 1] / episodes


@kernel
def play_policies(
    gates: np.ndarray,
    live: np.ndarray,
    terms: np.ndarray,
    qubits: int,
    basis: np.ndarray,
    weights: int,
    W: np.ndarray,
    first_angle: int,
    scales: np.ndarray,
    draw: Draw,
    max_steps: int,
    out: np.ndarray,
) -> None:
    """Reduces and plays in one call, which is most of a lone candidate's cost.

    The first six arguments are `Program.as_quadratic()`. Output scales, if any, end a row of W.
    """
    forms = quadratic_forms(gates, live, terms, qubits, basis, weights, W, first_angle)
    gains = np.ones((len(W), 2))
    for c in range(len(W)):
        for action in range(W.shape[1] - first_angle - weights):
            gains[c, action] = W[c, first_angle + weights + action]
    play(forms, gains, scales, draw, max_steps, out)
