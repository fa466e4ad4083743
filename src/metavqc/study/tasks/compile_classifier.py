"""Lowers a classifier's circuit once for all runs that share it."""

from typing import Any

from metavqc.classification.prepare import compile_template
from metavqc.classification.settings import CircuitSpec
from metavqc.store.files import array_bytes


def run(spec: dict[str, Any]) -> bytes:
    return array_bytes(compile_template(CircuitSpec.parse(spec)))
