"""A trained circuit as a file that needs nothing of ours: its gates, and its decision rule."""

import json
from typing import Any

import cirq

from metavqc.studies.trained import Trained


def as_json(model: Trained, circuit: cirq.Circuit) -> bytes:
    """Cirq's JSON, with the rule under a key of its own, which `cirq.read_json` passes over."""
    content = json.loads(cirq.to_json(circuit)) | {"decision_rule": _rule(model)}
    return json.dumps(content, indent=2).encode()


def as_qasm(model: Trained, circuit: cirq.Circuit) -> bytes:
    """With the observed qubits measured, each in its basis, and the rule in a comment."""
    assert model.program
    bases = {qubit: pauli for string in model.observables for qubit, pauli in string.items()}
    turns = cirq.PauliString(bases).to_z_basis_ops()
    measured = circuit + cirq.Circuit(turns, cirq.measure(*bases, key="readout"))
    # Every qubit is declared, so each keeps its number.
    text = measured.to_qasm(precision=15, qubit_order=cirq.LineQubit.range(model.program.qubits))
    return f"// decision_rule: {json.dumps(_rule(model))}\n{text}".encode()


def _rule(model: Trained) -> dict[str, Any]:
    observables = [
        [[str(pauli), qubit.x] for qubit, pauli in string.items()] for string in model.observables
    ]
    logits = "logits = expectations @ weights + bias"
    rule = model.decision_rule()
    return {**rule, "observables": observables, "rule": f"{logits}; {rule['rule']}"}
