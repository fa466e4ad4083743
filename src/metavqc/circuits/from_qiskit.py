"""Qiskit's circuits and observables, and OpenQASM, in Cirq. Qubit i becomes LineQubit(i)."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import cirq
import sympy

from metavqc.circuits.custom import is_qasm
from metavqc.engine.tape import require_size
from metavqc.errors import UserError

_FIXED = {"x": cirq.X, "h": cirq.H, "cx": cirq.CNOT, "cz": cirq.CZ, "id": cirq.I}
_TURNS = {"rx": cirq.rx, "ry": cirq.ry, "rz": cirq.rz, "p": cirq.rz}  # up to a global phase
_NO_QASM = "OpenQASM and Pauli labels need Qiskit's parsers: pip install 'metavqc[qasm]'"


def convert(circuit: Any) -> cirq.Circuit:
    import qiskit

    require_size("qubits", circuit.num_qubits)
    if circuit.has_control_flow_op():
        raise UserError("the circuit has control flow (if, for or while), which a Program lacks")
    try:
        plain = qiskit.transpile(circuit, basis_gates=[*_FIXED, *_TURNS], optimization_level=0)
    except qiskit.QiskitError as error:
        raise UserError(f"Qiskit cannot decompose the circuit: {error.message}") from error
    line = cirq.LineQubit.range(circuit.num_qubits)
    operations: list[cirq.Operation] = []
    for step in plain.data:
        qubits = [line[plain.find_bit(qubit).index] for qubit in step.qubits]
        if step.name in _FIXED:
            operations.append(_FIXED[step.name].on(*qubits))
        elif step.name in _TURNS:
            operations.append(_TURNS[step.name](_angle(*step.params)).on(*qubits))
        elif step.name == "measure":
            operations.append(cirq.measure(*qubits))
        elif step.name == "reset" and not any(qubits[0] in done.qubits for done in operations):
            continue  # the qubit is still |0>
        elif step.name not in ("barrier", "delay"):
            raise UserError(f"unsupported gate {step.name}: it is not a unitary")
    return cirq.Circuit(cirq.I.on_each(line), operations)


def _angle(value: Any) -> Any:
    return sympy.sympify(value.sympify()) if getattr(value, "parameters", None) else float(value)


def convert_observable(observable: Any, qubits: Sequence[cirq.Qid]) -> cirq.PauliSum:
    """The last letter of a label belongs to qubit 0, as in Qiskit."""
    try:
        from qiskit import QiskitError
        from qiskit.quantum_info import SparseObservable, SparsePauliOp
    except ImportError:
        raise UserError(_NO_QASM) from None
    try:
        if isinstance(observable, SparseObservable):
            observable = SparsePauliOp.from_sparse_observable(observable)
        operator = SparsePauliOp(observable)
        strings = [
            (letters, places, complex(c)) for letters, places, c in operator.to_sparse_list()
        ]
    except (QiskitError, TypeError) as error:
        raise UserError(f"cannot use the observable {observable!r:.200}: {error}") from error
    if operator.num_qubits != len(qubits):
        raise UserError(
            f"the observable {observable!r:.200} is on {operator.num_qubits} qubits, "
            f"and the circuit on {len(qubits)}"
        )
    return cirq.PauliSum.from_pauli_strings(
        [
            cirq.PauliString({qubits[i]: p for i, p in zip(places, letters, strict=True)}, factor)
            for letters, places, factor in strings
        ]
    )


def read_qasm(source: str | PathLike[str]) -> tuple[cirq.Circuit, list[str]]:
    """From a file or from its text: the circuit, and its `input` parameters as declared."""
    is_file = is_qasm(source) or isinstance(source, PathLike)
    try:
        text = Path(source).read_text(encoding="utf-8-sig") if is_file else str(source)
        circuit, names = _parse(text)
    except ImportError:
        raise UserError(_NO_QASM) from None
    except Exception as error:  # the parsers raise errors of many kinds
        reason = str(error) or "it has a syntax error"
        raise UserError(f"cannot read {source if is_file else 'the OpenQASM'}: {reason}") from error
    return convert(circuit), names


def _parse(text: str) -> tuple[Any, list[str]]:
    if re.search(r"^\s*OPENQASM\s+2", text, re.MULTILINE):
        from qiskit import qasm2

        # With no include path, a circuit is all in one file, whose hash then names it.
        known = qasm2.LEGACY_CUSTOM_INSTRUCTIONS
        return qasm2.loads(text, include_path=(), custom_instructions=known), []
    import openqasm3
    import qiskit_qasm3_import

    tree = openqasm3.parse(text)
    declared = [s for s in tree.statements if isinstance(s, openqasm3.ast.IODeclaration)]
    names = [s.identifier.name for s in declared if s.io_identifier.name == "input"]
    return qiskit_qasm3_import.convert(tree), names
