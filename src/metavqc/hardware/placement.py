"""Chooses the patch of live qubits on which a circuit starts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np

from metavqc.errors import UserError
from metavqc.hardware.device import Device, Edge, edge

BEAM = 1000  # partial placements kept at each step
SWAP_COST = 3  # in two-qubit gates
FLOOR = 1e-6  # added to each edge's error, so that fewer gates win on a perfect device too


class Patch(NamedTuple):
    qubits: tuple[int, ...]  # physical; a circuit's qubit i lies on qubits[i]
    edges: list[Edge]  # in the circuit's numbering


def best_patch(device: Device, qubits: int, *, line: bool = False) -> Patch:
    """The connected qubits with the least error: a compact patch, or a line from 0 to the last."""
    wanted = list(pairwise(range(qubits)) if line else combinations(range(qubits), 2))
    for places in placements(wanted, range(qubits), device, BEAM):
        edges = [(a, b) for a, b in wanted if edge(places[a], places[b]) in device.edges]
        if edges == wanted or not line:
            return Patch(tuple(places[qubit] for qubit in range(qubits)), edges)
    raise UserError(f"found no line of {qubits} live qubits on {device.name}")


def placements(
    cnots: Sequence[tuple[int, int]], readout: Sequence[int], device: Device, count: int
) -> list[dict[int, int]]:
    """`count` maps of the circuit's qubits onto connected live ones, lowest estimated error first.

    A beam search places one qubit at a time, always next to the patch so far, because Cirq's
    router moves qubits only within the patch.
    """
    circuit = nx.MultiGraph(cnots)
    circuit.add_nodes_from(readout)
    order = _most_connected_first(circuit)
    physical, hops, pair_error = _distances(device, len(order))
    gates = nx.to_numpy_array(circuit, order)
    apart = nx.floyd_warshall_numpy(nx.Graph(circuit), order)
    swap_error = SWAP_COST * np.median(pair_error[hops == 1]) if (hops == 1).any() else 0.0
    pulse = np.array([device.qubits[qubit].gate_error for qubit in physical])
    misread = np.array([np.mean(device.qubits[qubit].readout_error) for qubit in physical])

    beam, errors = np.empty((1, 0), dtype=int), np.zeros(1)
    for step, qubit in enumerate(order):
        error = errors[:, None] + pulse + (qubit in readout) * misread
        stretch = np.zeros_like(error)
        nearest = np.full_like(error, np.inf if step else 1)
        for other, places in enumerate(beam.T):
            error += gates[step, other] * pair_error[places]
            stretch = np.maximum(stretch, hops[places] - apart[step, other])
            nearest = np.minimum(nearest, hops[places])
        # Qubits further apart on the chip than in the circuit will need swaps. Counting those
        # now steers a ring towards closing.
        promise = np.where(nearest == 1, error + swap_error * stretch, np.inf).round(12)
        best = np.argsort(promise, axis=None, kind="stable")[:BEAM]
        parents, places = np.unravel_index(best[np.isfinite(promise.flat[best])], promise.shape)
        beam, errors = np.column_stack([beam[parents], places]), error[parents, places]
    return [
        {qubit: physical[place] for qubit, place in zip(order, row, strict=True)}
        for row in beam[np.argsort(errors.round(12), kind="stable")[:count]].tolist()
    ]


def _most_connected_first(circuit: nx.MultiGraph) -> list[int]:
    order: list[int] = []
    while waiting := sorted(set(circuit) - set(order)):
        links = {q: sum(circuit.number_of_edges(q, done) for done in order) for q in waiting}
        order.append(max(waiting, key=lambda q: (links[q], circuit.degree(q))))
    return order


@lru_cache(maxsize=64)
def _distances(device: Device, width: int) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The usable qubits, and the hops and the error of a gate between any two."""
    chip = _usable_graph(device, width)
    hops = np.minimum(nx.floyd_warshall_numpy(chip, weight=None), len(chip))
    return list(chip), hops, _pair_errors(chip, hops)


def _usable_graph(device: Device, width: int) -> nx.Graph:
    """The live qubits in parts of the chip that can hold the circuit. Weights are errors."""
    chip = nx.Graph()
    chip.add_nodes_from(device.qubits)
    for (a, b), error in device.edges.items():
        pulses = device.qubits[a].gate_error + device.qubits[b].gate_error
        chip.add_edge(a, b, weight=error + pulses + FLOOR)
    parts = list(nx.connected_components(chip))
    largest = max(map(len, parts), default=0)
    if largest < width:
        raise UserError(
            f"{device.name} is too small: the circuit needs {width} connected live qubits, "
            f"and it has {largest}"
        )
    chip.remove_nodes_from([qubit for part in parts if len(part) < width for qubit in part])
    return chip


def _pair_errors(chip: nx.Graph, hops: np.ndarray) -> np.ndarray:
    """The error of a gate between any two places, with the swaps that bring them together."""
    path = np.minimum(nx.floyd_warshall_numpy(chip), len(chip))
    routed = path * (SWAP_COST - (SWAP_COST - 1) / np.maximum(hops, 1))
    return np.where(hops == 1, nx.to_numpy_array(chip), routed)
