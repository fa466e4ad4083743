"""A device that a user describes: a coupling map with error rates."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from metavqc.errors import UserError
from metavqc.hardware.device import MAX_QUBITS, Device, Qubit, edge, native_gates, pauli_error
from metavqc.schema import Settings

Number = Annotated[int, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, le=0.5)]
Seconds = Annotated[float, Field(gt=0)]


class _Description(Settings):
    """Each error or lifetime is one value for all, or a mapping with one for each."""

    coupling_map: list[tuple[Number, Number]] = Field(min_length=1)
    native_gates: list[str] = Field(default_factory=lambda: ["prx", "cz"])
    one_qubit_error: Rate | dict[int, Rate] = 0.0
    two_qubit_error: Rate | dict[str, Rate] = 0.0
    readout_error: Rate | tuple[Rate, Rate] | dict[int, Rate | tuple[Rate, Rate]] = 0.0
    t1: Seconds | dict[int, Seconds] | None = None
    t2: Seconds | dict[int, Seconds] | None = None
    gate_times: tuple[Seconds, Seconds] | None = None
    noise_model: Any = None


def described_device(description: Mapping[str, Any], name: str) -> Device:
    try:
        return _device(_Description.parse(description), name)
    except UserError as error:
        raise UserError(f"cannot use {name} as a device: {error}") from None


def _device(given: _Description, name: str) -> Device:
    pairs = sorted({edge(a, b) for a, b in given.coupling_map})
    numbers = sorted({number for pair in pairs for number in pair})
    if any(a == b for a, b in pairs):
        raise UserError("coupling_map: a qubit cannot be coupled to itself")
    if len(numbers) > MAX_QUBITS:
        raise UserError(f"coupling_map: {len(numbers)} qubits are more than {MAX_QUBITS}")
    if bool(given.t1 or given.t2) != bool(given.gate_times):
        raise UserError("decay needs gate_times together with t1 or t2")
    gate = _each(given.one_qubit_error, numbers, "one_qubit_error")
    readout = _each(given.readout_error, numbers, "readout_error")
    t1, t2 = (_each(getattr(given, key) or math.inf, numbers, key) for key in ("t1", "t2"))
    two = _each(given.two_qubit_error, [f"{a}-{b}" for a, b in pairs], "two_qubit_error")
    misread = {q: rate if isinstance(rate, tuple) else (rate, rate) for q, rate in readout.items()}
    pulse, entangler = native_gates(given.native_gates)
    return Device(
        name=name,
        calibration="errors given by the user",
        qubits={q: Qubit(pauli_error(1 - gate[q], 1), misread[q], t1[q], t2[q]) for q in numbers},
        edges={(a, b): pauli_error(1 - two[f"{a}-{b}"], 2) for a, b in pairs},
        pulse=pulse,
        entangler=entangler,
        gate_times=given.gate_times or (0.0, 0.0),
        noise_model=given.noise_model,
    )


def _each(value: Any, keys: list[Any], setting: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        return dict.fromkeys(keys, value)
    if odd := set(keys) ^ set(value):
        cause = "lacks" if min(odd) in keys else "names what the coupling map lacks:"
        hint = "; write a pair as 0-1, the lower qubit first" if isinstance(keys[0], str) else ""
        raise UserError(f"{setting} {cause} {min(odd)}{hint}")
    return value
