"""The settings of one RL run. docs/rl.md explains each."""

from typing import Annotated, Any, Literal

from pydantic import Field

from metavqc.environments.config import EnvironmentConfig
from metavqc.plugins import is_plugin
from metavqc.schema import AnyCase, Backend, Seed, Settings

Positive = Annotated[float, Field(gt=0)]


class PolicySpec(Settings):
    encoding: Annotated[Literal["angle", "amplitude", "mps", "classical"], AnyCase] = "angle"
    circuit: Annotated[str, Field(pattern=":")] | None = None  # a user's, as module:object
    layers: int = Field(1, ge=1, le=200)
    qubits: int | None = Field(None, ge=1, le=28)  # None: sized from the environment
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


class TaskSpec(EnvironmentConfig):
    """All that compiling depends on."""

    policy: PolicySpec = PolicySpec.model_construct()


class Training(Settings):
    steps: int = Field(1_000_000, ge=1, le=10**12)
    seconds: Positive | None = None  # the budget in place of `steps`
    episodes: int = Field(3, ge=1, le=100_000)
    shared_episodes: bool = False
    reevaluation: float = Field(0.0, ge=0, le=0.9)  # share of the budget
    shots: int | None = Field(None, ge=1, le=10**9)
    held_out_episodes: int = Field(100, ge=100, le=100_000)
    backend: Backend = "fast"


class Config(Training):
    preset: str
    optimizer: str
    seed: Seed
    settings: dict[str, Any]  # the optimizer's
    task: TaskSpec

    def plugins(self) -> list[str]:
        names = (self.optimizer, self.task.environment, self.task.policy.circuit)
        return [name for name in names if name and is_plugin(name)]
