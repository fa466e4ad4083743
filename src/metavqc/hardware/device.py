"""The one model of a device: its live graph, native gates, errors, limits and price."""

import math
from dataclasses import dataclass, replace
from typing import Any

from metavqc.errors import UserError

Edge = tuple[int, int]  # the lower qubit first
MAX_QUBITS = 500
MAX_SHOTS = 10**9
MAX_REPEATS = 100  # of a user's own channel, which is how it is scaled up

# The gates that we can lower to, the preferred first, each with the others that it needs.
PULSES = {"prx": [], "rx": ["rz"], "gpi2": ["gpi"]}
ENTANGLERS = {"cz": [], "iswap": [], "zz": [], "ms": [], "xx": ["rz"]}


@dataclass(frozen=True)
class Qubit:
    gate_error: float  # the probability of a random X, Y or Z after each pulse
    readout_error: tuple[float, float]  # the probabilities of reading 0 as 1, and 1 as 0
    t1: float = math.inf  # seconds
    t2: float = math.inf


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    calibration: str  # where the errors come from, in words
    qubits: dict[int, Qubit]  # live ones only
    edges: dict[Edge, float]  # live ones only: the probability of a random two-qubit Pauli error
    pulse: str  # the native one-qubit gate: prx, rx (with a virtual rz) or gpi2 (with gpi)
    entangler: str  # the native two-qubit gate: cz, iswap, zz, ms or xx (with a virtual rz)
    shots_range: tuple[int, int] = (1, MAX_SHOTS)
    shot_price: float | None = None  # US dollars
    set_limits: tuple[int, int] | None = None  # a program set's circuits and shots, if it has sets
    gate_times: tuple[float, float] = (0.0, 0.0)  # seconds for a pulse and for an entangler
    noise_model: Any = None  # a user's cirq.NoiseModel or one-qubit channel, on top of the errors
    noise_model_scale: float = 1.0

    def check_shots(self, shots: int) -> None:
        low, high = self.shots_range
        if not low <= shots <= high:
            raise UserError(f"{self.name} takes {low:,} to {high:,} shots, not {shots:,}")

    def scaled(self, factor: float) -> "Device":
        """With every error `factor` times as likely, up to that of a random outcome."""
        if not 0 <= factor < math.inf:
            raise UserError(f"noise must be a factor of 0 or more, not {factor}")
        if self.noise_model is not None and factor > MAX_REPEATS:
            raise UserError(f"Cirq's channels can be scaled by at most {MAX_REPEATS}, not {factor}")
        qubits = {}
        for number, qubit in self.qubits.items():
            up, down = (min(factor * error, max(error, 1 / 2)) for error in qubit.readout_error)
            gate_error = min(factor * qubit.gate_error, 3 / 4)
            qubits[number] = replace(qubit, gate_error=gate_error, readout_error=(up, down))
        return replace(
            self,
            qubits=qubits,
            edges={edge: min(factor * error, 15 / 16) for edge, error in self.edges.items()},
            gate_times=(factor * self.gate_times[0], factor * self.gate_times[1]),
            noise_model_scale=factor * self.noise_model_scale,
        )


def edge(a: int, b: int) -> Edge:
    return min(a, b), max(a, b)


def pauli_error(fidelity: float, qubits: int) -> float:
    """The depolarising probability that gives a gate this average fidelity."""
    return (1 + 2.0**-qubits) * (1 - fidelity)


def native_gates(names: list[str]) -> tuple[str, str]:
    """The pulse and the entangler to use, out of a device's gates."""
    gates = {name.lower() for name in names}
    pulses, entanglers = (
        [gate for gate, needs in table.items() if {gate, *needs} <= gates]
        for table in (PULSES, ENTANGLERS)
    )
    if not (pulses and entanglers):
        raise UserError(
            f"its native gates are {', '.join(names):.200}; metavqc needs one of prx, rx with rz "
            "and gpi2 with gpi, and one of cz, iswap, zz, ms and xx with rz"
        )
    return pulses[0], entanglers[0]
