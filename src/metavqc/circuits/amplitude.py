"""The marked Cirq gate that stands for an amplitude-encoded start."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from metavqc.engine.export import prepare_state
from metavqc.errors import UserError

MAX_AMPLITUDES = 4096


@cirq.value_equality
class AmplitudeEncoding(cirq.Gate):
    """Takes |0…0⟩ to the state whose amplitudes are `values`, zero-padded and normalised.

    The values are input symbols, or numbers. With numbers it decomposes into Ry and CNOT gates.
    All zeros give |0…0⟩.
    """

    def __init__(self, values: Iterable[Any]) -> None:
        values = list(values)
        if any(np.iscomplex(value) for value in values if not cirq.is_parameterized(value)):
            raise UserError("amplitude encoding takes real values, not complex ones")
        self.values = tuple(v if cirq.is_parameterized(v) else complex(v).real for v in values)
        if not 1 <= len(self.values) <= MAX_AMPLITUDES:
            raise UserError(
                f"amplitude encoding takes 1 to {MAX_AMPLITUDES} values, not {len(self.values)}"
            )

    def _num_qubits_(self) -> int:
        return max(1, (len(self.values) - 1).bit_length())

    def _decompose_(self, qubits: Sequence[cirq.Qid]) -> Iterator[cirq.Operation] | None:
        return None if self._is_parameterized_() else prepare_state(self.values, qubits)

    def _is_parameterized_(self) -> bool:
        return any(isinstance(value, sympy.Basic) for value in self.values)

    def _parameter_names_(self) -> set[str]:
        return set(cirq.parameter_names(self.values))

    def _resolve_parameters_(self, resolver: cirq.ParamResolver, recursive: bool) -> cirq.Gate:
        return AmplitudeEncoding(resolver.value_of(value, recursive) for value in self.values)

    def _circuit_diagram_info_(self, args: Any) -> tuple[str, ...]:
        return ("U(x)",) * self._num_qubits_()

    def _value_equality_values_(self) -> tuple[Any, ...]:
        return self.values

    def _json_dict_(self) -> dict[str, Any]:
        return {"values": self.values}

    @classmethod
    def _json_namespace_(cls) -> str:
        return "metavqc"

    def __repr__(self) -> str:
        return f"metavqc.AmplitudeEncoding({list(self.values)})"
