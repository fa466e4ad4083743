"""A noisy evaluation in a batch, beside Cirq, Qiskit Aer and PennyLane's default.mixed under JAX.

All simulate the default policy's circuit, routed for Garnet, with the same channels and in double
precision. The peers are given the native angles ready-made; metavqc starts from the weights.
"""

import cirq
import jax
import measure
import numpy as np
import pennylane as qml
import qiskit
import qiskit_aer

from metavqc.circuits import policies
from metavqc.circuits.templates import Template
from metavqc.hardware.catalogue import load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.emulation import Emulator
from metavqc.hardware.noise import Depolarising, with_errors
from metavqc.hardware.simulators import noisy_circuit

PEERS = "noise-peers.txt"
ONE_CORE = True

jax.config.update("jax_enable_x64", True)
LAYERS, OUTPUTS, CANDIDATES, SAMPLES = 2, 2, 16, 64
DEVICE = load_device("garnet")


def steps_of(circuit):
    """Each gate or channel with its wires and, for a prx, the column of its first angle."""
    column = 0
    for item in with_errors(circuit.gates, circuit.measured, DEVICE):
        yield item, [circuit.qubits.index(qubit) for qubit in item.qubits], column
        column += 0 if isinstance(item, Depolarising) else item.angles.shape[1]


def on_cirq(circuit):
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    observables = [cirq.Z(cirq.LineQubit(qubit)) for qubit in circuit.measured]
    noisy = noisy_circuit(circuit, 0, DEVICE)
    return lambda: np.real([simulator.simulate_expectation_values(noisy, observables)])


def on_aer(circuit):
    angles = circuit.angles()
    symbols = qiskit.circuit.ParameterVector("a", angles.shape[1])
    built, model = qiskit.QuantumCircuit(len(circuit.qubits)), qiskit_aer.noise.NoiseModel()
    errors = {}
    for item, wires, column in steps_of(circuit):
        if isinstance(item, Depolarising):
            errors[tuple(wires)] = item.probability / (1 - 4.0 ** -len(wires))
        elif item.name == "cz":
            built.cz(*wires)
        else:
            built.r(symbols[column], symbols[column + 1], *wires)
    for wires, strength in errors.items():
        error = qiskit_aer.noise.depolarizing_error(strength, len(wires))
        model.add_quantum_error(error, "r" if len(wires) == 1 else "cz", wires)
    for output, qubit in enumerate(circuit.measured):
        wire = [circuit.qubits.index(qubit)]
        built.save_expectation_value(qiskit.quantum_info.Pauli("Z"), wire, label=str(output))
    simulator = qiskit_aer.AerSimulator(
        method="density_matrix", noise_model=model, max_parallel_threads=1
    )
    binds = [dict(zip(symbols, angles.T.tolist(), strict=True))]

    def run():
        result = simulator.run(built, parameter_binds=binds, shots=1).result()
        return [[result.data(i)[str(o)] for o in range(OUTPUTS)] for i in range(len(angles))]

    return run


def on_jax(circuit):
    @qml.qnode(qml.device("default.mixed", wires=len(circuit.qubits)), interface="jax")
    def noisy(angles):
        for item, wires, column in steps_of(circuit):
            if isinstance(item, Depolarising):
                qml.QubitChannel(list(cirq.kraus(*item.to_cirq())), wires)
            elif item.name == "cz":
                qml.CZ(wires)
            else:
                phase = angles[column + 1] - np.pi / 2
                qml.Rot(-phase, angles[column], phase, wires)
        return [qml.expval(qml.Z(circuit.qubits.index(qubit))) for qubit in circuit.measured]

    batched, angles = jax.jit(jax.vmap(noisy)), jax.numpy.asarray(circuit.angles())
    return lambda: np.transpose(batched(angles))


def compare(qubits):
    build = lambda on, x: policies.reuploading(on, x, LAYERS)  # noqa: E731
    program = Template.of(build, qubits, LAYERS * qubits, OUTPUTS).compiled()
    rng, emulator = np.random.default_rng(qubits), Emulator(DEVICE)
    W, X = (
        rng.normal(size=(CANDIDATES, program.weights)),
        rng.normal(size=(SAMPLES, program.inputs)),
    )
    values = emulator(program, W, X)[0]
    ours = measure.typical(lambda: emulator(program, W, X)) / (CANDIDATES * SAMPLES)
    circuit = compile_program(program, DEVICE).bind(X, W[0])
    readout = [1 - sum(DEVICE.qubits[qubit].readout_error) for qubit in circuit.measured]
    work = f"{qubits} qubits, {circuit.two_qubit_gates} CZ"
    for peer, maker, target in [
        ("Cirq", on_cirq, 1000),
        ("Qiskit Aer", on_aer, 10),
        ("default.mixed, JAX", on_jax, 10),
    ]:
        run = maker(circuit)
        theirs, first = measure.once(run)
        np.testing.assert_allclose(np.multiply(theirs, readout), values[: len(theirs)], atol=1e-9)
        each = measure.typical(run) / len(theirs)
        measure.comparison(work, ours, peer, each, target, first if maker is on_jax else None)


if __name__ == "__main__":
    measure.comparison_header("an evaluation")
    for qubits in range(2, 7):
        compare(qubits)
