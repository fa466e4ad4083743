"""What a policy is made of, and the task that is compiled for it. docs/rl.md explains each key."""

from typing import Annotated, Any, Literal

from pydantic import Field

from metavqc.environments.config import EnvironmentConfig
from metavqc.models.settings import unused_by_circuit
from metavqc.schema import AnyCase, Settings

Positive = Annotated[float, Field(gt=0)]
# Keys that only some encodings use.
_USED_BY = {
    "train_input_scales": ("amplitude", "angle"),
    "constant": ("amplitude",),
    "bond_dimension": ("mps",),
    "site_scale": ("mps",),
    "hidden": ("classical",),
}
_OF_CIRCUITS = ("circuit", "arguments", "layers", "qubits", "entangle")


class PolicySpec(Settings):
    encoding: Annotated[Literal["angle", "amplitude", "mps", "classical"], AnyCase] = "angle"
    circuit: str | None = None  # a user's, as module:object or a file
    arguments: dict[str, Any] = Field(default_factory=dict)  # for the user's function
    layers: int | None = Field(None, ge=1, le=200)  # None: 1, or the user's function's own default
    qubits: int | None = Field(None, ge=1, le=28)  # None: sized from the environment
    entangle: bool = True  # False drops every gate on several qubits, as a control
    actions: int | None = Field(None, ge=2)  # use only the first so many
    normalise: bool = False
    input_scale: Positive = 1.0
    train_input_scales: bool = False
    constant: float | None = None  # one more amplitude
    bond_dimension: int = Field(1, ge=1, le=16)
    site_scale: Positive = 1.0
    hidden: int = Field(4, ge=1, le=1024)
    action: Annotated[Literal["argmax", "softmax"], AnyCase] = "argmax"
    output_scale: Positive = 1.0  # a softmax's inverse temperature
    train_output_scales: bool = False

    def unused(self) -> dict[str, str]:
        """The keys that do nothing beside the others' values, each with the reason."""
        keys = [key for key, users in _USED_BY.items() if self.encoding not in users]
        keys += _OF_CIRCUITS if self.encoding == "classical" else ()
        return unused_by_circuit(self.circuit) | dict.fromkeys(
            keys, f"the encoding is {self.encoding}"
        )


class TaskSpec(EnvironmentConfig):
    """All that compiling depends on."""

    policy: PolicySpec = PolicySpec.model_construct()
