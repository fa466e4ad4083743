"""Programs made from other Programs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metavqc.engine.program import CNOT, IDLE, NO_SYMBOL, TERM, Program


def reading(program: Program, first: int, outputs: int) -> Program:
    """`program` with Z measured on `outputs` qubits in a row, from qubit `first`."""
    terms = [(i, 0, 1 << (first + i) % program.qubits, 1.0) for i in range(outputs)]
    return replace(program, terms=np.array(terms, TERM))


def without_idle(program: Program) -> Program:
    return replace(program, gates=program.gates[program.gates["kind"] != IDLE])


def side_by_side(parts: Sequence[Program]) -> Program:
    """Programs with one output each and no weights, on qubits of their own, as one."""
    width = parts[0].qubits
    gates = [part.gates.copy() for part in parts]
    terms = np.concatenate([part.terms for part in parts])
    for i, own in enumerate(gates):
        own["target"] += i * width
        own["control"] = np.where(own["kind"] == CNOT, own["control"] + i * width, own["target"])
    terms["output"] = range(len(parts))
    terms["z"] <<= width * terms["output"]
    return Program(width * len(parts), np.concatenate(gates), terms, 0, parts[0].inputs)


def parameterised(program: Program) -> Program:
    """A template whose weights change each live rotation of `program` that uploads nothing."""
    gates = program.gates.copy()
    fixed = (gates["symbol"] == NO_SYMBOL) & (gates["kind"] < CNOT) & program.live()
    count = int(fixed.sum())
    gates["symbol"][gates["symbol"] != NO_SYMBOL] += count
    gates["symbol"][fixed], gates["scale"][fixed] = np.arange(count), 1
    return replace(program, gates=gates, weights=count)


def without_constants(template: Program, features: np.ndarray) -> Program:
    """Uploads of a feature that never varies become fixed turns, or go if they turn by nothing."""
    gates = template.gates.copy()
    constant = np.flatnonzero(np.ptp(features, axis=0) == 0)
    dull = np.isin(gates["symbol"], constant + template.weights)
    values = features[0, gates["symbol"][dull] - template.weights]
    gates["offset"][dull] += gates["scale"][dull] * values
    gates["symbol"][dull], gates["scale"][dull] = NO_SYMBOL, 0
    return replace(template, gates=gates[~dull | (gates["offset"] != 0)])
