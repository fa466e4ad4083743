"""Reads Braket's device properties: the JSON that GetDevice calls `deviceCapabilities`."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, Json
from pydantic.alias_generators import to_camel

from metavqc.errors import UserError
from metavqc.hardware.device import Device, Edge, Qubit, edge, pauli_error
from metavqc.schema import Settings
from metavqc.store.files import read_json

PROGRAM_SET = "braket.ir.openqasm.program_set"
DEAD = 0.5  # Rigetti leaves a dead qubit or edge in the graph, with this fidelity
MAX_BYTES = 50_000_000  # a hundred times the largest real file

Chance = Annotated[float, Field(ge=0, le=1)]


class _Part(Settings):
    """The fields that we use, out of the many in Braket's schema."""

    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)


class _Named(_Part):
    name: str


class _QubitFidelity(_Part):
    fidelity_type: _Named
    fidelity: Chance


class _GateFidelity(_Part):
    gate_name: str
    fidelity: Chance


class _Qubit(_Part):
    one_qubit_fidelity: list[_QubitFidelity]


class _Pair(_Part):
    two_qubit_gate_fidelity: list[_GateFidelity]


class _Calibration(_Part):
    one_qubit_properties: dict[int, _Qubit]
    two_qubit_properties: dict[str, _Pair]


class _Connectivity(_Part):
    fully_connected: bool
    connectivity_graph: dict[int, list[int]]


class _Paradigm(_Part):
    connectivity: _Connectivity
    native_gate_set: list[str]


class _Cost(_Part):
    price: float = Field(ge=0)
    unit: str


class _Service(_Part):
    shots_range: tuple[int, int]
    device_cost: _Cost | None = None
    updated_at: str | None = None


class _Action(_Part):
    maximum_executables: int = Field(1, ge=1)
    maximum_total_shots: int = Field(1, ge=1)


class _Capabilities(_Part):
    service: _Service
    paradigm: _Paradigm
    action: dict[str, _Action] = Field(default_factory=dict)
    standardized: Any = None


class _Answer(_Part):
    """GetDevice's whole answer, as boto3 returns it and the AWS command line saves it."""

    device_status: str = ""
    device_capabilities: Json[Any]


def read_device(path: Path) -> Device:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes, too large for device properties")
    return parse_device(read_json(path), path.stem)


def parse_device(properties: Any, name: str) -> Device:
    """The device that parsed JSON describes: its properties, or an answer that holds them."""
    note = ""
    try:
        if isinstance(properties, dict) and "deviceCapabilities" in properties:
            answer = _Answer.parse(properties)
            properties = answer.device_capabilities
            note = "; retired" if answer.device_status == "RETIRED" else ""
        found = _Capabilities.parse(properties)
        pulse, entangler = _native_gates(found.paradigm.native_gate_set)
        calibration = _Calibration.parse(found.standardized, "standardized")
    except UserError as error:
        raise UserError(f"cannot use {name} as Braket device properties: {error}") from None
    qubits = {
        number: qubit
        for number, entry in sorted(calibration.one_qubit_properties.items())
        if (qubit := _live_qubit(entry))
    }
    service, sets = found.service, found.action.get(PROGRAM_SET)
    cost = service.device_cost
    return Device(
        name=name,
        calibration=f"calibration of {(service.updated_at or 'no date')[:10]}{note}",
        qubits=qubits,
        edges=_live_edges(found.paradigm.connectivity, calibration, qubits, entangler),
        pulse=pulse,
        entangler=entangler,
        shots_range=service.shots_range,
        shot_price=cost.price if cost and cost.unit == "shot" else None,
        set_limits=(sets.maximum_executables, sets.maximum_total_shots) if sets else None,
    )


def _native_gates(names: list[str]) -> tuple[str, str]:
    gates = {name.lower() for name in names}
    if not (gates & {"cz", "iswap"} and ("prx" in gates or {"rx", "rz"} <= gates)):
        raise UserError(
            f"its native gates are {', '.join(names) or 'not listed'}; metavqc needs prx or both "
            "rx and rz, with cz or iswap"
        )
    return "prx" if "prx" in gates else "rx", "cz" if "cz" in gates else "iswap"


def _live_qubit(entry: _Qubit) -> Qubit | None:
    figures = {item.fidelity_type.name: item.fidelity for item in entry.one_qubit_fidelity}
    # Our pulses run beside others, so the simultaneous figure is the closer one.
    gate = figures.get(
        "SIMULTANEOUS_RANDOMIZED_BENCHMARKING", figures.get("RANDOMIZED_BENCHMARKING", DEAD)
    )
    readout = figures.get("READOUT", DEAD)
    if min(gate, readout) <= DEAD:
        return None
    # IQM's two entries hold error rates, although the field is named fidelity.
    up, down = (figures.get(f"READOUT_ERROR_{way}", 1 - readout) for way in ("0_TO_1", "1_TO_0"))
    return Qubit(pauli_error(gate, 1), (up, down))


def _live_edges(
    graph: _Connectivity, calibration: _Calibration, qubits: dict[int, Qubit], entangler: str
) -> dict[Edge, float]:
    fidelities = {
        frozenset(pair.split("-")): item.fidelity
        for pair, entry in calibration.two_qubit_properties.items()
        for item in entry.two_qubit_gate_fidelity
        if item.gate_name.lower() == entangler
    }
    listed = {edge(a, b) for a, others in graph.connectivity_graph.items() for b in others}
    edges = {}
    for a, b in combinations(qubits, 2) if graph.fully_connected else sorted(listed):
        fidelity = fidelities.get(frozenset((str(a), str(b))), DEAD)
        if fidelity > DEAD and a in qubits and b in qubits:
            edges[a, b] = pauli_error(fidelity, 2)
    return edges
