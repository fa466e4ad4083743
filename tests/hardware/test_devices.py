import json

import numpy as np
import pytest

from metavqc.errors import UserError
from metavqc.hardware.catalogue import KNOWN, load_device
from metavqc.hardware.properties import parse_device

from .circuits import IONQ, TRAPS, device_of, properties, trap_properties


@pytest.mark.parametrize(
    ("name", "snapshot"),
    [
        ("garnet", "garnet_2025-07-06"),
        ("ankaa-3", "ankaa3_2025-06-30"),
        ("cepheus", "cepheus1-108q_2026-05-05"),
    ],
)
def test_a_named_device_has_its_snapshots_lattice_medians_and_limits(shared, name, snapshot):
    named, real = load_device(name), load_device(str(shared / "devices" / f"{snapshot}.json"))
    assert set(real.edges) <= set(named.edges)
    for field in ("pulse", "entangler", "shots_range", "shot_price"):
        assert getattr(named, field) == getattr(real, field)
    assert KNOWN[name].date in real.calibration and "median" in named.calibration

    def medians(device):
        qubits = device.qubits.values()
        return [
            np.median([qubit.gate_error for qubit in qubits]),
            np.median([np.mean(qubit.readout_error) for qubit in qubits]),
            np.median(list(device.edges.values())),
        ]

    # The named medians count dead qubits and edges too, which a loaded device leaves out.
    np.testing.assert_allclose(medians(named), medians(real), rtol=0.15)


def test_iqms_entries_are_read_for_what_they_are(shared):
    path = shared / "devices" / "garnet_2025-07-06.json"
    own, device = json.loads(path.read_text())["provider"]["properties"], load_device(str(path))
    qubit = own["one_qubit"]["2"]
    errors = qubit["readout_error_0_to_1"], qubit["readout_error_1_to_0"]
    assert device.qubits[2].readout_error == errors
    assert device.qubits[2].gate_error == pytest.approx(1.5 * (1 - qubit["f1Q_simultaneous_RB"]))
    assert device.edges[1, 2] == pytest.approx(1.25 * (1 - own["two_qubit"]["1-2"]["fCZ"]))
    assert device.set_limits is None


def test_a_benchmark_that_was_not_run_leaves_the_ordinary_one(shared):
    device = load_device(str(shared / "devices" / "cepheus1-108q_2026-04-16.json"))
    assert (len(device.qubits), len(device.edges)) == (103, 174)
    assert device.qubits[55].gate_error == pytest.approx(1.5 * (1 - 0.998811963968496))
    assert device.qubits[55].t2 == 1.0826124808849258e-05


def test_ionqs_snapshot(shared):
    device = load_device(str(shared / "devices" / f"{IONQ}.json"))
    assert (device.pulse, device.entangler, device.shots_range) == ("gpi2", "zz", (100, 5000))
    assert list(device.edges.values()) == pytest.approx([1.25 * 0.0075] * 630)
    assert (device.qubits[35].t1, device.qubits[35].t2) == (188, 0.95)
    assert device.gate_times == (6.3e-5, 6.5e-4)


@pytest.mark.parametrize(
    "wrap",
    [
        json.dumps,
        lambda raw: {"deviceCapabilities": raw},
        lambda raw: json.dumps({"deviceCapabilities": json.dumps(raw), "deviceName": "{"}),
        lambda raw: {"devices": [{"arn": "arn", "properties": json.dumps(raw)}]},
    ],
)
def test_any_wrapping_gives_the_same_device(wrap):
    assert vars(parse_device(wrap(properties()), "a")) == vars(parse_device(properties(), "a"))


def test_an_error_does_not_print_the_file():
    with pytest.raises(UserError, match="standardized") as caught:
        parse_device({**properties(), "standardized": [properties(90)]}, "long")
    assert len(str(caught.value)) < 400


def test_a_coupling_map_with_error_rates(tmp_path):
    (path := tmp_path / "line.yaml").write_text(
        "coupling_map: [[0, 1], [1, 0], [2, 1]]\n"
        "one_qubit_error: 1e-3\n"
        "two_qubit_error: {0-1: 0.01, 1-2: 0.02}\n"
        "readout_error: {0: 0.01, 1: [0.02, 0.05], 2: 0}\n"
        "t1: 3e-5\n"
        "gate_times: [2e-8, 4e-8]\n"
    )
    device = load_device(str(path))
    assert device.edges == pytest.approx({(0, 1): 0.0125, (1, 2): 0.025})
    assert device.qubits[1].gate_error == pytest.approx(0.0015)
    assert (device.qubits[1].readout_error, device.qubits[1].t1) == ((0.02, 0.05), 3e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coupling_map": [[1, 1]]}, "coupled to itself"),
        ({"one_qubit_error": {0: 0.1}}, "one_qubit_error lacks 1"),
        ({"two_qubit_error": {"0-1": 0.1, "0-2": 0.1}}, "names what the coupling map lacks: 0-2"),
        ({"readout_error": 0.97}, "readout_error.*less than or equal to 0.5"),
        ({"t1": 1e-5}, "decay needs gate_times"),
        ({"readout": 0.1}, "did you mean 'readout_error'"),
    ],
)
def test_an_error_in_a_coupling_map_is_named(tmp_path, change, message):
    (path := tmp_path / "mine.json").write_text(json.dumps({"coupling_map": [[0, 1]], **change}))
    with pytest.raises(UserError, match=f"cannot use mine as a device: .*{message}"):
        load_device(str(path))


def test_dead_and_uncalibrated_parts_are_left_out():
    raw = properties(6)
    raw["standardized"]["oneQubitProperties"]["1"]["oneQubitFidelity"][0]["fidelity"] = 0.5
    raw["standardized"]["twoQubitProperties"]["2-3"]["twoQubitGateFidelity"][0]["fidelity"] = 0.5
    del raw["standardized"]["twoQubitProperties"]["4-5"]
    device = parse_device(raw, "worn")
    assert (list(device.qubits), list(device.edges)) == ([2, 3, 4, 5, 6], [(2, 5), (3, 6), (5, 6)])


def test_a_fully_connected_device_needs_no_graph():
    raw = properties(3)
    raw["paradigm"]["connectivity"] = {"fullyConnected": True, "connectivityGraph": {}}
    assert list(parse_device(raw, "full").edges) == [(1, 2), (2, 3)]


@pytest.mark.parametrize("entangler", TRAPS)
def test_an_ion_traps_fidelities_serve_every_qubit_and_pair(entangler):
    device = device_of(entangler)
    assert (device.entangler, list(device.qubits)) == (entangler, list(range(8)))
    assert list(device.edges.values()) == pytest.approx([1.25 * 0.02] * 28)
    assert device.qubits[5].gate_error == pytest.approx(1.5 * 0.005)
    assert device.qubits[5].readout_error == pytest.approx((0.03, 0.03))


def test_an_ion_without_its_own_fidelity_has_the_devices_or_else_is_dead():
    raw = trap_properties("xx", 3)
    del raw["standardized"]["oneQubitProperties"]["1"]
    assert list(parse_device(raw, "trap").edges) == [(0, 2)]
    raw["standardized"]["singleQubitFidelity"] = [{"fidelity": 0.9}]
    errors = [qubit.gate_error for qubit in parse_device(raw, "trap").qubits.values()]
    assert errors == pytest.approx([0.015, 0.15, 0.012])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_whole_answer_of_get_device_is_taken_too(tmp_path, encoding):
    answer = {"deviceStatus": "RETIRED", "deviceCapabilities": json.dumps(properties())}
    (path := tmp_path / "old.json").write_text(json.dumps(answer), encoding=encoding)
    device = load_device(str(path))
    assert device.edges == parse_device(properties(), "old").edges
    assert device.calibration == "calibration of 2026-01-02; retired"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "holds 0 devices"),
        ('{"paradigm": {}}', "service: a value is required"),
        (json.dumps([properties()] * 2), "holds 2 devices"),
        (json.dumps({**properties(), "standardized": None}), "standardized: should be a mapping"),
        (json.dumps(properties(fidelity=99)), r"oneQubitFidelity.0.fidelity: should be less"),
        (json.dumps(properties(fidelity=float("nan"))), "fidelity: should be a finite number"),
        (json.dumps(properties(gates=("v", "rz", "ecr"))), "native gates are v, rz, ecr"),
        (json.dumps(properties(gates=("prx", "xx"))), "native gates are prx, xx"),
        (json.dumps({**trap_properties("xx"), "standardized": {}}), "twoQubitGateFidelity: a val"),
        (json.dumps(trap_properties("zz", 10**9)), "qubitCount: should be 1 to 500"),
        # A managed simulator's paradigm, and QuEra's.
        (json.dumps({**properties(), "paradigm": {"qubitCount": 34}}), "not a gate-based QPU"),
        (json.dumps({**properties(), "paradigm": {"rydberg": {}}}), "not a gate-based QPU"),
    ],
    ids=range(13),
)
def test_a_malformed_file_is_named_with_the_cause(tmp_path, content, message):
    (path := tmp_path / "broken.json").write_text(content)
    with pytest.raises(UserError, match=f"broken.*{message}"):
        load_device(str(path))
