"""Finds the adapter for a circuit or an observable, and imports no library that is not in use."""

import re
import sys
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import cirq

from metavqc.circuits import from_qiskit
from metavqc.circuits.decomposition import parameter_names
from metavqc.errors import UserError


def is_instance(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def as_cirq(circuit: Any) -> tuple[cirq.AbstractCircuit, list[str]]:
    """A Cirq, Qiskit or OpenQASM circuit in Cirq, and its parameters in their usual order."""
    if isinstance(circuit, cirq.AbstractCircuit):
        return circuit, natural_order(parameter_names(circuit.all_operations()))
    if isinstance(circuit, str | PathLike):
        return from_qiskit.read_qasm(circuit)
    if is_instance(circuit, "qiskit", "QuantumCircuit"):
        return from_qiskit.convert(circuit), names_of(circuit.parameters.data)
    raise UserError(
        "a circuit must be a cirq.Circuit, a Qiskit QuantumCircuit, a PennyLane quantum function "
        f"or OpenQASM, not {type(circuit).__name__}"
    )


def cirq_observable(observable: Any, qubits: Sequence[cirq.Qid]) -> Any:
    """Qiskit's Pauli operators and labels in Cirq. Anything else stays as it is."""
    if isinstance(observable, str) or any(
        is_instance(observable, "qiskit.quantum_info", name)
        for name in ("Pauli", "SparsePauliOp", "SparseObservable")
    ):
        return from_qiskit.convert_observable(observable, qubits)
    return observable


def names_of(symbols: Any) -> list[str]:
    """Of one symbol or Qiskit parameter, or of any nesting of them, as `sympy.symarray` gives."""
    if isinstance(symbols, str):
        return [symbols]
    if isinstance(symbols, set | frozenset):  # its own order would differ in each process
        return natural_order(name for part in symbols for name in names_of(part))
    if hasattr(symbols, "__len__") or isinstance(symbols, Iterable):
        return [name for part in symbols for name in names_of(part)]
    if not hasattr(symbols, "name"):
        raise UserError(f"weights and inputs must be symbols or their names, not {symbols!r:.80}")
    return [symbols.name]


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted, with w2 before w10."""

    def key(name: str) -> tuple[list[Any], str]:
        return [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", name)], name

    return sorted(names, key=key)
