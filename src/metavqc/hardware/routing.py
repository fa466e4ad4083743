"""Moves a circuit's CNOTs onto a device's edges, with Cirq's router."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx

from metavqc.errors import UserError
from metavqc.hardware.device import Device, edge


class Step(NamedTuple):
    """On two coupled qubits: one of the circuit's CNOTs, a swap, or a CNOT and then a swap."""

    control: int
    target: int
    gate: int | None  # which of the circuit's CNOTs
    swap: bool


class Route(NamedTuple):
    steps: list[Step]
    final: dict[int, int]  # where each of the circuit's qubits ends


def route(cnots: Sequence[tuple[int, int]], placement: Mapping[int, int], device: Device) -> Route:
    """Routes `cnots`, each a control and a target, from the given start."""
    direct = [Step(placement[a], placement[b], n, False) for n, (a, b) in enumerate(cnots)]
    if all(edge(step.control, step.target) in device.edges for step in direct):
        return Route(direct, dict(placement))
    if not nx.is_connected(nx.Graph(list(device.edges)).subgraph(placement.values())):
        raise UserError(f"the qubits {list(placement.values())} of {device.name} are not connected")
    import cirq  # only now, as it would be most of a training job's start-up

    line = cirq.LineQubit
    circuit = cirq.Circuit(
        cirq.CNOT(line(a), line(b)).with_tags(index) for index, (a, b) in enumerate(cnots)
    )
    chip = nx.Graph((line(a), line(b)) for a, b in device.edges)
    chip.add_nodes_from(map(line, placement.values()))
    start = cirq.HardCodedInitialMapper({line(q): line(place) for q, place in placement.items()})
    routed, _, moved = cirq.RouteCQC(chip).route_circuit(circuit, initial_mapper=start)

    steps: list[Step] = []
    latest: dict[int, int] = {}  # the index of each qubit's latest step
    for operation in routed.all_operations():
        a, b = map(_number, operation.qubits)
        if operation.tags:
            steps.append(Step(a, b, gate=int(str(operation.tags[0])), swap=False))
        elif a in latest and latest[a] == latest.get(b) and not steps[latest[a]].swap:
            # A CNOT and a swap together take fewer native gates than the swap alone.
            steps[latest[a]] = steps[latest[a]]._replace(swap=True)
            continue
        else:
            steps.append(Step(a, b, gate=None, swap=True))
        latest[a] = latest[b] = len(steps) - 1
    return Route(steps, {q: _number(moved[line(place)]) for q, place in placement.items()})


def _number(qubit: Any) -> int:
    return int(qubit.x)
