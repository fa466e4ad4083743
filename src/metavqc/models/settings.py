"""How a run's circuits are evaluated. Imports nothing heavy."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from metavqc.circuits.custom import takes
from metavqc.plugins import is_plugin
from metavqc.schema import Backend, Settings


class Evaluation(Settings):
    backend: Backend = "fast"
    shots: int | None = Field(None, ge=1, le=10**9)
    device: str | None = None  # emulated: a name, a file or module:object
    noise: float = Field(1.0, ge=0)  # a factor on the device's errors

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str | None) -> str | None:
        """A file is not read yet, so that a stored run opens without it."""
        if device is None:
            return None
        from metavqc.hardware.catalogue import KNOWN, canonical, unknown_device

        device = canonical(device)
        if device not in KNOWN and not is_plugin(device) and not Path(device).suffix:
            raise ValueError(unknown_device(device))
        return device

    @model_validator(mode="after")
    def _noise_has_a_device(self) -> Self:
        if self.noise != 1 and self.device is None:
            raise ValueError("noise does nothing without a device, whose errors it scales")
        return self

    def files(self) -> list[Path]:
        """The device's file, if it has one. The result depends on its content."""
        if self.device is None:
            return []
        from metavqc.hardware.catalogue import device_files

        return device_files([self.device])


def unused_by_circuit(name: str | None) -> dict[str, str]:
    """Which of `layers` and `arguments` do nothing, and why, for a user's circuit or for None."""
    if name is None:
        return {"arguments": "only a circuit function of your own takes them"}
    return {} if takes(name, "layers") else {"layers": f"{name} takes no `layers`"}
