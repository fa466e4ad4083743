"""Says early that a run will take hours, while it costs little to stop it."""

import sys

from metavqc.models.model import Model

LONG = 3600  # seconds
_SIMULATOR_CALL = 5e-4  # seconds, at the least


def announce(seconds: float) -> None:
    if seconds > LONG:
        count, unit = (
            (seconds / 86400, "days") if seconds > 2 * 86400 else (seconds / 3600, "hours")
        )
        print(
            f"note: this run will take roughly {count:,.0f} {unit} on one core; fewer qubits or a "
            "smaller budget would shorten it, and `seconds` sets a limit",
            file=sys.stderr,
            flush=True,
        )


def circuit_seconds(model: Model, calls: float) -> float:
    """About how long the model's circuit takes for so many candidates × samples."""
    if model.program is None:
        return 0.0
    slow = model.evaluator.backend != "fast"
    return calls * max(model.program.seconds, _SIMULATOR_CALL * slow)
