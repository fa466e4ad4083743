"""The settings of one RL run. docs/rl.md explains each."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from metavqc.models.settings import Evaluation
from metavqc.plugins import is_plugin
from metavqc.studies.rl.spec import PolicySpec, TaskSpec
from metavqc.training.settings import RunConfig, Training

__all__ = ["Config", "PolicySpec", "Recipe", "TaskSpec"]


def _one_message(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"should be a return, or the word threshold, not {value!r}") from None


class Playing(Training):
    steps: int = Field(1_000_000, ge=1, le=10**12)
    episodes: int = Field(3, ge=1, le=100_000)
    shared_episodes: bool = False
    reevaluation: float = Field(0.0, ge=0, le=0.9)  # share of the budget
    held_out_episodes: int = Field(100, ge=100, le=100_000)
    stop_at: Annotated[float | Literal["threshold"] | None, WrapValidator(_one_message)] = None  # type: ignore[assignment]


class Recipe(Playing, TaskSpec):
    """The keys that a layer may give."""

    environment: str = Field("", max_length=0)  # a layer serves many

    def unused(self) -> dict[str, str]:
        unused = {f"policy.{key}": why for key, why in self.policy.unused().items()}
        if self.policy.encoding == "classical":
            unused |= dict.fromkeys(Evaluation.model_fields, "a classical policy has no circuit")
        if self.seconds:
            unused["steps"] = "the budget is in seconds"
        return unused


class Config(Playing, RunConfig):  # type: ignore[misc]
    BUDGET = ("steps", "seconds")

    optimizer: str
    task: TaskSpec

    def plugins(self) -> list[str]:
        names = (*filter(is_plugin, [self.task.environment]), self.task.policy.circuit)
        return [*super().plugins(), *filter(None, names)]
