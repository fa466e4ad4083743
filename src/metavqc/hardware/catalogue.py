"""The devices that have a name, and finding a device by name or file."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from metavqc.errors import UserError
from metavqc.hardware.device import Device, Edge, Qubit, pauli_error
from metavqc.hardware.properties import read_device
from metavqc.schema import unknown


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
    folded = name.strip().lower()
    return folded if folded in KNOWN else name


def load_device(name: str) -> Device:
    """A known device, or the one that a file of Braket's device properties describes."""
    name = canonical(name)
    if name in KNOWN:
        return _from_medians(name, KNOWN[name])
    if not Path(name).is_file():
        raise UserError(f"{unknown('device', name, KNOWN)}, or a Braket properties file")
    return read_device(Path(name))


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
