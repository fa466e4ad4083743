"""Which environment to make, and with what."""

from typing import Any

from pydantic import Field, field_validator

from metavqc.schema import Settings


class EnvironmentConfig(Settings):
    """An environment as training sees it."""

    environment: str = Field(min_length=1)
    options: dict[str, Any] = Field(default_factory=dict)  # passed to its constructor
    max_steps: int | None = Field(None, ge=1, le=1_000_000)
    view_size: int | None = Field(None, ge=3, le=31)  # MiniGrid only

    @field_validator("view_size")
    @classmethod
    def _odd(cls, size: int | None) -> int | None:
        if size and not size % 2:
            raise ValueError(f"should be odd, so that the agent is in the middle, not {size}")
        return size
