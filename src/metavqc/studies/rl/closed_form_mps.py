"""The paper's MiniGrid policy in closed form, for the observations of a table.

Its qubits enter the CNOT ring unentangled, with Bloch vectors that need no sine or arctan. Carried
back through the ring, each qubit's X, Y and Z are products of their components.
"""

import numpy as np

from metavqc.engine.elementary import cos_sin
from metavqc.engine.jit import inline, kernel
from metavqc.engine.lanes import WIDTH, Lanes, aligned_rows, copy, load, splat, sqrt, store, where
from metavqc.models import mps
from metavqc.studies.rl.agent import Agent

_LARGEST = 1e30  # its arctan is π/2 to the last bit, and its sixth power is finite


def applies(agent: Agent) -> bool:
    spec, qubits = agent.spec, agent.encoder.qubits
    form = spec.encoding, spec.bond_dimension, spec.layers or 1, spec.circuit, spec.entangle
    # An argmax is left out, since rounding would break its exact ties in another way.
    paper = form == ("mps", 1, 1, None, True) and spec.action == "softmax"
    angles = agent.model.angles.stop - agent.model.angles.start
    return paper and angles == 3 * qubits and 2 <= agent.spaces.actions < qubits


def expectations(agent: Agent, W: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As `agent.model.expectations`, for rows [1, samples, values]."""
    out = np.empty((len(W), agent.spaces.actions, rows.shape[1]))
    features = np.ascontiguousarray(agent.encoder.scaled(rows)[0])
    _fill(W, features, agent.encoder.qubits, agent.spec.site_scale, out)
    return out.swapaxes(1, 2)


@inline
def _write_bloch(value: Lanes, bloch: np.ndarray, qubit: int) -> None:
    """After H, Ry(arctan value) and Rz(arctan value²)."""
    value = where(value > _LARGEST, _LARGEST, where(splat(-_LARGEST) > value, -_LARGEST, value))
    square = value * value
    secant = sqrt(1.0 + square * square)
    x = 1.0 / (sqrt(1.0 + square) * secant)
    store(bloch, 3 * qubit, x)
    store(bloch, 3 * qubit + 1, x * square)
    store(bloch, 3 * qubit + 2, (0.0 - value) * (x * secant))


@inline
def _read(bloch: np.ndarray, shares: np.ndarray, results: np.ndarray, block: int) -> None:
    """shares[qubit] is how much of X, Y and Z after the ring its last Z holds."""
    beyond = splat(1.0)  # Z on every qubit from the third on
    for qubit in range(2, len(bloch) // 3):
        beyond = beyond * load(bloch, 3 * qubit + 2)
    before = splat(1.0)  # Z on every earlier qubit
    for qubit in range(len(shares)):
        x, y, z = load(bloch, 3 * qubit), load(bloch, 3 * qubit + 1), load(bloch, 3 * qubit + 2)
        next_x = load(bloch, 3 * qubit + 3)
        ring_y = before * y * next_x if qubit else x * load(bloch, 4) * beyond
        ring_z = before * z if qubit else load(bloch, 5) * beyond
        value = (
            shares[qubit, 0] * x * next_x + shares[qubit, 1] * ring_y + shares[qubit, 2] * ring_z
        )
        store(results[qubit], block, value)
        before = before * z


@kernel
def _fill(W: np.ndarray, rows: np.ndarray, qubits: int, scale: float, out: np.ndarray) -> None:
    (samples, count), outputs = rows.shape, out.shape[1]
    blocks = -(-samples // WIDTH)
    values = aligned_rows(blocks * count).reshape(blocks, count, WIDTH)
    results = aligned_rows(outputs * blocks).reshape(outputs, blocks, WIDTH)
    bloch, shares = aligned_rows(3 * qubits), np.empty((outputs, 3))
    sites, identity = np.empty((2, count)), np.ones(count)
    padded = -(-2 * outputs // WIDTH) * WIDTH
    cosines, sines = np.zeros(padded), np.zeros(padded)
    values[:] = 0.0
    mps.into_lanes(rows, values)
    for c in range(len(W)):
        mps.write_sites(W[c], identity, scale, sites)
        core = W[c, 2 * count :]
        for i in range(2 * outputs):  # α and β of each Rot; its last Rz leaves Z as it is
            cosines[i] = core[qubits + 3 * (i // 2) + i % 2]
        for row in range(len(cosines) // WIDTH):
            cos, sin = cos_sin(load(cosines, row))
            store(cosines, row, cos)
            store(sines, row, sin)
        for q in range(outputs):
            shares[q, 0], shares[q, 1] = (
                -sines[2 * q + 1] * cosines[2 * q],
                sines[2 * q + 1] * sines[2 * q],
            )
            shares[q, 2] = cosines[2 * q + 1]
        for block in range(blocks):
            product = mps.product_of_sites(sites, values[block], count)
            for qubit in range(qubits):
                _write_bloch(core[qubit] * product, bloch, qubit)
            _read(bloch, shares, results, block)
        for q in range(outputs):
            copy(results, q * blocks * WIDTH, out, (c * outputs + q) * samples, samples)
