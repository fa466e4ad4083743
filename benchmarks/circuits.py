"""`compile_circuit` on circuits that no study uses, beside qsim, Lightning and JAX.

A circuit is a list of steps (gate, qubits, symbol), which each simulator reads in its own way.
"""

import itertools

import cirq
import jax
import jax.numpy as jnp
import measure
import numpy as np
import pennylane as qml
import qsimcirq
import sympy

from metavqc import compile_circuit

PEERS = "peers.txt"
ONE_CORE = True

jax.config.update("jax_enable_x64", True)
LAYERS, SAMPLES = 3, 16
LOOPED = 16  # circuits timed on the peers that run one at a time


def steps_of(kind, width):
    """Symbols 0..width-1 are the inputs. The axes are random, so that no route is tuned to them."""
    rng, weights = np.random.default_rng(width), itertools.count(width)
    steps = []
    for layer in range(LAYERS):
        if kind == "re-uploading" or not layer:
            steps += [("RX" if layer % 2 else "RY", (q,), q) for q in range(width)]
        for q in range(width):
            steps += [
                (f"R{axis}", (q,), next(weights)) for axis in rng.permutation(list("XYZ"))[:2]
            ]
        link = "CZ" if kind == "re-uploading" else "CNOT"
        steps += [(link, (q, (q + 1) % width), None) for q in range(width)]
    return steps, next(weights) - width


def in_cirq(steps, width, values):
    qubits = cirq.LineQubit.range(width)
    gates = (
        (getattr(cirq, name) if symbol is None else getattr(cirq, name.lower())(values[symbol])).on(
            *(qubits[q] for q in wires)
        )
        for name, wires, symbol in steps
    )
    return cirq.Circuit(gates), [cirq.Z(qubit) for qubit in qubits]


def on_pennylane(steps, width, device, **options):
    @qml.qnode(qml.device(device, wires=width), **options)
    def circuit(values):
        for name, wires, symbol in steps:
            getattr(qml, name)(*([] if symbol is None else [values[symbol]]), wires=wires)
        return [qml.expval(qml.Z(q)) for q in range(width)]

    return circuit


def by_hand(steps, width, values):
    """A state [amplitude, circuit], with a layer's rotations fused and its links in one pass."""
    index, state = np.arange(2**width), jnp.zeros((2**width, len(values)), complex).at[0].set(1)
    bits = index[:, None] >> np.arange(width)[::-1] & 1
    for rotations, group in itertools.groupby(steps, lambda step: step[2] is not None):
        if not rotations:
            source, signs = index, np.ones(2**width)
            for name, (a, b), _ in group:
                moved = index ^ bits[:, a] << width - 1 - b if name == "CNOT" else index
                source, signs = (
                    source[moved],
                    signs[moved] * (1 - 2 * bits[:, a] * bits[:, b] * (name == "CZ")),
                )
            state = state[source] * signs[:, None]
            continue
        fused = {}
        for name, (q,), symbol in group:
            half, pauli = values[:, symbol] / 2, cirq.unitary(getattr(cirq, name[1]))
            gate = jnp.eye(2)[..., None] * jnp.cos(half) - 1j * pauli[..., None] * jnp.sin(half)
            fused[q] = (gate[:, :, None] * fused[q]).sum(1) if q in fused else gate
        # A scan keeps XLA from fusing the passes, which would repeat their work. Each pass turns
        # the first qubit and moves it to the end.

        def turn(state, gate):
            low, high = state.reshape(2, -1, 1, len(values))
            return (gate[:, 0] * low + gate[:, 1] * high).reshape(state.shape), None

        state = jax.lax.scan(turn, state, jnp.stack([fused[q] for q in range(width)]))[0]
    return (abs(state) ** 2).T @ (1.0 - 2 * bits)


def compare(kind, width, populations, samples):
    steps, weights = steps_of(kind, width)
    symbols, rng = sympy.symbols(f"s:{width + weights}"), np.random.default_rng(0)
    circuit, observables = in_cirq(steps, width, symbols)
    program = compile_circuit(circuit, observables, weights=symbols[width:], inputs=symbols[:width])
    simulator, narrow = qsimcirq.QSimSimulator(), width <= 12
    lightning = on_pennylane(steps, width, "lightning.qubit", diff_method=None)
    looped = {
        "qsim": lambda v: np.real(simulator.simulate_expectation_values(*in_cirq(steps, width, v)))
    }
    looped |= {"Lightning": lightning} if narrow else {}
    for count in populations:
        W, X = rng.uniform(-3, 3, (count, weights)), rng.uniform(-3, 3, (samples, width))
        values = np.array([[*x, *w] for w in W for x in X])
        expected = program(W, X).reshape(-1, width)
        ours = measure.typical(lambda W=W, X=X: program(W, X)) / len(values)
        peers = {
            name: (lambda v, f=f: [f(row) for row in v], values[:LOOPED])
            for name, f in looped.items()
        }
        if narrow:
            # Past its caches JAX slows down, so it is also given the batch in pieces.
            piece = values[: max(SAMPLES, 2**16 >> width)]
            handmade = jax.jit(lambda v: by_hand(steps, width, v))
            peers["JAX by hand"] = (lambda v, f=handmade: np.asarray(f(v)), piece)
        costs = {}
        for name, (peer, given) in peers.items():
            results, first = measure.once(lambda peer=peer, given=given: peer(given))
            np.testing.assert_allclose(results, expected[: len(given)], atol=1e-4)
            seconds = measure.typical(lambda peer=peer, given=given: peer(given), 0.2)
            costs[name] = (seconds / len(given), first - seconds if "JAX" in name else None)
        name = min(costs, key=lambda name: costs[name][0])
        work = f"{kind}, {width} qubits, {count} × {samples}"
        measure.comparison(work, ours, name, costs[name][0], 5 if narrow else 0.9, costs[name][1])


def main():
    measure.comparison_header("a circuit")
    for kind in ("layered", "re-uploading"):
        for width in (4, 8, 12):
            compare(kind, width, (1, 20, 500), SAMPLES)
        for width, samples in ((16, 1), (16, 8), (20, 2), (24, 1)):
            compare(kind, width, (1,), samples)


if __name__ == "__main__":
    main()
