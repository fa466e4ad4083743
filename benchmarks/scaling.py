"""Threads, and each public call and command at its usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cirq
import measure
import numpy as np
import pandas as pd
import sympy

import metavqc
from metavqc.circuits import policies
from metavqc.params import load_section
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.prepare import prepare
from metavqc.studies.rl.rollouts import Rollouts

RNG = np.random.default_rng(0)


def compiled(layers):
    sympy.core.cache.clear_cache()  # it would hold a small circuit whole, but not a large one
    qubits, x = cirq.LineQubit.range(6), sympy.symbols(f"x:{6 * layers}")
    circuit = policies.reuploading(qubits, x, layers)
    weights = sorted(cirq.parameter_names(circuit) - set(map(str, x)))
    return metavqc.compile_circuit(circuit, [cirq.Z(qubits[0])], weights=weights, inputs=x)


def threads():
    section, program, works = load_section("rl", None), compiled(3), {}
    for environment in ("CartPole-v1", "MiniGrid-Empty-5x5-v0"):
        config = section.resolve("paper", environment)
        prepared = prepare(config.task)
        rollouts = Rollouts(config.task, Agent(config.task.policy, prepared), prepared)
        start = rollouts.agent.model.start
        W = start + 0.01 * RNG.normal(size=(50_000, len(start)))
        works[f"{environment}, 50,000 candidates"] = lambda r=rollouts, W=W: r(W, (0, 0, 0, 3))
    W, X = RNG.normal(size=(500, program.weights)), RNG.normal(size=(64, program.inputs))
    works["Re-uploading on 6 qubits, 500 × 64"] = lambda: program(W, X)
    measure.header("Work", "1 thread", "2 threads", "Speed-up", "Target")
    for name, work in works.items():
        results, seconds = [], []
        for count in "12":
            os.environ["OMP_NUM_THREADS"] = count
            results.append(work())
            seconds.append(measure.typical(work, 1))
        assert np.array_equal(*results), f"threads change the result of {name}"
        gain = seconds[0] / seconds[1]
        measure.row(
            name,
            *map(measure.duration, seconds),
            measure.times(gain),
            measure.verdict("1.7x", gain >= 1.7),
        )
    del os.environ["OMP_NUM_THREADS"]


def table(rows):
    X = RNG.normal(size=(rows, 20))
    return X, np.where(X[:, 0] + X[:, 1] + RNG.normal(size=rows) > 0, "ill", "well")


def command(*arguments):
    program = Path(sys.executable).with_name("metavqc")
    return lambda: subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def works(n):
    """(name, function) at `n` times the usual size, in an order in which each finds its files."""
    X, y = table(2000 * n)
    pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv("table.csv", index=False)
    program = compiled(3 * n)
    W, inputs = RNG.normal(size=(20, program.weights)), RNG.normal(size=(32, program.inputs))
    yield "compile_circuit, 3 layers", lambda: compiled(3 * n)
    yield "Program call, 3 layers", lambda: program(W, inputs)
    yield "CircuitClassifier.fit, 2,000 rows", lambda: metavqc.CircuitClassifier().fit(X, y)
    yield (
        "metavqc rl, 9 million steps",
        command("rl", "CartPole-v1", "--out", "pole", "--steps", 9_000_000 * n),
    )
    policy, observations = metavqc.load("pole"), RNG.normal(size=(10_000 * n, 4))
    yield "Policy.expectations, 10,000 rows", lambda: policy.expectations(observations)
    yield "Policy.act, 500 calls", lambda: [policy.act(o, RNG) for o in observations[: 500 * n]]
    yield (
        "metavqc classify, 2,000 rows",
        command("classify", "table.csv", "--label", "label", "--out", "model"),
    )
    yield "load and predict_proba, 2,000 rows", lambda: metavqc.load("model").predict_proba(X)
    yield "metavqc predict, 2,000 rows", command("predict", "model", "table.csv")
    yield "metavqc export", command("export", "model", "--out", "circuit.qasm")
    yield (
        "metavqc hardware, 100 samples",
        command("hardware", "model", "--device", "garnet", "--samples", 100 * n),
    )


def sizes():
    timings = {}
    for n in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for name, work in works(n):
                if n == 1:
                    work()  # loads the libraries and kernels
                timings.setdefault(name, []).append(measure.once(work)[1])
    measure.header("Work, at its usual size", "Time", "At ten times the size", "Growth")
    for name, (small, large) in timings.items():
        measure.row(
            name, measure.duration(small), measure.duration(large), measure.times(large / small)
        )


if __name__ == "__main__":
    threads()
    sizes()
