"""qsim and Cirq's own simulator: the reference backends, and the home of wide circuits."""

from collections.abc import Sequence
from typing import Any

import cirq
import numpy as np
import qsimcirq

from metavqc.engine.export import circuit_of, observables_of
from metavqc.engine.tape import Tape
from metavqc.engine.threads import thread_count
from metavqc.errors import UserError

QSIM_TOLERANCE = 1e-4  # qsim computes in single precision
_WIDEST_MATRIX = 6  # qubits of a gate that qsim takes as a matrix
_THREADED_FROM = 15  # qubits; on fewer, threads only slow qsim down


def simulate(circuit: cirq.Circuit, observables: Sequence[Any], backend: str) -> np.ndarray:
    """The observables' expectations after a circuit that has no symbols left."""
    named = circuit.all_qubits()
    # qsim refuses an observable on a qubit that no gate touches.
    idle = {qubit for observable in observables for qubit in observable.qubits} - named
    if idle or not named:
        circuit = circuit + cirq.Circuit(cirq.I.on_each(*idle or [cirq.LineQubit(0)]))
    simulator: cirq.SimulatesExpectationValues
    if backend == "qsim":
        if any(_is_wound_up(op) or _is_controlled(op) for op in circuit.all_operations()):
            circuit = cirq.Circuit(map(_for_qsim, circuit.all_operations()))
        threads = thread_count() if len(named) >= _THREADED_FROM else 1
        simulator = qsimcirq.QSimSimulator(qsimcirq.QSimOptions(cpu_threads=threads))
    elif backend == "cirq":
        simulator = cirq.Simulator(dtype=np.complex128)
    else:
        raise UserError(f"unknown backend {backend!r}; valid choices: fast, qsim, cirq")
    return np.real(simulator.simulate_expectation_values(circuit, list(observables)))


def _is_wound_up(operation: cirq.Operation) -> bool:
    return abs(getattr(operation.gate, "exponent", 0)) > 16


def _is_controlled(operation: cirq.Operation) -> bool:
    controlled = isinstance(operation.untagged, cirq.ControlledOperation)
    return controlled or isinstance(operation.gate, cirq.ControlledGate)


def _for_qsim(operation: Any) -> cirq.Operation:
    # qsim refuses some patterns of controls.
    if _is_controlled(operation) and len(operation.qubits) <= _WIDEST_MATRIX:
        return cirq.MatrixGate(cirq.unitary(operation)).on(*operation.qubits)
    if not _is_wound_up(operation):
        return operation
    # Whole turns would use up the digits of qsim's single-precision angles.
    return operation ** (operation.gate.exponent % 4 / operation.gate.exponent)


def simulate_program(program: Tape, w: np.ndarray, X: np.ndarray, backend: str) -> np.ndarray:
    """[samples, outputs] for one candidate, a simulator call for each sample."""
    observables = observables_of(program)
    return np.array([simulate(circuit_of(program, w, x), observables, backend) for x in X])
