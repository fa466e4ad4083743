"""The paper's two policies and their episodes in JAX: through PennyLane, and folded by hand.

Each is jitted whole, in double precision, and stops when the last episode ends. The peers are
given their random numbers ready-made, which metavqc draws within its own time.
"""

import math

import cirq
import jax
import jax.numpy as jnp
import pennylane as qml
from gymnax.environments.classic_control import cartpole as gymnax_cartpole

jax.config.update("jax_enable_x64", True)
SITES, QUBITS, ACTIONS = 75, 8, 6
_COS = jnp.array([(-1) ** n / math.factorial(2 * n) for n in range(6, -1, -1)])
_SIN = jnp.array([(-1) ** n / math.factorial(2 * n + 1) for n in range(6, -1, -1)])


def _balance(step, state, shape, max_steps):
    """Mean episode lengths, where step(state) -> (state, fallen)."""

    def body(carry):
        t, state, alive, length = carry
        state, fallen = step(state)
        return t + 1, state, alive & ~fallen, length + alive

    start = (0, state, jnp.ones(shape, bool), jnp.zeros(shape))
    return jax.lax.while_loop(lambda c: (c[0] < max_steps) & c[2].any(), body, start)[3].mean(1)


@qml.qnode(qml.device("default.qubit", wires=2), interface="jax")
def _cartpole_circuit(w, x):
    qml.AmplitudeEmbedding(x, wires=[0, 1], normalize=True)
    for layer in w[:24].reshape(4, 2, 3):
        qml.CNOT([0, 1])
        for qubit in range(2):
            qml.Rot(*layer[qubit], wires=qubit)
    return [qml.expval(qml.Z(qubit)) for qubit in range(2)]


@jax.jit
def cartpole_pennylane(W, starts, max_steps):
    env, params = gymnax_cartpole.CartPole(), gymnax_cartpole.EnvParams()
    key = jax.random.key(0)

    def step(w, state):
        action = jnp.argmax(jnp.stack(_cartpole_circuit(w, env.get_obs(state))) * w[24:])
        _, state, _, fallen, *_ = env.step_env(key, state, action, params)
        return state, fallen

    parts = dict(zip(("x", "x_dot", "theta", "theta_dot"), jnp.moveaxis(starts, 2, 0), strict=True))
    state = gymnax_cartpole.EnvState(**parts, time=jnp.zeros(starts.shape[:2], int))
    batched = jax.vmap(jax.vmap(step, (None, 0)))
    return _balance(lambda state: batched(W, state), state, starts.shape[:2], max_steps)


def rot(angles):
    """Rot(α, β, γ) as [2, 2, ...], for angles [3, ...]."""
    alpha, beta, gamma = angles / 2
    a, b = (
        jnp.exp(-1j * (alpha + gamma)) * jnp.cos(beta),
        jnp.exp(-1j * (alpha - gamma)) * jnp.sin(beta),
    )
    return jnp.array([[a, -b.conj()], [b, a.conj()]])


@jax.jit
def cartpole_by_hand(W, starts, max_steps):
    def layer(U, gates):  # U[qubit 0, qubit 1, column, candidate]
        U = jnp.stack([U[0], U[1, ::-1]])
        U = gates[0][:, 0, None, None] * U[0] + gates[0][:, 1, None, None] * U[1]
        return gates[1][:, 0, None] * U[:, :1] + gates[1][:, 1, None] * U[:, 1:], None

    gates = jnp.moveaxis(rot(jnp.moveaxis(W[:, :24].T.reshape(4, 2, 3, -1), 2, 0)), (2, 3), (0, 1))
    identity = jnp.broadcast_to(jnp.eye(4, dtype=complex).reshape(2, 2, 4, 1), (2, 2, 4, len(W)))
    U = jax.lax.scan(layer, identity, gates)[0].reshape(4, 4, -1)
    lead = (
        jnp.array([1, -1, 1, -1])[:, None] * W[:, 25]
        - jnp.array([1, 1, -1, -1])[:, None] * W[:, 24]
    )
    form = (lead[:, None, None] * (U.conj()[:, :, None] * U[:, None]).real).sum(0)[..., None]

    def step(state):
        x, speed, angle, spin = state
        right = sum(state[i] * sum(form[i, j] * state[j] for j in range(4)) for i in range(4)) > 0
        # XLA calls the C library for each sine. A live pole is upright enough for short series.
        square = angle * angle
        cos = jnp.polyval(_COS, square, unroll=len(_COS))
        sin = angle * jnp.polyval(_SIN, square, unroll=len(_SIN))
        push = (jnp.where(right, 10.0, -10.0) + 0.05 * spin * spin * sin) / 1.1
        torque = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos * cos / 1.1))
        thrust = push - 0.05 * torque * cos / 1.1
        x, angle = x + 0.02 * speed, angle + 0.02 * spin
        fallen = (abs(x) > 2.4) | (abs(angle) > math.radians(12))
        return (x, speed + 0.02 * thrust, angle, spin + 0.02 * torque), fallen

    return _balance(step, tuple(jnp.moveaxis(starts, 2, 0)), starts.shape[:2], max_steps)


def _compress(W, observations):
    """The MPS of bond dimension 1: [candidate, observation, qubit]."""
    sites = W[:, None, : 2 * SITES].reshape(len(W), 1, SITES, 2)
    product = (1 + sites[..., 0] * (1 - observations) + sites[..., 1] * observations).prod(2)
    return product[..., None] * W[:, None, 2 * SITES : 2 * SITES + QUBITS]


def _walk(z, table, chance):
    """Mean returns under softmax(z[candidate, observation]); chance[step, candidate, episode]."""
    moves, views, rewards = table
    thresholds = jnp.cumsum(jax.nn.softmax(z), axis=2)[..., :-1]
    candidates = jnp.arange(len(z))[:, None]

    def body(carry):
        t, state, total = carry
        action = (chance[t][..., None] > thresholds[candidates, views[state]]).sum(2)
        following = jnp.where(state < 0, -2, moves[state, action])
        return t + 1, following, total + (following == -1) * rewards[t]

    start = (0, jnp.zeros(chance.shape[1:], jnp.int32), jnp.zeros(chance.shape[1:]))
    return jax.lax.while_loop(lambda c: (c[0] < len(rewards)) & (c[1] >= 0).any(), body, start)[
        2
    ].mean(1)


@qml.qnode(qml.device("default.qubit", wires=QUBITS), interface="jax")
def _minigrid_circuit(w, x):
    for qubit in range(QUBITS):
        qml.Hadamard(qubit)
        qml.RY(jnp.arctan(x[qubit]), qubit)
        qml.RZ(jnp.arctan(x[qubit] ** 2), qubit)
    for qubit in range(QUBITS):
        qml.CNOT([qubit, (qubit + 1) % QUBITS])
    for qubit in range(ACTIONS):
        qml.Rot(*w[-3 * QUBITS :].reshape(QUBITS, 3)[qubit], wires=qubit)
    return [qml.expval(qml.Z(qubit)) for qubit in range(ACTIONS)]


@jax.jit
def minigrid_pennylane(W, observations, table, chance):
    z = jax.vmap(jax.vmap(_minigrid_circuit, (None, 0)))(W, _compress(W, observations))
    return _walk(jnp.stack(z, axis=2), table, chance)


@jax.jit
def minigrid_by_hand(W, observations, table, chance):
    x = jnp.moveaxis(_compress(W, observations), 2, 0)
    first, second = jnp.arctan(x), jnp.arctan(x * x)
    flat = jnp.cos(first)
    bloch = {
        cirq.X: flat * jnp.cos(second),
        cirq.Y: flat * jnp.sin(second),
        cirq.Z: -jnp.sin(first),
    }
    alpha, beta, _ = W[:, -3 * QUBITS :].reshape(-1, QUBITS, 3).T[..., None]
    shares = {
        cirq.X: -jnp.sin(beta) * jnp.cos(alpha),
        cirq.Y: jnp.sin(beta) * jnp.sin(alpha),
        cirq.Z: jnp.cos(beta),
    }
    bloch, shares = jax.lax.optimization_barrier((bloch, shares))  # or XLA repeats the sines
    qubits = cirq.LineQubit.range(QUBITS)
    ring = [cirq.CNOT(qubit, qubits[(qubit.x + 1) % QUBITS]) for qubit in qubits]

    def term(pauli, qubit):
        string = cirq.PauliString(pauli(qubit)).conjugated_by(ring)
        factors = [bloch[letter][q.x] for q, letter in string.items()]
        return string.coefficient.real * shares[pauli][qubit.x] * math.prod(factors)

    z = [sum(term(pauli, qubit) for pauli in shares) for qubit in qubits[:ACTIONS]]
    return _walk(jnp.stack(z, axis=2), table, chance)
