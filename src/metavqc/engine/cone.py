"""The light cone: the gates that can change an observable."""

import math

import numpy as np

from metavqc.engine.gates import CNOT, IDLE, NO_SYMBOL, RX, RY, RZ
from metavqc.engine.jit import inline, kernel


@inline
def quarter_turns(gate: np.void) -> int:
    """0 to 3 for a fixed rotation by a multiple of π/2, which only permutes Paulis; else -1."""
    turns = gate["offset"] / (math.pi / 2)
    if gate["symbol"] != NO_SYMBOL or not abs(turns) < 1e6 or abs(turns - round(turns)) > 1e-14:
        return -1
    return round(turns) % 4


@inline
def _mark_live(gates: np.ndarray, x: int, z: int, live: np.ndarray) -> None:
    """Carries one Pauli term backwards, tracking the qubits on which it may hold an X or a Z."""
    for g in range(len(gates) - 1, -1, -1):
        kind, target = gates[g]["kind"], 1 << gates[g]["target"]
        has_x, has_z = x & target, z & target
        if kind == CNOT:
            control = 1 << gates[g]["control"]
            if x & control:
                x |= target
            if has_z:
                z |= control
            live[g] |= (x & control | has_z) != 0
        elif kind != IDLE and ((has_z and kind != RZ) or (has_x and kind != RX)):
            live[g] = True
            turns = quarter_turns(gates[g]) if kind == RY else -1
            if turns < 0:
                x, z = x | target, z | target
            elif turns % 2:  # swaps X and Z, which keeps the cone tight around H and CZ
                x, z = x & ~target | has_z, z & ~target | has_x


@kernel
def light_cone(gates: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Which of gates[structure, gate] reach a term. A gate that commutes with it does not."""
    live = np.zeros(gates.shape, np.bool_)
    for structure in range(len(gates)):
        for t in range(len(terms)):
            _mark_live(gates[structure], terms[t]["x"], terms[t]["z"], live[structure])
    return live
