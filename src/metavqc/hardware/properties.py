"""Reads Braket's device properties: the JSON that GetDevice calls `deviceCapabilities`."""

from collections.abc import Callable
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
MAX_IONS = 500

# The gates that we can lower to, the preferred first, each with the others that it needs.
PULSES = {"prx": [], "rx": ["rz"], "gpi2": ["gpi"]}
ENTANGLERS = {"cz": [], "iswap": [], "zz": [], "ms": [], "xx": ["rz"]}

Chance = Annotated[float, Field(ge=0, le=1)]
Figures = tuple[dict[int, Qubit], Callable[[int, int], float]]  # live qubits; a pair's fidelity


class _Part(Settings):
    """The fields that we use, out of the many in Braket's schema."""

    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)


class _Named(_Part):
    name: str


class _Fidelity(_Part):
    fidelity: Chance


class _QubitFidelity(_Fidelity):
    fidelity_type: _Named


class _GateFidelity(_Fidelity):
    gate_name: str


class _Qubit(_Part):
    one_qubit_fidelity: list[_QubitFidelity]


class _Pair(_Part):
    two_qubit_gate_fidelity: list[_GateFidelity]


class _Calibration(_Part):
    """Versions 1 and 2 of `standardized`."""

    one_qubit_properties: dict[int, _Qubit]
    two_qubit_properties: dict[str, _Pair]


class _Ion(_Part):
    one_qubit_fidelity: list[_Fidelity]


class _TrapCalibration(_Part):
    """Version 3 of `standardized`, whose figures are mostly those of the whole device."""

    one_qubit_properties: dict[int, _Ion] | None = Field(None, max_length=MAX_IONS)
    single_qubit_fidelity: list[_Fidelity] | None = None
    two_qubit_gate_fidelity: list[_Fidelity] = Field(min_length=1)
    readout_fidelity: list[_Fidelity] = Field(min_length=1)


class _Mean(_Part):
    mean: Chance


class _IonqFidelity(_Part):
    one: _Mean = Field(alias="1Q")
    two: _Mean = Field(alias="2Q")
    spam: _Mean


class _Provider(_Part):
    fidelity: _IonqFidelity | None = None


class _Connectivity(_Part):
    fully_connected: bool
    connectivity_graph: dict[int, list[int]]


class _Paradigm(_Part):
    connectivity: _Connectivity | None = None
    native_gate_set: list[str] = Field(default_factory=list)
    qubit_count: int = 0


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
    provider: _Provider | None = None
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
        graph, gates = found.paradigm.connectivity, found.paradigm.native_gate_set
        if not (graph and gates):
            raise UserError("it is not a gate-based QPU, with native gates and a graph of qubits")
        pulse, entangler = _native_gates(gates)
        chip = entangler in ("cz", "iswap")
        qubits, fidelity = _chip_figures(found, entangler) if chip else _trap_figures(found)
    except UserError as error:
        raise UserError(f"cannot use {name} as Braket device properties: {error}") from None
    service, sets = found.service, found.action.get(PROGRAM_SET)
    cost = service.device_cost
    return Device(
        name=name,
        calibration=f"calibration of {(service.updated_at or 'no date')[:10]}{note}",
        qubits=qubits,
        edges=_live_edges(graph, qubits, fidelity),
        pulse=pulse,
        entangler=entangler,
        shots_range=service.shots_range,
        shot_price=cost.price if cost and cost.unit == "shot" else None,
        set_limits=(sets.maximum_executables, sets.maximum_total_shots) if sets else None,
    )


def _native_gates(names: list[str]) -> tuple[str, str]:
    gates = {name.lower() for name in names}
    pulses, entanglers = (
        [gate for gate, needs in table.items() if {gate, *needs} <= gates]
        for table in (PULSES, ENTANGLERS)
    )
    if not (pulses and entanglers):
        raise UserError(
            f"its native gates are {', '.join(names)}; metavqc needs one of prx, rx with rz and "
            "gpi2 with gpi, and one of cz, iswap, zz, ms and xx with rz"
        )
    return pulses[0], entanglers[0]


def _chip_figures(found: _Capabilities, entangler: str) -> Figures:
    calibration = _Calibration.parse(found.standardized, "standardized")
    qubits = {
        number: qubit
        for number, entry in sorted(calibration.one_qubit_properties.items())
        if (qubit := _live_qubit(entry))
    }
    fidelities = {
        frozenset(pair.split("-")): item.fidelity
        for pair, entry in calibration.two_qubit_properties.items()
        for item in entry.two_qubit_gate_fidelity
        if item.gate_name.lower() == entangler
    }
    return qubits, lambda a, b: fidelities.get(frozenset((str(a), str(b))), DEAD)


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


def _trap_figures(found: _Capabilities) -> Figures:
    if not 0 < (count := found.paradigm.qubit_count) <= MAX_IONS:
        raise UserError(f"paradigm.qubitCount: should be 1 to {MAX_IONS}, not {count}")
    # IonQ's `standardized` can lack the one-qubit figure, so Braket's emulator reads these too.
    if own := found.provider and found.provider.fidelity:
        gates, pair, readout = (
            dict.fromkeys(range(count), own.one.mean),
            own.two.mean,
            own.spam.mean,
        )
    else:
        trap = _TrapCalibration.parse(found.standardized, "standardized")
        pair, readout = trap.two_qubit_gate_fidelity[0].fidelity, trap.readout_fidelity[0].fidelity
        each = {q: ion.one_qubit_fidelity for q, ion in (trap.one_qubit_properties or {}).items()}
        listed = dict.fromkeys(range(count), trap.single_qubit_fidelity) | each
        gates = {q: figures[0].fidelity for q, figures in listed.items() if figures}
    qubits = {
        number: Qubit(pauli_error(gate, 1), (1 - readout, 1 - readout))
        for number, gate in sorted(gates.items())
        if min(gate, readout) > DEAD
    }
    return qubits, lambda a, b: pair


def _live_edges(
    graph: _Connectivity, qubits: dict[int, Qubit], fidelity: Callable[[int, int], float]
) -> dict[Edge, float]:
    listed = {edge(a, b) for a, others in graph.connectivity_graph.items() for b in others}
    return {
        (a, b): pauli_error(fidelity(a, b), 2)
        for a, b in (combinations(qubits, 2) if graph.fully_connected else sorted(listed))
        if a in qubits and b in qubits and fidelity(a, b) > DEAD
    }
