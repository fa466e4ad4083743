"""Reverse-mode derivatives of `product`: through its sums, its Bloch vectors and its mixes.

`back` is laid out as the work space is, and holds the derivative by each of its rows.
"""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, add, aligned_rows, load, splat, store, total, turn
from metavqc.engine.product import (
    SPAN,
    TILE,
    Uploads,
    bind_products,
    fetch,
    keep_cos_sin,
    plane,
    propagate,
    run_steps,
)
from metavqc.engine.propagation import (
    ADD,
    ADD_ANGLE,
    ANGLE,
    BLOCH,
    EMIT,
    MULTIPLY,
    ONES,
    RESET,
    SUBTRACT,
    TURN,
    UPLOAD,
)
from metavqc.engine.slopes import as_columns, collect, credit, first_row, to_rows


@inline
def _release(
    work: np.ndarray, back: np.ndarray, factors: np.ndarray, top: int, lowest: int, blocks: int
) -> None:
    """Passes the derivatives by the stack's products, from `top` to `lowest`, to their factors."""
    for row in range(top, lowest - 1, -1):
        left, right = factors[row, 0], factors[row, 1]
        for b in range(blocks):
            slope = load(back, row * TILE + b)
            store(back, row * TILE + b, 0.0)
            add(back, left + b, slope * load(work, right + b))
            add(back, right + b, slope * load(work, left + b))


@inline
def _sum_strings(
    steps: np.ndarray,
    coefficients: np.ndarray,
    by_coefficient: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    stack: int,
    cotangent: np.ndarray,
    values: np.ndarray,
    block: int,
    blocks: int,
) -> None:
    """The cotangent is known, so one sweep gives both the values and their derivatives."""
    work, back, factors = rows
    top, at = stack, block
    for row in range(len(steps)):
        operation, i = steps[row, 0], np.uint32(steps[row, 1])
        left, right = steps[row, 2] * TILE, steps[row, 3] * TILE
        if operation <= SUBTRACT:
            sign, slope = 1.0 if operation == ADD else -1.0, splat(0.0)
            factor = sign * coefficients[i]
            for b in range(blocks):
                first, second = load(work, left + b), load(work, right + b)
                string, given = first * second, load(cotangent, at + b)
                slope = slope + given * string
                add(values, at + b, factor * string)
                add(back, left + b, factor * given * second)
                add(back, right + b, factor * given * first)
            by_coefficient[i] += sign * total(slope)
        elif operation == MULTIPLY:
            _release(work, back, factors, top, steps[row, 1], blocks)
            top, factors[i, 0], factors[i, 1] = steps[row, 1], left, right
            for b in range(blocks):
                store(work, i * TILE + b, load(work, left + b) * load(work, right + b))
        elif operation == EMIT:
            at = first_row(values, i + 1) + block
    _release(work, back, factors, top, stack + 1, blocks)


@inline
def _to_torques(work: np.ndarray, back: np.ndarray, qubit: int, blocks: int) -> None:
    """The Bloch vector × the derivative by it is the derivative by a turn about each axis."""
    for row in range((BLOCH + 3 * qubit) * TILE, (BLOCH + 3 * qubit) * TILE + blocks):
        x, y, z = load(work, row), load(work, row + TILE), load(work, row + 2 * TILE)
        by_x, by_y, by_z = load(back, row), load(back, row + TILE), load(back, row + 2 * TILE)
        store(back, row, y * by_z - z * by_y)
        store(back, row + TILE, z * by_x - x * by_z)
        store(back, row + 2 * TILE, x * by_y - y * by_x)


@inline
def _turn_back(
    steps: np.ndarray,
    gates: np.ndarray,
    propagated: tuple[np.ndarray, np.ndarray, np.ndarray],
    uploads: Uploads,
    weights: int,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    slopes: tuple[np.ndarray, np.ndarray, np.ndarray],
    block: int,
    blocks: int,
) -> None:
    """Takes each qubit's torque back through its rotations, and credits each."""
    (cosines, sines, _), (work, back, _), (X, by_x, sums) = propagated, rows, slopes
    qubit = -1
    for row in range(len(steps) - 1, -1, -1):
        operation, g = steps[row, 0], np.uint32(steps[row, 1])
        if operation == RESET:
            continue
        gate = gates[g]
        if gate["target"] != qubit:
            qubit = gate["target"]
            _to_torques(work, back, qubit, blocks)
        along, slope = (BLOCH + 3 * qubit + gate["kind"]) * TILE, splat(0.0)
        for b in range(blocks):
            slope = slope + credit(gate, load(back, along + b), weights, block + b, X, by_x)
        add(sums, g, slope)
        right, left = plane(gate)
        tile, scale, offset = gate["symbol"] - weights, gate["scale"], gate["offset"]
        at = tile * TILE
        if operation == TURN:
            for b in range(blocks):
                turn(back, left + b, right + b, splat(cosines[g]), splat(sines[g]))
        elif operation == UPLOAD:
            keep_cos_sin(uploads, tile, blocks, scale, offset)
            for b in range(blocks):
                turn(back, left + b, right + b, load(uploads[1], at + b), load(uploads[2], at + b))
        else:
            for b in range(blocks):
                add(work, ANGLE * TILE + b, offset + scale * load(uploads[0], at + b))
            before = row - 1
            while steps[before, 0] == TURN:
                before -= 1
            for b in range(0 if steps[before, 0] == ADD_ANGLE else blocks):  # the sum is whole
                cos, sin = cos_sin(load(work, ANGLE * TILE + b))
                store(work, ANGLE * TILE + b, 0.0)
                turn(back, left + b, right + b, cos, sin)


@inline
def _unmix(
    mixes: np.ndarray,
    propagated: tuple[np.ndarray, np.ndarray, np.ndarray],
    by_coefficient: np.ndarray,
    sums: np.ndarray,
) -> None:
    cosines, sines, coefficients = propagated
    slope = 0.0
    for row in range(len(mixes) - 1, -1, -1):
        g, a, b = np.uint32(mixes[row, 0]), np.uint32(mixes[row, 1]), np.uint32(mixes[row, 2])
        cos, sin = cosines[g], sines[g]
        first, second = coefficients[a], coefficients[b]
        by_first, by_second = by_coefficient[a], by_coefficient[b]
        coefficients[a], coefficients[b] = cos * first - sin * second, cos * second + sin * first
        by_coefficient[a] = cos * by_first - sin * by_second
        by_coefficient[b] = cos * by_second + sin * by_first
        slope += by_first * second - by_second * first
        if row == 0 or mixes[row - 1, 0] != mixes[row, 0]:
            sums[g, 0] += slope
            slope = 0.0


@kernel
def differentiate(
    gates: np.ndarray,
    terms: np.ndarray,
    products: np.ndarray,
    qubits: int,
    mixes: np.ndarray,
    bloch_steps: np.ndarray,
    sum_steps: np.ndarray,
    strings: int,
    w: np.ndarray,
    samples: np.ndarray,
    cotangents: np.ndarray,
    values: np.ndarray,
    by_w: np.ndarray,
    by_samples: np.ndarray,
) -> None:
    """Fills `values` and the derivatives."""
    X, cotangent = as_columns(samples), as_columns(cotangents)
    by_x, out = np.zeros(X.shape), np.zeros(cotangent.shape)
    weights, inputs, bound = len(w), len(X), np.empty(len(gates), gates.dtype)
    bind_products(gates, products, weights + inputs, w, bound)
    padded, height = -(-len(gates) // WIDTH) * WIDTH, BLOCH + 4 * qubits
    propagated = np.zeros(padded), np.zeros(padded), np.empty(strings)
    propagate(bound, terms, mixes, w, *propagated)
    by_coefficient, sums = np.zeros(strings), np.zeros((len(gates), WIDTH))
    work, back = aligned_rows(height * TILE), aligned_rows(height * TILE)
    rows, stack = (work, back, np.empty((height, 2), np.int64)), BLOCH + 3 * qubits
    for row in range(BLOCH * TILE):
        store(work, row, 1.0 if row // TILE == ONES else 0.0)
    columns, tags = aligned_rows(inputs * TILE), np.empty((inputs, 2))
    uploads = (columns, aligned_rows(inputs * TILE), aligned_rows(inputs * TILE), tags)
    for first in range(0, X.shape[1], SPAN):
        count = min(SPAN, X.shape[1] - first)
        tile = first // WIDTH, count // WIDTH
        fetch(X, first, count, uploads, np.int64(0))
        run_steps(bloch_steps, bound, propagated, uploads, -weights, work, out, first, count)
        for row in range(len(back)):
            store(back, row, 0.0)
        _sum_strings(sum_steps, propagated[2], by_coefficient, rows, stack, cotangent, out, *tile)
        _turn_back(bloch_steps, bound, propagated, uploads, weights, rows, (X, by_x, sums), *tile)
    _unmix(mixes, propagated, by_coefficient, sums)
    collect(gates, products, weights + inputs, sums, by_w)
    to_rows(out, values)
    to_rows(by_x, by_samples)
