"""Lowers a Cirq circuit with sympy symbols to a Program of rotations and CNOTs."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import cirq
import numpy as np
import sympy

from metavqc.circuits.amplitude import AmplitudeEncoding
from metavqc.circuits.angles import Angles, real
from metavqc.circuits.decomposition import steps_of
from metavqc.engine.gates import AMPLITUDE, CNOT, GATE, NO_SYMBOL, RY, TERM
from metavqc.engine.program import Program, require_size
from metavqc.errors import UserError


def compile_circuit(
    circuit: cirq.AbstractCircuit,
    observables: Iterable[Any],
    *,
    weights: Iterable[sympy.Symbol | str] = (),
    inputs: Iterable[sympy.Symbol | str] = (),
) -> Program:
    """The Program for `circuit`, whose angles are expressions of the `weights` and `inputs`.

    Observables are real Pauli strings or sums. Qubits are numbered in sorted order.
    """
    weights, inputs = _names(weights), _names(inputs)
    symbols = {name: i for i, name in enumerate([*weights, *inputs])}
    if len(symbols) < len(weights) + len(inputs):
        twice = next(name for i, name in enumerate([*weights, *inputs]) if symbols[name] != i)
        raise UserError(f"the symbol {twice} is listed twice among the weights and inputs")
    require_size("weights", len(weights))
    sums = _pauli_sums(observables)
    qubits = sorted(circuit.all_qubits().union(*(pauli_sum.qubits for pauli_sum in sums)))
    require_size("qubits", len(qubits))
    number = {qubit: i for i, qubit in enumerate(qubits)}

    gates = _Gates(number, Angles(weights, inputs))
    amplitudes: list[tuple[int, int]] = []
    for operation in circuit.all_operations():
        try:
            if isinstance(operation.gate, AmplitudeEncoding) and cirq.is_parameterized(operation):
                places = [number[qubit] for qubit in operation.qubits]
                if amplitudes or any(gates.on[place] for place in places):
                    raise UserError("it must come once, before any other gate on its qubits")
                amplitudes = _amplitudes(operation.gate, places, inputs)
            else:
                gates.add(operation)
        except UserError as error:
            raise UserError(f"unsupported gate {_name(operation)}: {error}") from None
        require_size("gates", len(gates.rows))
    rows, formulas = gates.angles.table.finish(np.array([row for row in gates.rows if row], GATE))
    return Program(
        max(1, len(qubits)),
        rows,
        np.array(list(_terms(sums, number)), TERM),
        len(weights),
        len(inputs),
        np.array(amplitudes, AMPLITUDE),
        formulas,
    )


def _names(symbols: Any) -> list[str]:
    """Of one symbol, or of any nesting of them, such as `sympy.symarray` gives."""
    if isinstance(symbols, sympy.Symbol | str):
        return [str(symbols)]
    return [name for part in symbols for name in _names(part)]


class _Gates:
    """The lowered gates so far. A fixed rotation that undoes its qubit's last gate removes it."""

    def __init__(self, number: dict[cirq.Qid, int], angles: Angles) -> None:
        self.number, self.angles = number, angles
        self.rows: list[tuple[Any, ...]] = []  # as GATE; empty once removed
        self.on: list[list[int]] = [[] for _ in number]  # each qubit's rows

    def add(self, operation: cirq.Operation) -> None:
        qubits = operation.qubits
        if operation.gate == cirq.CZ and self._ends_with(RY, self.number[qubits[0]], -math.pi / 2):
            operation = cirq.CZ(*reversed(qubits))  # so that a chain shares its changes of basis
        for kind, first, second, angle in steps_of(operation):
            target, control = self.number[first], self.number[second]
            for part in [(NO_SYMBOL, 0.0, 0.0)] if kind == CNOT else self.angles.parts(angle):
                if part[0] == NO_SYMBOL and self._ends_with(kind, target, -part[2]):
                    self.rows[self.on[target].pop()] = ()
                    continue
                for qubit in {target, control}:
                    self.on[qubit].append(len(self.rows))
                self.rows.append((kind, target, control, *part))

    def _ends_with(self, axis: int, qubit: int, angle: float) -> bool:
        last = self.rows[self.on[qubit][-1]] if self.on[qubit] else None
        return last == (axis, qubit, qubit, NO_SYMBOL, 0.0, angle)


def _name(operation: cirq.Operation) -> str:
    kind = type(operation.gate or operation.untagged).__name__
    return f"{kind} in {operation!s:.200}"


def _amplitudes(
    gate: AmplitudeEncoding, qubits: list[int], inputs: list[str]
) -> list[tuple[int, int]]:
    columns = {name: i for i, name in enumerate(inputs)}
    if any(str(value) not in columns for value in gate.values):
        raise UserError("its values must all be input symbols, or all be numbers")
    # Cirq's first qubit is the most significant bit.
    return [
        (sum((i >> bit & 1) << q for bit, q in enumerate(reversed(qubits))), columns[str(value)])
        for i, value in enumerate(gate.values)
    ]


def _pauli_sums(observables: Iterable[Any]) -> list[cirq.PauliSum]:
    if isinstance(observables, cirq.PauliString | cirq.PauliSum):
        observables = [observables]
    sums = []
    for observable in observables:
        if not isinstance(observable, cirq.PauliString | cirq.PauliSum):
            raise UserError(f"an observable must be a Pauli string or sum, not {observable!r}")
        if cirq.is_parameterized(list(cirq.PauliSum.wrap(observable))):
            raise UserError(f"the observable {observable} has a symbol in a coefficient")
        sums.append(cirq.PauliSum.wrap(observable))
    if not sums:
        raise UserError("a Program needs at least one observable")
    return sums


def _terms(sums: list[cirq.PauliSum], number: dict[cirq.Qid, int]) -> Iterator[tuple[Any, ...]]:
    for output, pauli_sum in enumerate(sums):
        for string in list(pauli_sum) or [0 * cirq.PauliString()]:
            if complex(string.coefficient).imag:
                raise UserError(f"the observable {pauli_sum} has a coefficient that is not real")
            x = sum(1 << number[q] for q, pauli in string.items() if pauli != cirq.Z)
            z = sum(1 << number[q] for q, pauli in string.items() if pauli != cirq.X)
            yield output, x, z, real(string.coefficient)
