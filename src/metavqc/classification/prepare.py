"""Compiles a classifier's circuit. This is the only step of training that imports Cirq."""

from functools import lru_cache

import cirq
import sympy

from metavqc.circuits import classifiers
from metavqc.circuits.lowering import compile_circuit
from metavqc.classification.settings import CircuitSpec
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.plugins import is_plugin, load_plugin
from metavqc.store.files import Arrays


def compile_template(spec: CircuitSpec) -> Arrays:
    """The circuit as a Program's arrays. Training chooses which qubits it reads."""
    program = _compile(spec) if is_plugin(spec.ansatz) else _compile_once(spec)
    return program.to_arrays()


def _compile(spec: CircuitSpec) -> Program:
    qubits = cirq.LineQubit.range(spec.qubits)
    inputs = [sympy.Symbol(f"x{i}") for i in range(spec.features)]
    if is_plugin(spec.ansatz):
        circuit = _users_circuit(spec.ansatz, qubits, inputs)
    elif spec.ansatz == "encoding":
        circuit = classifiers.encoding(qubits, inputs)
    else:
        circuit = getattr(classifiers, spec.ansatz)(qubits, inputs, spec.layers)
    names = cirq.parameter_names(circuit) - set(map(str, inputs))
    weights = sorted(names, key=lambda name: (len(name), name))
    return compile_circuit(circuit, [cirq.Z(q) for q in qubits], weights=weights, inputs=inputs)


_compile_once = lru_cache(maxsize=32)(_compile)  # cross-validation fits one circuit many times


def _users_circuit(
    name: str, qubits: list[cirq.LineQubit], inputs: list[sympy.Symbol]
) -> cirq.AbstractCircuit:
    build = load_plugin(name)
    try:
        circuit = build(list(qubits), list(inputs))
    except Exception as error:  # the user's function may raise anything
        raise UserError(
            f"{name}(qubits, inputs) failed: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(circuit, cirq.AbstractCircuit):
        raise UserError(f"{name} should return a cirq.Circuit, not {type(circuit).__name__}")
    if strangers := circuit.all_qubits() - set(qubits):
        raise UserError(
            f"{name} uses {min(strangers)}, which is not among the {len(qubits)} qubits that it "
            "was given; use those, or raise circuit.qubits"
        )
    if not cirq.parameter_names(circuit) & set(map(str, inputs)):
        raise UserError(f"{name} uses none of its inputs, so it cannot tell samples apart")
    return circuit
