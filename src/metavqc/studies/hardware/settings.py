"""The hardware study's part of params.yaml, and the settings of one of its runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Protocol, TypeVar

from pydantic import AfterValidator, Field

from metavqc.errors import UserError
from metavqc.hardware.catalogue import KNOWN, canonical, load_device
from metavqc.schema import AnyCase, Distinct, Name, Seed, Settings, unknown

MAX_SAMPLES = 100_000

Shots = Annotated[int, Field(ge=1)]


class Config(Settings):
    """One trained classifier on every device. The run that trained it is the job's input."""

    devices: Annotated[
        list[Annotated[str, AfterValidator(canonical)]], Field(min_length=1), Distinct
    ]
    shots: Shots = 1024
    samples: int = Field(100, ge=1, le=MAX_SAMPLES)
    seed: Seed = 0
    backend: Annotated[Literal["qsim", "cirq"], AnyCase] = "qsim"
    shots_sweep: Annotated[list[Shots], Distinct] = Field(default_factory=list)
    noise_sweep: Annotated[list[Annotated[float, Field(ge=0)]], Distinct] = Field(
        default_factory=list
    )

    def files(self) -> list[Path]:
        """The device files on which the result depends."""
        return [Path(name) for name in self.devices if name not in KNOWN]


class Training(Protocol):
    """What this study needs to know of a classification run's settings."""

    @property
    def preset(self) -> str: ...
    @property
    def method(self) -> str: ...
    @property
    def seed(self) -> int: ...
    @property
    def reading(self) -> object: ...
    @property
    def circuit(self) -> object: ...


T = TypeVar("T", bound=Training)


class Section(Config):
    classifiers: dict[Name, Annotated[list[Name], Distinct]]  # preset to methods
    champions: int = Field(1, ge=1)

    def runs(self, trained: Sequence[T]) -> list[tuple[Config, T]]:
        """A job for each chosen classifier: its settings, and those of the run that trains it."""
        self._check_devices()
        circuits = [run for run in trained if run.circuit is not None and run.reading is None]
        if circuits:
            self._check_classifiers(circuits)
        seeds = sorted({run.seed for run in circuits})[: self.champions]
        config = Config.parse(self.model_dump(include=set(Config.model_fields)))
        return [
            (config, run)
            for run in circuits
            if run.seed in seeds and run.method in self.classifiers.get(run.preset, [])
        ]

    def _check_devices(self) -> None:
        taken = {"ideal"}  # results are told apart by these names
        for name in self.devices:
            key = "devices"
            try:
                device = load_device(name)
                if device.name in taken:
                    raise UserError(f"two devices would be called {device.name}; rename a file")
                taken.add(device.name)
                key = "shots"
                device.check_shots(self.shots)
                key = "shots_sweep"
                for shots in self.shots_sweep:
                    device.check_shots(shots)
            except UserError as error:
                raise UserError(f"hardware.{key}: {error}") from None

    def _check_classifiers(self, circuits: Sequence[Training]) -> None:
        presets = dict.fromkeys(run.preset for run in circuits)
        for preset, methods in self.classifiers.items():
            known = dict.fromkeys(run.method for run in circuits if run.preset == preset)
            for method in methods:
                if not known:
                    raise UserError(f"hardware.classifiers: {unknown('preset', preset, presets)}")
                if method not in known:
                    cause = unknown("circuit method", method, known)
                    raise UserError(f"hardware.classifiers.{preset}: {cause}")
