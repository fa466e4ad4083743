"""Compiles a classifier's circuit. This is the only step of training that imports Cirq."""

from functools import lru_cache, partial

from metavqc.circuits import classifiers
from metavqc.circuits.templates import Builder, Template, user_template
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.plugins import is_plugin
from metavqc.store.files import Arrays
from metavqc.studies.classification.settings import CircuitSpec


def compile_template(spec: CircuitSpec) -> Arrays:
    """The circuit as a Program's arrays. Training chooses which qubits it reads."""
    return (_users if is_plugin(spec.ansatz) else _built_in)(spec).to_arrays()


@lru_cache(maxsize=32)  # cross-validation fits one circuit many times
def _built_in(spec: CircuitSpec) -> Program:
    builders: dict[str, Builder] = {
        "encoding": classifiers.encoding,
        "ring": partial(classifiers.ring, layers=spec.layers),
        "reupload": partial(classifiers.reupload, layers=spec.layers),
    }
    return Template.of(builders[spec.ansatz], spec.qubits, spec.features, spec.qubits).compiled()


def _users(spec: CircuitSpec) -> Program:
    program = user_template(spec.ansatz, spec.qubits, spec.features, spec.qubits).compiled()
    if len(program.amplitudes):
        raise UserError(f"the circuit {spec.ansatz} must take its inputs as angles, not amplitudes")
    return program
