"""Our programs, noise and stub, held to Braket's own SDK."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from metavqc.hardware.catalogue import load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.emulation import distributions
from metavqc.hardware.native import Gate
from metavqc.hardware.properties import parse_device

from .circuits import IONQ, SNAPSHOTS, TRAPS, cnot, program_of, random_program, trap_properties

SHOTS = 20_000


def as_the_emulator_sees(raw):
    """It prefers the isolated one-qubit fidelity, and makes readout error symmetric."""
    for entry in raw["standardized"]["oneQubitProperties"].values():
        fidelities = {item["fidelityType"]["name"]: item for item in entry["oneQubitFidelity"]}
        gate = (
            fidelities.get("RANDOMIZED_BENCHMARKING")
            or fidelities["SIMULTANEOUS_RANDOMIZED_BENCHMARKING"]
        )
        entry["oneQubitFidelity"] = [gate, fidelities["READOUT"]]
    return parse_device(raw, "snapshot")


def with_noisy_rz(circuit):
    """It also gives each rz the noise of a pulse, which here an empty pulse carries."""
    gates = []
    for gate in circuit.gates:
        gates += [gate, Gate("rx", gate.qubits, 0 * gate.angles)] if gate.name == "rz" else [gate]
    return replace(circuit, gates=gates)


def emulate(braket_sdk, devices):
    """By each file's stem: its device, the circuits that were run, and the emulator's answers."""
    cases, questions = {}, []
    for seed, (path, device) in enumerate(devices):
        rng = np.random.default_rng(seed)
        # At small angles the first is almost certain of its outcome, so gate noise stands out.
        sensitive = program_of(3, [cnot(q, (q + 1) % 3) for q in range(3)] * 3, readout=(0, 1, 2))
        programs = [sensitive, random_program(rng, 4, 14, 2)]
        programs += [random_program(rng, 8, 20, outputs) for outputs in (1, 1, 3)]
        idle = program_of(2, [])
        programs.append(replace(idle, gates=idle.gates[1:]))
        circuits = [
            compile_program(program, device).bind(rng.normal(0, 0.3, (1, program.inputs)))
            for program in programs
        ]
        sources = [circuit.to_qasm(0) for circuit in circuits]
        far = f"{device.entangler} ${min(device.qubits)}, ${max(device.qubits)};"
        if device.entangler in TRAPS:  # every pair is coupled, so take an ion that is not there
            far = re.sub(r"\d+;", "99;", re.search(r".*, \$\d+;", sources[0])[0])
        wrong = [sources[0].replace("box{", f"box{{\n{line}") for line in ("h $1;", far)]
        cases[path.stem] = device, circuits[:2]
        asked = {"accept": sources, "reject": wrong, "run": sources[:2], "shots": SHOTS}
        questions.append(("emulate", {"device": str(path), **asked}))
    answers = braket_sdk(questions)
    return {name: (*cases[name], answer) for name, answer in zip(cases, answers, strict=True)}


@pytest.fixture(scope="module")
def snapshots(shared, braket_sdk):
    paths = [shared / "devices" / f"{name}.json" for name in SNAPSHOTS]
    devices = [(path, as_the_emulator_sees(json.loads(path.read_text()))) for path in paths]
    return emulate(braket_sdk, devices)


@pytest.fixture(scope="module")
def traps(tmp_path_factory, shared, braket_sdk):
    paths = [tmp_path_factory.mktemp("traps") / f"{name}.json" for name in TRAPS]
    for path in paths:
        path.write_text(json.dumps(trap_properties(path.stem)))
    paths.append(shared / "devices" / f"{IONQ}.json")
    # The emulator has no decay.
    return emulate(
        braket_sdk, [(path, replace(load_device(str(path)), gate_times=(0, 0))) for path in paths]
    )


@pytest.fixture(params=[*SNAPSHOTS, *TRAPS, IONQ])
def emulated(request):
    name = request.param
    return request.getfixturevalue("snapshots" if name in SNAPSHOTS else "traps")[name]


def test_the_emulator_accepts_our_programs_and_not_just_any(emulated):
    answer = emulated[2]
    assert answer["accept"] == [None] * 6
    assert all(answer["reject"])


def test_our_probabilities_are_the_emulators_within_shot_noise(emulated):
    device, circuits, answer = emulated
    for circuit, result in zip(circuits, answer["run"], strict=True):
        counts = np.zeros(2 ** len(circuit.measured))
        for bits, count in result["counts"].items():
            counts[int("".join(bits[result["qubits"].index(q)] for q in circuit.measured), 2)] = (
                count
            )
        ours = distributions(with_noisy_rz(circuit), device)[0]
        assert chisquare(counts, ours * SHOTS).pvalue > 1e-4
        if circuit is circuits[0]:
            weaker = replace(device, edges={e: error / 2 for e, error in device.edges.items()})
            wrong = distributions(with_noisy_rz(circuit), weaker)[0]
            assert chisquare(counts, wrong * SHOTS).pvalue < 1e-4


def test_our_requests_and_the_stubs_results_fit_brakets_schemas(braket_sdk, service, trained, cli):
    submit = ["submit", trained("three"), "--device", "garnet", "--bucket", "bucket"]
    assert cli(*submit, "--samples", 9, "--max-cost", 100)[0] == 0
    service.finish(failing={(0, 1)})
    documents = [task["action"] for task in service.tasks] + list(service.objects.values())
    (kinds,) = braket_sdk([("parse", {"documents": documents})])
    assert kinds[:3] == ["ProgramSet", "ProgramSet", "Program"]
    assert set(kinds[3:]) == {
        "GateModelTaskResult",
        "ProgramSetTaskResult",
        "ProgramResult",
        "ProgramSetExecutableResult",
        "ProgramSetExecutableFailure",
    }
