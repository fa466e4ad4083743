"""Trained champions on the named devices: two-qubit gates beside Cirq's default, and emulation."""

import time
from functools import cache

import cirq
import measure
import networkx as nx
import numpy as np

from metavqc.classification.data.catalogue import is_present
from metavqc.classification.data.prepare import prepare
from metavqc.hardware.catalogue import KNOWN, load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.emulation import Emulator
from metavqc.params import load_section
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.train import train

CANDIDATES = ("pneumoniamnist", "breastmnist", "mnist", "wdbc", "digits")
DATASETS = [name for name in CANDIDATES if is_present(name, measure.RAW)]
SAMPLES, SHOTS = 100, 1024
FEATURES = {}


@cache
def champion(preset, method, dataset, seed):
    """Its Program, and the inputs of 100 samples."""
    config = load_section("classification", None).resolve(preset, dataset, method, seed)
    if (preset, dataset) not in FEATURES:
        FEATURES[preset, dataset] = prepare(config.data, measure.RAW)
    prepared = FEATURES[preset, dataset]
    model = Classifier.from_run(train(config, prepared, None))
    return model.program, prepared["train_x"][:SAMPLES]


def default_gates(program, x, device):
    """RouteCQC with its own mapper on the unpruned circuit, then lowered as well as Cirq can."""
    graph = nx.Graph([tuple(map(cirq.LineQubit, edge)) for edge in device.edges])
    routed = cirq.RouteCQC(graph)(program.to_cirq(x=x))
    if device.entangler == "iswap":
        # Cirq has no gate set for it, so each gate is given its least possible count.
        pairs = [op.gate for op in routed.all_operations() if len(op.qubits) == 2]
        return sum(3 if gate == cirq.SWAP else 2 for gate in pairs)
    lowered = cirq.optimize_for_target_gateset(routed, gateset=cirq.CZTargetGateset())
    return sum(len(op.qubits) == 2 for op in lowered.all_operations())


def savings():
    print(f"Mean native two-qubit gates of champions on {', '.join(DATASETS)}.")
    measure.header("Champions", "Device", "metavqc", "Default RouteCQC", "Ratio", "Target")
    # Adam's circuit has one structure, whatever its data and seed.
    groups = {"pso-80": (DATASETS, 5), "pso-40": (DATASETS, 5), "adam": (DATASETS[:1], 1)}
    means = []
    for method, (datasets, seeds) in groups.items():
        trained = [champion("paper", method, name, s) for name in datasets for s in range(seeds)]
        for device in map(load_device, KNOWN):
            ours = np.mean([compile_program(p, device).bind(X).two_qubit_gates for p, X in trained])
            theirs = np.mean([default_gates(p, X[0], device) for p, X in trained])
            means.append((ours, theirs))
            saving_row(f"{len(trained)} × {method}", device.name, ours, theirs)
    saving_row("the three methods", "all three", *np.mean(means, axis=0))


def saving_row(champions, device, ours, theirs):
    target = measure.verdict("0.5", ours <= theirs / 2)
    measure.row(champions, device, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}", target)


def emulation_times():
    print(
        f"\nCPU time to compile and emulate {SAMPLES} samples × {SHOTS:,} shots, the slowest seed."
    )
    measure.header("Champion", *KNOWN, "Target")
    groups = [("paper", "pso-80", 5, 3), ("paper", "adam", 1, 20), ("tuned", None, 1, None)]
    for preset, method, seeds, limit in groups:
        trained = [champion(preset, method, DATASETS[0], seed) for seed in range(seeds)]
        slowest = [max(seconds(*one, load_device(name)) for one in trained) for name in KNOWN]
        target = measure.verdict(f"{limit} s", max(slowest) <= limit) if limit else ""
        measure.row(f"{method or preset}, {DATASETS[0]}", *map(measure.duration, slowest), target)


def seconds(program, X, device):
    start = time.process_time()
    Emulator(device)(program, None, X, SHOTS)
    return time.process_time() - start


if __name__ == "__main__":
    savings()
    emulation_times()
