"""The one model of a device: its live graph, native gates, errors, limits and price."""

from dataclasses import dataclass, replace

from metavqc.errors import UserError

Edge = tuple[int, int]  # the lower qubit first


@dataclass(frozen=True)
class Qubit:
    gate_error: float  # the chance of a random X, Y or Z after each pulse
    readout_error: tuple[float, float]  # the chances of reading 0 as 1, and 1 as 0


@dataclass(frozen=True)
class Device:
    name: str
    calibration: str  # where the errors come from, in words
    qubits: dict[int, Qubit]  # live ones only
    edges: dict[Edge, float]  # live ones only: the chance of a random two-qubit Pauli error
    pulse: str  # the native one-qubit gate: prx, rx (with a virtual rz) or gpi2 (with gpi)
    entangler: str  # the native two-qubit gate: cz, iswap, zz, ms or xx (with a virtual rz)
    shots_range: tuple[int, int]
    shot_price: float | None  # US dollars
    set_limits: tuple[int, int] | None = None  # a program set's circuits and shots, if it has sets

    def check_shots(self, shots: int) -> None:
        low, high = self.shots_range
        if not low <= shots <= high:
            raise UserError(f"{self.name} takes {low:,} to {high:,} shots, not {shots:,}")

    def scaled(self, factor: float) -> "Device":
        """With every error `factor` times as likely, up to that of a random outcome."""
        qubits = {
            number: Qubit(
                min(factor * qubit.gate_error, 3 / 4),
                (
                    min(factor * qubit.readout_error[0], 1 / 2),
                    min(factor * qubit.readout_error[1], 1 / 2),
                ),
            )
            for number, qubit in self.qubits.items()
        }
        edges = {edge: min(factor * error, 15 / 16) for edge, error in self.edges.items()}
        return replace(self, qubits=qubits, edges=edges)


def edge(a: int, b: int) -> Edge:
    return min(a, b), max(a, b)


def pauli_error(fidelity: float, qubits: int) -> float:
    """The depolarising probability that gives a gate this average fidelity."""
    return (1 + 2.0**-qubits) * (1 - fidelity)
