"""A circuit with its observables and symbols, ready to compile: one of ours or a user's own."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import cirq
import sympy

from metavqc.circuits.lowering import compile_circuit
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.plugins import load_plugin

Qubits = Sequence[cirq.LineQubit]
Symbols = Sequence[sympy.Symbol]
Builder = Callable[[list[cirq.LineQubit], list[sympy.Symbol]], cirq.Circuit]


class Template(NamedTuple):
    circuit: cirq.Circuit
    observables: list[cirq.PauliString]
    weights: list[sympy.Symbol]
    inputs: list[sympy.Symbol]

    @classmethod
    def of(cls, build: Builder, qubits: int, inputs: int, outputs: int) -> Self:
        """Calls build(qubits, inputs). Its other symbols are the weights, in natural order."""
        line, symbols = cirq.LineQubit.range(qubits), list(sympy.symbols(f"x:{inputs}"))
        circuit = build(line, symbols)
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise UserError(f"it gave {type(circuit).__name__}, not a cirq.Circuit")
        names = sorted(cirq.parameter_names(circuit) - set(map(str, symbols)), key=_natural)
        return cls(circuit, readout(line, outputs), list(map(sympy.Symbol, names)), symbols)

    def compiled(self) -> Program:
        circuit, observables, weights, inputs = self
        return compile_circuit(circuit, observables, weights=weights, inputs=inputs)


def user_template(name: str, qubits: int, inputs: int, outputs: int) -> Template:
    build = load_plugin(name)
    try:
        template = Template.of(build, qubits, inputs, outputs)
    except Exception as error:  # the user's function may raise anything
        raise UserError(f"the circuit {name} failed: {type(error).__name__}: {error}") from error
    if strangers := template.circuit.all_qubits() - set(cirq.LineQubit.range(qubits)):
        raise UserError(
            f"the circuit {name} uses {min(strangers)}, which is not among the {qubits} qubits "
            "that it was given; use those, or raise the setting `qubits`"
        )
    if not template.compiled().inputs_read():
        raise UserError(f"no input of the circuit {name} affects what is measured")
    return template


def readout(qubits: Qubits, count: int) -> list[cirq.PauliString]:
    """Z on each qubit in turn and, if more are needed, on each pair, each triple and so on."""
    subsets = (s for size in range(len(qubits)) for s in itertools.combinations(qubits, size + 1))
    return [cirq.PauliString(dict.fromkeys(s, cirq.Z)) for s in itertools.islice(subsets, count)]


def cnot_ring(qubits: Qubits) -> list[cirq.Operation]:
    """0→1, 1→2 and so on, back to 0. Two qubits share a single CNOT."""
    pairs = itertools.pairwise([*qubits, qubits[0]] if len(qubits) > 2 else qubits)
    return [cirq.CNOT(*pair) for pair in pairs]


def _natural(name: str) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
