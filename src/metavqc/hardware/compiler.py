"""From a trained Program to native gates: prune, place, route once, then bind any samples."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from metavqc.engine.program import CNOT, RX, RY, RZ, Program
from metavqc.errors import UserError
from metavqc.hardware.device import Device
from metavqc.hardware.lowering import PROBES, Lowering
from metavqc.hardware.native import NativeCircuit, X, Y, Z, rotation
from metavqc.hardware.placement import placements
from metavqc.hardware.routing import Route, route

AXES = {RX: X, RY: Y, RZ: Z}
ROUTES = 8  # placements that are routed, unless one needs no swap


@dataclass(frozen=True)
class Compiled:
    """A pruned Program and its route on one device."""

    program: Program
    device: Device
    route: Route

    def bind(self, inputs: np.ndarray) -> NativeCircuit:
        """The native circuit for each row of `inputs`."""
        probes = np.random.default_rng(0).uniform(-np.pi, np.pi, (PROBES, self.program.inputs))
        inputs = np.concatenate([probes, inputs])
        before, last = _one_qubit_unitaries(self.program, inputs)
        lowering = Lowering(self.device, len(inputs))
        for control, target, gate, swap in self.route.steps:
            if gate is None:
                lowering.swap(control, target)
            else:
                lowering.turn(control, before[gate][0])
                lowering.turn(target, before[gate][1])
                lowering.cnot(control, target, swap=swap)
        readout = _readout(self.program)
        for qubit in readout:
            lowering.turn(self.route.final[qubit], last[qubit])
        return lowering.measure([self.route.final[qubit] for qubit in readout])


def compile_program(program: Program, device: Device) -> Compiled:
    """Compiles a Program whose weights are bound and whose outputs are each Z on one qubit."""
    if program.weights or len(program.amplitudes):
        raise UserError("for a device, a circuit needs bound weights and angle-encoded inputs")
    program = program.pruned()
    cnots = {
        index: (int(gate["control"]), int(gate["target"]))
        for index, gate in enumerate(program.gates)
        if gate["kind"] == CNOT
    }
    candidates = []
    for placement in placements(list(cnots.values()), _readout(program), device)[:ROUTES]:
        candidates.append(Compiled(program, device, route(cnots, placement, device)))
        if not any(step.swap for step in candidates[-1].route.steps):
            break
    no_samples = np.empty((0, program.inputs))
    return min(candidates, key=lambda one: round(one.bind(no_samples).expected_errors(device), 12))


def _readout(program: Program) -> list[int]:
    """The qubit that each output measures."""
    qubits = [int(mask).bit_length() - 1 for mask in program.terms["z"]]
    plain = [(output, 0, 2**qubit, 1.0) for output, qubit in enumerate(qubits)]
    if program.terms.tolist() != plain or len(set(qubits)) < len(plain):
        raise UserError("on a device, each output must be Z on one qubit of its own")
    return qubits


def _one_qubit_unitaries(
    program: Program, inputs: np.ndarray
) -> tuple[dict[int, tuple[np.ndarray, np.ndarray]], dict[int, np.ndarray]]:
    """The product of the rotations before each CNOT on its two qubits, and after a qubit's last."""
    before = {}
    pending: dict[int, np.ndarray] = defaultdict(lambda: np.eye(2))
    for index, gate in enumerate(program.gates):
        kind, target, control, symbol = gate[["kind", "target", "control", "symbol"]].item()
        if kind == CNOT:
            before[index] = pending.pop(control, np.eye(2)), pending.pop(target, np.eye(2))
        elif kind in AXES:
            angles = gate["offset"] + (gate["scale"] * inputs[:, symbol] if symbol >= 0 else 0)
            pending[target] = rotation(AXES[kind], angles) @ pending[target]
    return before, pending
