from dataclasses import replace

import numpy as np
import pytest

from metavqc.engine.program import RY
from metavqc.errors import UserError
from metavqc.hardware.catalogue import KNOWN, load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.device import Qubit
from metavqc.hardware.emulation import distributions, expectations, measure

from .circuits import TRAPS, cnot, device_of, program_of, random_program, ring, turn


def uneven(name, rng):
    """Large errors that differ from place to place, so that any mix-up shows."""
    device = device_of(name)
    qubits = {q: Qubit(rng.uniform(0, 0.02), tuple(rng.uniform(0, 0.2, 2))) for q in device.qubits}
    return replace(device, qubits=qubits, edges={e: rng.uniform(0, 0.05) for e in device.edges})


@pytest.mark.parametrize("name", [*KNOWN, *TRAPS])
def test_qsim_agrees_with_cirqs_density_matrix(name):
    rng = np.random.default_rng(len(name))
    device = uneven(name, rng)
    for outputs in (1, 2, 3):
        program = random_program(rng, 5, 16, outputs)
        circuit = compile_program(program, device).bind(rng.normal(size=(2, 5)))
        np.testing.assert_allclose(
            distributions(circuit, device), distributions(circuit, device, "cirq"), atol=1e-5
        )


def test_one_pulse_and_its_readout_by_hand():
    device = load_device("garnet")
    device = replace(device, qubits={1: Qubit(0.03, (0.1, 0.2))}, edges={})
    circuit = compile_program(program_of(1, []), device).bind(np.array([[np.pi]]))
    one = 1 - 0.03 * 2 / 3  # X and Y flip the bit, and Z does not
    assert distributions(circuit, device)[0, 1] == pytest.approx(one * 0.8 + (1 - one) * 0.1)


@pytest.mark.parametrize("name", KNOWN)
def test_a_tree_of_sixteen_qubits_fits_and_is_exact_without_noise(name):
    rng = np.random.default_rng(0)
    gates = []
    for gap in (1, 2, 4, 8):
        for qubit in range(0, 16, 2 * gap):
            upload = (RY, qubit, -1, qubit + gap, 0.3, rng.normal() / 4)
            gates += [cnot(qubit + gap, qubit), upload]
    program, device, X = program_of(16, gates), load_device(name), rng.normal(size=(2, 16)) / 3
    chances = distributions(compile_program(program, device).bind(X), device.scaled(0))
    np.testing.assert_allclose(expectations(chances), program(None, X)[0], atol=1e-4)


def test_eleven_classes_on_separate_pairs_and_more_samples_than_a_chunk():
    gates = [g for q in range(0, 22, 2) for g in (cnot(q + 1, q), turn(RY, q, 0.1 * q))]
    device, rng = load_device("cepheus"), np.random.default_rng(0)
    for qubits, samples in ((22, 2), (2, 205)):
        program = program_of(qubits, gates[:qubits], range(0, qubits, 2))
        X = rng.normal(size=(samples, qubits))
        circuit = compile_program(program, device).bind(X)
        assert circuit.two_qubit_gates == qubits // 2
        found = expectations(distributions(circuit, device.scaled(0)))
        np.testing.assert_allclose(found, program(None, X)[0], atol=1e-4)


def test_overwhelming_noise_gives_a_coin():
    device = load_device("ankaa-3")
    circuit = compile_program(ring(4, 1), device).bind(np.zeros((1, 4)))
    np.testing.assert_allclose(distributions(circuit, device.scaled(1e6)), [[0.5, 0.5]], atol=1e-6)


@pytest.mark.parametrize(("backend", "limit"), [("qsim", 12), ("cirq", 10)])
def test_a_circuit_that_is_too_wide_is_refused(backend, limit):
    device = load_device("garnet")
    circuit = compile_program(ring(16, 3), device).bind(np.zeros((1, 16)))
    with pytest.raises(UserError, match=rf"16 qubits.* at most {limit}"):
        distributions(circuit, device, backend)


def test_shots_repeat_from_the_seed_and_have_binomial_spread():
    chances = np.tile([0.1, 0.2, 0.3, 0.4], (4000, 1))
    first = measure(chances, 100, 0, "garnet")
    assert np.array_equal(first, measure(chances, 100, 0, "garnet"))
    assert not np.array_equal(first, measure(chances, 100, 1, "garnet"))
    assert not np.array_equal(first, measure(chances, 100, 0, "cepheus"))
    np.testing.assert_allclose(first.mean(axis=0), [-0.4, -0.2], atol=0.01)
    np.testing.assert_allclose(first.var(axis=0), [0.0084, 0.0096], rtol=0.1)
