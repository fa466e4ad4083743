"""Runs in the environment that has Braket's SDK: JSON questions in, JSON answers out. Offline."""

import json
import sys
from pathlib import Path

import numpy as np
from braket.circuits import Circuit
from braket.emulation.local_emulator import LocalEmulator
from braket.schema_common import BraketSchemaBase


def emulate(device, accept, reject, run, shots):
    """Validates the programs in `accept` and `reject`, and samples those in `run` under noise."""
    emulator = LocalEmulator.from_json(Path(device).read_text())

    def error_in(source):
        try:
            emulator.validate(Circuit.from_ir(source))
        except Exception as error:
            return str(error)

    def counts(source):
        result = emulator.run(Circuit.from_ir(source), shots=shots).result()
        return {"qubits": result.measured_qubits, "counts": result.measurement_counts}

    return {
        "accept": [error_in(source) for source in accept],
        "reject": [error_in(source) for source in reject],
        "run": [counts(source) for source in run],
    }


def parse(documents):
    """The name of the schema class that each document fits."""
    return [type(BraketSchemaBase.parse_raw_schema(text)).__name__ for text in documents]


if __name__ == "__main__":
    np.random.seed(0)
    questions = json.load(sys.stdin)
    json.dump([globals()[name](**arguments) for name, arguments in questions], sys.stdout)
