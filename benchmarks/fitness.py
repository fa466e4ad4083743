"""A candidate's fitness (3 episodes) under the paper's two policies, beside JAX and qsim."""

from dataclasses import replace

import cirq
import jax
import jax_policies
import measure
import numpy as np
import qsimcirq

from metavqc.engine.streams import episode_keys, uniforms
from metavqc.params import load_section
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.rollouts import RETURN, STEPS, Rollouts
from metavqc.studies.rl.train import train

PEERS = "peers.txt"
ONE_CORE = True

DRAW = (0, 0, 0, 3)
QSIM_TARGETS = {"CartPole-v1": 10_000, "MiniGrid-Empty-5x5-v0": 30_000}
# CartPole amplifies rounding errors, so agreement is checked on episodes no longer than this.
CHECKED_STEPS = 150
# The paper's settings leave its policies nearly untrained, so these train them for the benchmark.
TRAINING = {"episodes": 10, "shared_episodes": True, "reevaluation": 0.1, "sigma": 0.3}
SITE_SCALE = 0.02


def jax_peers(rollouts, W):
    """Name: (function of the step limit, target by population)."""
    keys, table = episode_keys(DRAW, len(W)), rollouts.table
    if table:
        chance = [uniforms(keys.ravel(), t).reshape(keys.shape) for t in range(len(table.rewards))]
        # To the peers, a move of -1 is to the goal.
        moves = np.where(table.payoffs > 0, -1, table.moves)[..., 0]
        given = (W, table.observations, (moves, table.views, table.rewards), np.array(chance))
        functions = (jax_policies.minigrid_pennylane, jax_policies.minigrid_by_hand)
    else:
        given = (W, rollouts.episodes.starts(keys.ravel()).reshape(*keys.shape, 4))
        functions = (jax_policies.cartpole_pennylane, jax_policies.cartpole_by_hand)
    given = jax.device_put(given)
    pennylane, by_hand = (
        lambda limit, f=f: np.asarray(f(*given) if table else f(*given, limit)) for f in functions
    )
    return {
        "PennyLane + JAX": (pennylane, {1: 20, 20: 100, 500: 100}),
        "JAX by hand": (by_hand, {20: 10, 500: 10}),
    }


def qsim_per_step(rollouts):
    """A stand-in for the Program. No symbol is resolved, and amplitudes are passed as a state."""
    simulator, program = qsimcirq.QSimSimulator(), rollouts.agent.model.program
    observables, qubits, bodies = program.observables(), cirq.LineQubit.range(program.qubits), {}

    def body(w):
        if w.tobytes() not in bodies:
            ring = (
                [cirq.CNOT(q, qubits[(q.x + 1) % 8]) for q in qubits]
                if len(qubits) > 2
                else [cirq.CNOT(*qubits)]
            )
            bodies[w.tobytes()] = cirq.Circuit(
                [ring, *(cirq.MatrixGate(m).on(q) for m, q in zip(layer, qubits, strict=True))]
                for layer in (
                    np.moveaxis(jax_policies.rot(a.T), 2, 0) for a in w.reshape(-1, len(qubits), 3)
                )
            )
        return bodies[w.tobytes()]

    def call(w, x):
        if len(qubits) == 2:
            state = (x / np.linalg.norm(x)).astype(np.complex64)
            return simulator.simulate_expectation_values(body(w), observables, initial_state=state)
        layers = (map(cirq.ry, x[:8] + np.pi / 2), map(cirq.rz, x[8:]))  # H|0> is Ry(π/2)|0>
        start = [cirq.Moment(g(q) for g, q in zip(layer, qubits, strict=True)) for layer in layers]
        return simulator.simulate_expectation_values(cirq.Circuit(start) + body(w), observables)

    def simulate(W, X, backend):
        return np.real([[call(w, x[0])] for w, x in zip(W, X, strict=True)])

    simulate.weights, simulate.structures = program.weights, 1
    return simulate


def compare(environment, kind, config, prepared, population):
    rollouts, stepwise = (
        Rollouts(config.task, Agent(config.task.policy, prepared), prepared) for _ in "ab"
    )
    longest = rollouts.max_steps
    stepwise.whole = None
    stepwise.agent.model = replace(stepwise.agent.model, program=qsim_per_step(stepwise))
    for count in (1, 20, 500):
        W = population[:count]
        rollouts.max_steps = min(longest, CHECKED_STEPS)
        checked = rollouts(W, DRAW)[:, RETURN]
        rollouts.max_steps = longest
        results = rollouts(W, DRAW)
        ours = measure.typical(lambda W=W: rollouts(W, DRAW)) / count
        work = f"{environment}, {count} {kind}, {results[:, STEPS].mean():.0f} steps"
        for name, (peer, targets) in jax_peers(rollouts, W).items():
            returns, first = measure.once(lambda peer=peer: peer(CHECKED_STEPS))
            # The peers skip Gymnasium's rounding to float32, which may tip a rare near-tie.
            assert np.isclose(returns, checked).mean() >= 0.98, f"{name} disagrees on {work}"
            theirs = measure.typical(lambda peer=peer: peer(longest))
            target = targets.get(count) if kind == "untrained" else None
            compilation = first - theirs if kind == "untrained" else None  # the shapes repeat
            measure.comparison(work, ours, name, theirs / count, target, compilation)
        if count == 20:
            stepwise.max_steps = min(longest, CHECKED_STEPS)
            played, seconds = measure.once(lambda W=W: stepwise(W, DRAW))
            assert np.isclose(played[:, RETURN], checked).mean() >= 0.9, f"qsim disagrees on {work}"
            theirs = seconds / played[:, STEPS].sum() * results[:, STEPS].mean()
            target = QSIM_TARGETS[environment] if kind == "untrained" else None
            measure.comparison(work, ours, "qsim, a call a step", theirs, target)


def main():
    section = load_section("rl", None)
    measure.comparison_header("a candidate")
    for environment in QSIM_TARGETS:
        config = section.resolve("paper", environment)
        prepared = prepare(config.task)
        start = Agent(config.task.policy, prepared).model.start
        sites = {"site_scale": SITE_SCALE} if config.task.policy.encoding == "mps" else {}
        training = section.resolve("paper", environment, "cma", overrides=TRAINING | sites)
        champion = train(training, prepared).arrays["champion"]["weights"]
        if sites:
            champion[: 2 * jax_policies.SITES] *= SITE_SCALE
        noise = np.random.default_rng(0).normal(size=(500, len(start)))
        compare(environment, "untrained", config, prepared, start + 0.01 * noise)
        compare(environment, "trained", config, prepared, champion + 1e-4 * noise)


if __name__ == "__main__":
    main()
