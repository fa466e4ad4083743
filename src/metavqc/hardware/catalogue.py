"""The devices that have a name, and finding a device by name, file or object."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from metavqc.errors import UserError
from metavqc.hardware.device import Device, Edge, Qubit, pauli_error
from metavqc.hardware.plain import described_device
from metavqc.hardware.properties import parse_device
from metavqc.params import read_yaml
from metavqc.plugins import is_plugin, load_plugin
from metavqc.schema import unknown
from metavqc.store.files import read_json

MAX_BYTES = 50_000_000  # sixty times the largest real file
OPEN_QUBITS = 28  # of the device that carries a bare Cirq noise model: as many as a Program has


class Known(NamedTuple):
    arn: str
    rows: list[list[int | None]]  # qubit numbers on a square lattice; neighbours are coupled
    pulse: str
    entangler: str
    fidelities: tuple[float, float, float]  # medians: one-qubit, two-qubit, readout
    date: str  # of those medians
    shots_range: tuple[int, int]
    shot_price: float
    note: str = ""


def _grid(rows: int, columns: int) -> list[list[int | None]]:
    return [[row * columns + column for column in range(columns)] for row in range(rows)]


KNOWN = {
    "garnet": Known(
        arn="arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet",
        rows=[
            [None, 1, 2, None, None],
            [3, 4, 5, 6, 7],
            [8, 9, 10, 11, 12],
            [13, 14, 15, 16, 17],
            [None, 18, 19, 20, None],
        ],
        pulse="prx",
        entangler="cz",
        fidelities=(0.99896, 0.9914, 0.973),
        date="2025-07-06",
        shots_range=(1, 20_000),
        shot_price=0.00145,
    ),
    "ankaa-3": Known(
        arn="arn:aws:braket:us-west-1::device/qpu/rigetti/Ankaa-3",
        rows=_grid(12, 7),
        pulse="rx",
        entangler="iswap",
        fidelities=(0.99858, 0.9880, 0.966),
        date="2025-06-30",
        shots_range=(10, 50_000),
        shot_price=0.0009,
        note="; retired in April 2026",
    ),
    "cepheus": Known(
        arn="arn:aws:braket:us-west-1::device/qpu/rigetti/Cepheus-1-108Q",
        rows=_grid(12, 9),
        pulse="rx",
        entangler="cz",
        fidelities=(0.99673, 0.9884, 0.959),
        date="2026-05-05",
        shots_range=(10, 50_000),
        shot_price=0.000425,
    ),
}


def canonical(name: str) -> str:
    """A known device's name in lower case; a file's path as it is."""
    lower = name.strip().lower()
    return lower if lower in KNOWN else name


def device_files(names: Iterable[str]) -> list[Path]:
    """The files among devices' names, on whose content a result depends."""
    return [Path(name) for name in names if name not in KNOWN and not is_object(name)]


def device_name(name: str) -> str:
    """What results call a device: its own name, its file's stem, or its object's name."""
    return name.rpartition(":")[2] if is_object(name) else Path(canonical(name)).stem


def load_device(name: str) -> Device:
    """A known device, a file that describes one, or a user's own as `module:object`."""
    name = canonical(name)
    if name in KNOWN:
        return _from_medians(name, KNOWN[name])
    if is_object(name):
        return _from_object(load_plugin(name), device_name(name))
    if not (path := Path(name)).is_file():
        raise UserError(unknown_device(name))
    if path.suffix.lower() in (".yaml", ".yml"):
        return described_device(read_yaml(path), path.stem)
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes, too large for device properties")
    content = read_json(path)
    described = isinstance(content, dict) and "coupling_map" in content
    return (described_device if described else parse_device)(content, path.stem)


def unknown_device(name: str) -> str:
    return f"{unknown('device', name, KNOWN)}, a device's JSON or YAML file, or module:object"


def is_object(name: str) -> bool:
    """Whether it is `module:object`. A file's name may hold a colon too."""
    return is_plugin(name) and not name.startswith("arn:") and not Path(name).is_file()


def _from_object(given: Any, name: str) -> Device:
    if isinstance(given, Device):
        return replace(given, name=name, calibration=f"the user's own, from {given.calibration}")
    if isinstance(given, Mapping):
        return described_device(given, name)
    import cirq

    if not isinstance(given, cirq.NoiseModel | cirq.Gate):
        raise UserError(
            f"{name} is a {type(given).__name__}; a device is a Device, a mapping with a "
            "coupling_map, a cirq.NoiseModel or a one-qubit Cirq channel"
        )
    everywhere = list(combinations(range(OPEN_QUBITS), 2))
    device = described_device({"coupling_map": everywhere, "noise_model": given}, name)
    return replace(device, calibration="the user's Cirq noise, with every pair coupled")


def _from_medians(name: str, known: Known) -> Device:
    one, two, readout = known.fidelities
    lattice: list[Edge] = [
        (a, b)
        for line in (*known.rows, *zip(*known.rows, strict=True))
        for a, b in pairwise(line)
        if a is not None and b is not None
    ]
    qubit = Qubit(pauli_error(one, 1), (1 - readout, 1 - readout))
    return Device(
        name=name,
        calibration=f"full lattice with the median errors of {known.date}{known.note}",
        qubits={number: qubit for row in known.rows for number in row if number is not None},
        edges=dict.fromkeys(sorted(lattice), pauli_error(two, 2)),
        pulse=known.pulse,
        entangler=known.entangler,
        shots_range=known.shots_range,
        shot_price=known.shot_price,
    )
