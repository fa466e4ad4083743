"""A step with its policy, beside EnvPool's step alone, and gymnax with the same circuit in JAX.

The peers get their best of several batch sizes, and every step that they compute counts, even after
an episode's end. gymnax runs in its default single precision.
"""

import dataclasses
import itertools

import envpool
import gymnax
import jax
import jax.numpy as jnp
import measure
import numpy as np

from metavqc.engine.streams import episode_keys
from metavqc.params import load_section
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.rollouts import RETURN, STEPS, Rollouts
from metavqc.studies.rl.train import train

PEERS = "dynamics-peers.txt"
ONE_CORE = True
CANDIDATES, DRAW = 64, (0, 0, 0, 8)
CIRCUIT = {
    "encoding": "reupload",
    "normalise": True,
    "output_scale": 3.0,
    "train_output_scales": False,
}
BOX = CIRCUIT | {"steps": 5_000_000, "episodes": 4}
TASKS = {
    "Acrobot-v1": BOX | {"qubits": 3, "layers": 2},
    "MountainCar-v0": BOX | {"qubits": 3, "layers": 3},
    "MountainCarContinuous-v0": BOX | {"qubits": 2, "layers": 2},
    "Pendulum-v1": BOX | {"qubits": 2, "layers": 3},
    "MiniGrid-DoorKey-5x5-v0": {},  # the default run, whose short episodes are our worst case
}


def envpool_step(name, spaces):
    def seconds(count):
        pool = envpool.make_gymnasium(name, num_envs=count, num_threads=1, seed=0)
        rng = np.random.default_rng(0)
        actions = [np.array(spaces.native_actions(spaces.random_actions(rng, count))) for _ in "ab"]
        turns = itertools.cycle(a if spaces.action_box else a.astype(np.int32) for a in actions)
        pool.reset()
        return measure.typical(lambda: pool.step(next(turns))) / count

    return min(map(seconds, (256, 4096)))


def expectations(angles, qubits, outputs):
    """The reupload circuit on a real state, which is a list with an array for each amplitude."""
    pairs = list(itertools.pairwise([*range(qubits), 0] if qubits > 2 else range(qubits)))
    basis = range(1 << qubits)
    cos, sin = jax.lax.optimization_barrier((jnp.cos(angles / 2), jnp.sin(angles / 2)))
    state = [1.0]
    for q in range(qubits):
        state = [a * cos[q] for a in state] + [a * sin[q] for a in state]
    for gate in range(qubits, len(angles)):
        bit = 1 << gate % qubits
        if bit == 1:
            state = [state[i] * (-1) ** sum(i >> a & i >> b & 1 for a, b in pairs) for i in basis]
        c, s = cos[gate], sin[gate]
        state = [c * state[i] + (s if i & bit else -s) * state[i ^ bit] for i in basis]
    return [
        2 * sum(state[i] * state[i | 1 << q] for i in basis if not i >> q & 1)
        for q in range(outputs)
    ]


def gymnax_returns(name, agent, size):
    """A jitted function from W[weights, episodes] and starts[state, episodes] to their returns."""
    env, params = gymnax.make(name)
    key, encoder, spaces = jax.random.key(0), agent.encoder, agent.spaces
    blank = env.reset_env(key, params)[1]
    fields = [field.name for field in dataclasses.fields(blank) if field.name != "time"][:size]
    observe = jax.vmap(env.get_obs, out_axes=1)
    advance = jax.vmap(lambda state, action: env.step_env(key, state, action, params)[1:4])

    @jax.jit
    def play(W, starts):
        matrix = W.reshape(encoder.features + 1, encoder.inputs, -1)

        def step(carry, _):
            state, alive, total = carry
            x = (observe(state) - encoder.centre[:, None]) * encoder.gain[:, None]
            angles = matrix[0] + sum(matrix[i + 1] * x[i] for i in range(len(x)))
            values = expectations(angles, encoder.qubits, spaces.actions)
            if spaces.action_box:
                action = jnp.clip(values[0] * agent.spec.output_scale, -1, 1)
                action *= spaces.action_box["high"][0]
            else:
                first, second, third = values
                action = jnp.where(third > jnp.maximum(first, second), 2, 1 * (second > first))
            state, reward, ended = advance(state, action)
            return (state, alive & ~ended, total + alive * reward), None

        count = W.shape[1]
        state = jax.vmap(lambda start: blank.replace(**dict(zip(fields, start, strict=False))))(
            starts.T
        )
        first = state, jnp.ones(count, bool), jnp.zeros(count)
        return jax.lax.scan(step, first, length=spaces.max_steps)[0][2]

    return play


def gymnax_step(name, rollouts, W, expected):
    size = 4 if name == "Acrobot-v1" else 2
    play = gymnax_returns(name, rollouts.agent, size)
    starts = rollouts.episodes.starts(episode_keys(DRAW, len(W)).ravel())[:, :size]
    given = np.repeat(W, DRAW[3], axis=0).T, starts.T

    def seconds(copies):
        arrays = [jnp.asarray(np.tile(array, copies)) for array in given]
        returns = np.asarray(play(*arrays))
        # Single precision changes single episodes, but not how well the policies do.
        assert np.isclose(returns.mean(), expected, rtol=0.05, atol=0.5), (returns.mean(), expected)
        return measure.typical(lambda: play(*arrays).block_until_ready()) / len(returns)

    return min(map(seconds, (1, 4))) / rollouts.max_steps


def main():
    section = load_section("rl", None)
    measure.comparison_header("a step")
    for name, settings in TASKS.items():
        config = section.resolve("tuned", name, "hybrid" if settings else None, 0, settings)
        prepared = prepare(config.task)
        rollouts = Rollouts(config.task, Agent(config.task.policy, prepared), prepared)
        champion = train(config, prepared).arrays["champion"]["weights"]
        noise = np.random.default_rng(0).normal(size=(CANDIDATES, len(champion)))
        W = champion + 0.01 * noise
        results = rollouts(W, DRAW)
        steps = results[:, STEPS].sum()
        ours = measure.typical(lambda W=W, rollouts=rollouts: rollouts(W, DRAW)) / steps
        work = f"{name}, {len(champion)} weights, {steps / CANDIDATES / DRAW[3]:.0f} steps"
        measure.comparison(work, ours, "EnvPool", envpool_step(name, rollouts.agent.spaces), 5)
        if not rollouts.table:
            theirs = gymnax_step(name, rollouts, W, results[:, RETURN].mean())
            measure.comparison(work, ours, "gymnax", theirs, 3)


if __name__ == "__main__":
    main()
