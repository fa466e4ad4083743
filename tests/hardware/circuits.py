"""Random circuits and made-up devices, and Cirq's own answers about them."""

import cirq
import numpy as np

from metavqc.engine.program import CNOT, GATE, RX, RY, RZ, TERM, Program

SNAPSHOTS = [
    "garnet_2025-07-06",
    "garnet_2026-05-05",
    "ankaa3_2025-06-30",
    "ankaa3_2026-04-01",
    "cepheus1-108q_2026-05-05",
]


def program_of(qubits, gates, readout=(0,)):
    """Ry(x) on each qubit, then `gates`."""
    encoding = [(RY, qubit, -1, qubit, 1.0, 0.0) for qubit in range(qubits)]
    terms = [(output, 0, 1 << qubit, 1.0) for output, qubit in enumerate(readout)]
    return Program(qubits, np.array(encoding + gates, GATE), np.array(terms, TERM), 0, qubits)


def cnot(control, target):
    return (CNOT, target, control, -1, 0.0, 0.0)


def turn(kind, qubit, angle):
    return (kind, qubit, -1, -1, 0.0, angle)


def random_program(rng, qubits=5, gates=20, outputs=1):
    """With fixed rotations, Clifford ones, later uploads, and CNOTs between any two qubits."""
    rows = []
    for _ in range(gates):
        target, control = rng.choice(qubits, 2, replace=False)
        kind = rng.choice([RX, RY, RZ])
        choices = [
            cnot(control, target),
            turn(kind, target, rng.uniform(0, 2 * np.pi)),
            turn(kind, target, rng.integers(4) * np.pi / 2),
            (kind, target, -1, control, rng.normal(), rng.normal()),
        ]
        rows.append(choices[rng.choice(4, p=[0.45, 0.25, 0.15, 0.15])])
    return program_of(qubits, rows, rng.choice(qubits, outputs, replace=False).tolist())


def ring(qubits, layers):
    rng = np.random.default_rng(0)
    gates = []
    for _ in range(layers):
        gates += [turn(RY, qubit, rng.normal()) for qubit in range(qubits)]
        gates += [cnot(qubit, (qubit + 1) % qubits) for qubit in range(qubits)]
    return program_of(qubits, gates)


def z_values(circuit, qubits):
    """⟨Z⟩ on each of the numbered qubits, from Cirq's simulator."""
    observables = [cirq.Z(cirq.LineQubit(qubit)) for qubit in qubits]
    simulator = cirq.Simulator(dtype=np.complex128)
    return np.real(simulator.simulate_expectation_values(circuit, observables))


def expected(program, x):
    readout = [int(mask).bit_length() - 1 for mask in program.terms["z"]]
    idle = cirq.Circuit(cirq.I.on_each(cirq.LineQubit.range(program.qubits)))
    return z_values(idle + program.to_cirq(x=x), readout)


def properties(qubits=9, gates=("prx", "cz"), sets=None, fidelity=0.99):
    """Braket's description of a made-up device: a grid three qubits wide, numbered from 1."""
    numbers = range(1, qubits + 1)
    edges = [(q, q + 3) for q in numbers if q + 3 <= qubits]
    edges += [(q, q + 1) for q in numbers if q % 3 and q < qubits]
    figures = [
        {"fidelityType": {"name": name}, "fidelity": fidelity}
        for name in ("RANDOMIZED_BENCHMARKING", "READOUT")
    ]
    action = {"braket.ir.openqasm.program": {}}
    if sets:
        limits = {"maximumExecutables": sets[0], "maximumTotalShots": sets[1]}
        action["braket.ir.openqasm.program_set"] = limits
    return {
        "service": {
            "shotsRange": [10, 20000],
            "deviceCost": {"price": 0.001, "unit": "shot"},
            "updatedAt": "2026-01-02T03:04:05+00:00",
        },
        "action": action,
        "paradigm": {
            "nativeGateSet": list(gates),
            "connectivity": {
                "fullyConnected": False,
                "connectivityGraph": {
                    str(q): [str(b) for a, b in edges if a == q] for q in numbers
                },
            },
        },
        "standardized": {
            "oneQubitProperties": {
                str(q): {"oneQubitFidelity": [dict(figure) for figure in figures]} for q in numbers
            },
            "twoQubitProperties": {
                f"{a}-{b}": {
                    "twoQubitGateFidelity": [{"gateName": gates[-1].upper(), "fidelity": fidelity}]
                }
                for a, b in edges
            },
        },
    }
