"""`program.vjp` beside its forward pass, and beside JAX, Lightning, TensorCircuit-NG and Qulacs.

A layer is Ry(x) on each qubit (in the first layer only, unless it re-uploads), Ry and Rz by
weights, and a ring of CNOTs. The loss is the sum of a cotangent times each qubit's ⟨Z⟩, over a
batch. All work in double precision. Each peer's gradient is checked against ours before it is
timed, and whatever it can build or compile beforehand is left out of its time.
"""

import cirq
import jax
import jax.numpy as jnp
import measure
import numpy as np
import pennylane as qml
import qulacs
import sympy
import tensorcircuit as tc

from metavqc import compile_circuit
from metavqc.circuits.templates import cnot_ring

PEERS = "gradients-peers.txt"
ONE_CORE = True
BATCH, LARGE_BATCH = 32, 1024
LOOPED = 4  # samples timed on the peers that take one at a time
# Qubits, layers, and whether the inputs enter every layer.
CASES = [(4, 3, False), (4, 50, True), (8, 6, True), (12, 1, False), (12, 16, True)]

jax.config.update("jax_enable_x64", True)
tc.set_backend("jax")
tc.set_dtype("complex128")


def ring(width):
    return [(q, (q + 1) % width) for q in range(width)]


def ours(width, layers, reupload, scaled=False):
    qubits, x = cirq.LineQubit.range(width), sympy.symarray("x", width)
    w, circuit = sympy.symarray("w", (layers, width, 2 + scaled)), cirq.Circuit()
    for layer in range(layers):
        for q, qubit in enumerate(qubits):
            upload = x[q] * (w[layer, q, 2] if scaled else 1) if reupload or not layer else 0
            circuit.append(
                [cirq.ry(upload + w[layer, q, 0])(qubit), cirq.rz(w[layer, q, 1])(qubit)]
            )
        circuit.append(cnot_ring(qubits))
    return compile_circuit(circuit, [cirq.Z(q) for q in qubits], weights=w, inputs=x)


def on_jax(w, uploads, X, cotangent):
    """A state [amplitude, sample], with each qubit's rotations fused and the ring as one gather."""
    width = X.shape[1]
    index = source = np.arange(2**width)
    bits = index[:, None] >> np.arange(width)[::-1] & 1
    for control, target in ring(width):
        source = source[index ^ bits[:, control] << width - 1 - target]

    def turn(state, gate):  # turns the first qubit and moves it to the end
        low, high = state.reshape(2, -1, 1, state.shape[1])
        return (gate[:, 0] * low + gate[:, 1] * high).reshape(state.shape), None

    def layer(state, gates):
        return jax.lax.scan(turn, state, gates)[0].at[source].get(unique_indices=True), None

    def loss(w, X, cotangent):
        half = (w[..., :1] + uploads[:, None, None] * X.T) / 2
        cos, sin, phase = jnp.cos(half), jnp.sin(half), jnp.exp(0.5j * w[..., 1:])
        rows = (
            jnp.stack([cos, -sin], 2) / phase[..., None],
            jnp.stack([sin, cos], 2) * phase[..., None],
        )
        gates, state = jnp.stack(rows, 2), jnp.ones((1, len(X)))
        for column in gates[0, :, :, 0]:  # the first layer makes a product state
            state = (state[:, None] * column).reshape(-1, len(X))
        state = jax.lax.scan(layer, state.at[source].get(unique_indices=True), gates[1:])[0]
        return ((state.real**2 + state.imag**2) * ((1.0 - 2 * bits) @ cotangent.T)).sum()

    return compiled(loss, w, X, cotangent)


def on_tensorcircuit(w, uploads, X, cotangent):
    """As its manual advises for deep circuits: jit, vmap over samples, and a scan over layers."""
    width = X.shape[1]
    signs = 1.0 - 2 * (np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1)

    def layer(state, angles):
        circuit = tc.Circuit(width, inputs=state)
        for q in range(width):
            circuit.ry(q, theta=angles[q, 0])
            circuit.rz(q, theta=angles[q, 1])
        for control, target in ring(width):
            circuit.cnot(control, target)
        return circuit.state(), None

    def one(w, x, cotangent):
        angles = w.at[..., 0].add(uploads[:, None] * x)
        state = layer(None, angles[0])[0]
        if len(w) > 1:
            state = jax.lax.scan(layer, state, angles[1:])[0]
        return (state.real**2 + state.imag**2) @ (signs @ cotangent)

    return compiled(lambda *given: jax.vmap(one, (None, 0, 0))(*given).sum(), w, X, cotangent)


def compiled(loss, *given):
    gradient, given = jax.jit(jax.grad(loss)), [jnp.asarray(array) for array in given]
    return lambda: np.asarray(gradient(*given))


def on_lightning(w, uploads, X, cotangent):
    """Finished tapes, straight to the device, with one observable for the whole loss."""
    width, tapes = X.shape[1], []
    for x, factors in zip(X, cotangent, strict=True):
        with qml.tape.QuantumTape() as tape:
            for angles, upload in zip(w, uploads, strict=True):
                for q in range(width):
                    qml.RY(angles[q, 0] + upload * x[q], q)
                    qml.RZ(angles[q, 1], q)
                for wires in ring(width):
                    qml.CNOT(wires)
            qml.expval(qml.Hamiltonian(factors, [qml.Z(q) for q in range(width)]))
        tape.trainable_params = range(w.size)
        tapes.append(tape)
    device = qml.device("lightning.qubit", wires=width)
    config = device.setup_execution_config(qml.devices.ExecutionConfig(gradient_method="adjoint"))
    return lambda: np.sum(device.compute_derivatives(tapes, config), axis=0)


def on_qulacs(w, uploads, X, cotangent):
    """A finished circuit for each sample. Qulacs's angles have the opposite sign."""
    width, pairs = X.shape[1], []
    for x, factors in zip(X, cotangent, strict=True):
        circuit, loss = qulacs.ParametricQuantumCircuit(width), qulacs.Observable(width)
        for angles, upload in zip(w, uploads, strict=True):
            for q in range(width):
                circuit.add_parametric_RY_gate(q, -angles[q, 0] - upload * x[q])
                circuit.add_parametric_RZ_gate(q, -angles[q, 1])
            for control, target in ring(width):
                circuit.add_CNOT_gate(control, target)
        for q in range(width):
            loss.add_operator(factors[q], f"Z {q}")
        pairs.append((circuit, loss))
    return lambda: -np.sum([circuit.backprop(loss) for circuit, loss in pairs], axis=0)


def arguments(program, samples):
    rng = np.random.default_rng(0)
    shapes = program.weights, (samples, program.inputs), (samples, program.outputs)
    return [rng.uniform(-3, 3, shape) for shape in shapes]


def name_of(width, layers, reupload):
    return f"{width} qubits, {2 * width * layers} weights{', re-uploading' if reupload else ''}"


def against_forward():
    measure.header("Circuit", "Samples", "Forward", "vjp", "Forward passes", "Target")
    for case in [(2, 5, True), (4, 3, True), (4, 50, False), (8, 2, False), (8, 25, True), *CASES]:
        program = ours(*case)
        for samples in (BATCH, LARGE_BATCH if case[0] < 12 else 4 * BATCH):
            w, X, cotangent = arguments(program, samples)
            forward, both = measure.alternating(
                lambda p=program, w=w, X=X: p(w[None], X),
                lambda p=program, given=(w, X, cotangent): p.vjp(*given),
            )
            ratio, cells = both / forward, map(measure.duration, (forward, both))
            goal = measure.verdict("4", ratio <= 4)
            measure.row(name_of(*case), samples, *cells, f"{ratio:.1f}", goal)


def against_linear_twin():
    measure.header("Circuit", "Candidates × samples", "x + b", "w*x + b", "Ratio", "Target")
    for case in [(2, 5, True), (4, 3, True), (8, 6, True), (4, 3, False), (12, 1, False)]:
        for candidates, samples in ((1, 1024), (50, 256)):
            calls = []
            for program in (ours(*case), ours(*case, scaled=True)):
                W = np.random.default_rng(1).uniform(-3, 3, (candidates, program.weights))
                X = arguments(program, samples)[1]
                calls.append(lambda p=program, W=W, X=X: p(W, X))
            twin, scaled = measure.alternating(*calls)
            cells = *map(measure.duration, (twin, scaled)), measure.times(scaled / twin)
            goal = measure.verdict("1.3x", scaled / twin <= 1.3)
            measure.row(name_of(*case), f"{candidates} × {samples}", *cells, goal)


def against_peers():
    peers = {
        "JAX by hand": (on_jax, BATCH),
        "TensorCircuit-NG": (on_tensorcircuit, BATCH),
        "Lightning": (on_lightning, LOOPED),
        "Qulacs": (on_qulacs, LOOPED),
    }
    measure.header(f"Gradient of {BATCH} samples", "metavqc", *peers, "Ratio", "Target")
    for width, layers, reupload in CASES:
        program = ours(width, layers, reupload)
        w, X, cotangent = arguments(program, BATCH)
        uploads, costs = np.array([1.0] + [reupload] * (layers - 1)), []
        for build, count in peers.values():
            given = X[:count], cotangent[:count]
            gradient = build(w.reshape(layers, width, 2), uploads, *given)
            np.testing.assert_allclose(gradient().ravel(), program.vjp(w, *given)[1], atol=1e-8)
            costs.append(measure.typical(gradient, 0.2) * BATCH / count)
        own = measure.typical(lambda p=program, given=(w, X, cotangent): p.vjp(*given), 0.2)
        ratio, cells = min(costs) / own, map(measure.duration, (own, *costs))
        goal = measure.verdict("10x", ratio >= 10)
        measure.row(name_of(width, layers, reupload), *cells, measure.times(ratio), goal)


if __name__ == "__main__":
    against_forward()
    against_linear_twin()
    against_peers()
