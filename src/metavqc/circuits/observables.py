"""Cirq's observables as sums of Pauli strings."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cirq

from metavqc.circuits.angles import real
from metavqc.circuits.foreign import cirq_observable
from metavqc.engine.tape import require_size
from metavqc.errors import UserError

String = tuple[Mapping[cirq.Qid, cirq.Pauli], float]


def pauli_sums(observables: Any, qubits: Sequence[cirq.Qid]) -> list[list[String]]:
    """The strings of one observable, or of each in a sequence. `qubits` are the circuit's."""
    if isinstance(observables, set | frozenset):
        raise UserError("the observables are a set, which has no order; pass a list")
    observables = cirq_observable(observables, qubits)
    lone = isinstance(observables, cirq.Operation | cirq.PauliSum | cirq.ProjectorSum)
    if lone or not hasattr(observables, "__iter__"):
        observables = [] if observables is None else [observables]
    sums = [list(_strings(cirq_observable(one, qubits))) or [({}, 0.0)] for one in observables]
    if not sums:
        raise UserError("a Program needs at least one observable")
    require_size("Pauli terms", sum(map(len, sums)))
    return sums


def terms_of(sums: list[list[String]], number: dict[cirq.Qid, int]) -> Iterator[tuple[Any, ...]]:
    """Rows of TERM."""
    for output, strings in enumerate(sums):
        for paulis, coefficient in strings:
            x = sum(1 << number[q] for q, pauli in paulis.items() if pauli != cirq.Z)
            z = sum(1 << number[q] for q, pauli in paulis.items() if pauli != cirq.X)
            yield output, x, z, coefficient


def _strings(observable: Any) -> Iterator[String]:
    if isinstance(observable, cirq.PauliSum | cirq.ProjectorSum):
        for part in observable:
            yield from _strings(part)
    elif isinstance(observable, cirq.PauliString):
        yield dict(observable.items()), _coefficient(observable)
    elif isinstance(observable, cirq.ProjectorString):
        # |b><b| is (1 + (-1)^b Z) / 2.
        bits = observable.projector_dict
        require_size("Pauli terms", 2 ** len(bits))
        for size in range(len(bits) + 1):
            for qubits in itertools.combinations(bits, size):
                share = math.prod(1 - 2 * bits[q] for q in qubits) / 2 ** len(bits)
                yield dict.fromkeys(qubits, cirq.Z), share * _coefficient(observable)
    elif isinstance(observable, cirq.Operation) and isinstance(observable.gate, cirq.IdentityGate):
        yield {}, 1.0
    else:
        raise UserError(
            "an observable must be a Pauli string, a projector, a sum of either, or the identity, "
            f"not {observable!r:.200}"
        )


def _coefficient(observable: Any) -> float:
    if cirq.is_parameterized(observable.coefficient):
        raise UserError(f"the observable {observable} has a symbol in a coefficient")
    value = complex(observable.coefficient)
    if abs(value.imag) > 1e-12 * max(1, abs(value.real)):  # more than rounding leaves
        raise UserError(f"the observable {observable} has a coefficient that is not real")
    return real(value.real)
