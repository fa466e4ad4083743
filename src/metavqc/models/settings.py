"""How a run's circuits are evaluated. Imports nothing heavy."""

from pydantic import Field

from metavqc.circuits.custom import takes
from metavqc.schema import Backend, Settings


class Evaluation(Settings):
    backend: Backend = "fast"
    shots: int | None = Field(None, ge=1, le=10**9)


def unused_by_circuit(name: str | None) -> dict[str, str]:
    """Which of `layers` and `arguments` do nothing, and why, for a user's circuit or for None."""
    if name is None:
        return {"arguments": "only a circuit function of your own takes them"}
    return {} if takes(name, "layers") else {"layers": f"{name} takes no `layers`"}
