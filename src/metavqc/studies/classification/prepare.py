"""Compiles a classifier's circuit. This is the only step of training that imports Cirq."""

from functools import lru_cache, partial

import numpy as np

from metavqc.circuits import classifiers, variations
from metavqc.circuits.templates import Builder, Template, user_template
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.studies.classification.config import ANSATZES, CircuitSpec


def compile_template(spec: CircuitSpec) -> Arrays:
    """A Program's arrays, and the feature behind each scale. Training chooses the readout."""
    return dict(_built_in(spec.model_dump_json())) if spec.ansatz in ANSATZES else _compiled(spec)


def source_template(spec: CircuitSpec) -> tuple[Template, list[int]]:
    """The circuit in Cirq, and the feature that each of its last weights scales."""
    assert spec.features
    sizes, layers = (spec.qubits, spec.features, spec.qubits), spec.layers or 1
    builders: dict[str, Builder] = {
        "encoding": classifiers.encoding,
        "ring": partial(classifiers.ring, layers=layers),
        "reupload": partial(classifiers.reupload, layers=layers),
    }
    if spec.ansatz in builders:
        template = Template.of(builders[spec.ansatz], *sizes)
    else:
        given = {"layers": spec.layers} if spec.layers else {}
        template = user_template(spec.ansatz, *sizes, given | spec.arguments)
        if len(template.compiled().amplitudes):
            raise UserError(
                f"the circuit {spec.ansatz} must take its inputs as angles, not amplitudes"
            )
    if not spec.entangle:
        template = variations.without_entanglement(template)
    return variations.with_input_scales(template) if spec.scaled else (template, [])


def _compiled(spec: CircuitSpec) -> Arrays:
    template, columns = source_template(spec)
    return template.compiled().to_arrays() | {"scale_columns": np.array(columns, np.int64)}


@lru_cache(maxsize=32)  # cross-validation fits one circuit many times
def _built_in(spec: str) -> Arrays:
    return _compiled(CircuitSpec.model_validate_json(spec))
