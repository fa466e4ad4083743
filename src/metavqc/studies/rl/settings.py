"""The `rl` section of params.yaml, and how its layers resolve to one run's Config."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import Field

from metavqc.errors import UserError
from metavqc.optimizers import optimizer_class, resolve_settings
from metavqc.schema import Distinct, Name, Seeds, Settings, merge, unknown
from metavqc.studies.rl.config import Config, PolicySpec, TaskSpec, Training

__all__ = ["Config", "Section", "TaskSpec"]

_EVERY_OPTIMIZER = ("spread", "sigma")


class Block(Training, TaskSpec):
    """A layer of settings. It changes only the keys that it names."""

    environment: str = Field("", max_length=0)  # a block serves many
    spread: float = Field(0.01, ge=0)
    sigma: float = Field(0.02, gt=0)
    settings: dict[Name, dict[str, Any]] = Field(default_factory=dict)  # by optimizer


class Preset(Settings):
    base: Name | None = None  # a preset whose layers come first
    optimizers: Annotated[list[Name], Field(min_length=1), Distinct]
    default_optimizer: Name | None = None  # None: the first
    defaults: Block = Block.model_construct()
    environments: dict[str, Block] = Field(default_factory=dict)  # by id, or by pattern with *


class Section(Settings):
    seeds: Seeds
    environments: Annotated[list[str], Field(min_length=1), Distinct]
    run: Annotated[list[Name], Field(min_length=1), Distinct] | None = None  # None: every preset
    levels: dict[str, float] = Field(default_factory=dict)
    presets: dict[Name, Preset] = Field(min_length=1)

    def runs(self) -> list[Config]:
        self._check_presets()
        cells = [
            self.resolve(preset, environment, optimizer)
            for preset in self.run or self.presets
            for environment in self.environments
            for optimizer in self._preset(preset, "rl.run").optimizers
        ]
        return [cell.model_copy(update={"seed": seed}) for cell in cells for seed in self.seeds]

    def resolve(
        self,
        preset: str,
        environment: str,
        optimizer: str | None = None,
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
        last: Mapping[str, Any] | None = None,
    ) -> Config:
        """One run. An override may name a policy's or optimizer's key without its prefix.

        `last` holds more overrides, which win however either spells a key.
        """
        preset = preset.lower()
        chosen = self._preset(preset, "preset")
        name = optimizer or chosen.default_optimizer or chosen.optimizers[0]
        name = name if ":" in name else name.strip().lower()
        own = optimizer_class(name).Settings.model_fields
        layers = [layer for _, layer in self._layers(preset, environment)]
        given = _placed(overrides, own), _placed(last, own)
        values = merge(*(_for_optimizer(layer, name) for layer in layers), *given)
        common = {key: values.pop(key) for key in _EVERY_OPTIMIZER if key in values}
        settings = resolve_settings(name, {**common, **values.pop("settings", {})}, name)
        task = {key: values.pop(key) for key in TaskSpec.model_fields if key in values}
        spec = TaskSpec.parse({**task, "environment": environment})
        identity = {"preset": preset, "optimizer": name, "seed": seed}
        return Config.parse({**values, **identity, "settings": settings, "task": spec})

    def _preset(self, name: str, where: str) -> Preset:
        if name not in self.presets:
            raise UserError(f"{where}: {unknown('preset', name, self.presets)}")
        return self.presets[name]

    def _layers(
        self, name: str, environment: str, above: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """The dotted key and the values of each block that applies, the weakest first."""
        preset, where = self.presets[name], f"rl.presets.{name}"
        if preset.base:
            self._preset(preset.base, f"{where}.base")
            if preset.base in (name, *above):
                raise UserError(f"{where}.base: {preset.base} is in turn based on {name}")
            yield from self._layers(preset.base, environment, (name, *above))
        yield f"{where}.defaults", preset.defaults.model_dump(exclude_unset=True)
        for pattern, block in preset.environments.items():
            if fnmatchcase(environment.lower(), pattern.lower()):
                yield f"{where}.environments.{pattern}", block.model_dump(exclude_unset=True)

    def _check_presets(self) -> None:
        """Finds a fault in any optimizer's name or settings, whether or not it runs today."""
        for name, preset in self.presets.items():
            for optimizer in preset.optimizers:
                resolve_settings(optimizer, {}, f"rl.presets.{name}.optimizers")
            if preset.default_optimizer:
                resolve_settings(
                    preset.default_optimizer, {}, f"rl.presets.{name}.default_optimizer"
                )
            for environment in ["", *preset.environments]:
                so_far: dict[str, Any] = {}
                for where, layer in self._layers(name, environment):
                    so_far = merge(so_far, layer.get("settings", {}))
                    for optimizer in layer.get("settings", {}):
                        key = f"{where}.settings.{optimizer}"
                        resolve_settings(optimizer, so_far[optimizer], key)


def _for_optimizer(layer: dict[str, Any], name: str) -> dict[str, Any]:
    return {**layer, "settings": layer.get("settings", {}).get(name, {})}


def _placed(overrides: Mapping[str, Any] | None, own: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides, each under the key that holds it."""
    top = [key for key in Block.model_fields if key != "environment"]
    layers = []
    for key, value in (overrides or {}).items():
        if key in ("settings", "policy") and not isinstance(value, Mapping):
            raise UserError(f"{key}: name one of its keys, as in {key}.KEY=VALUE")
        if key in _EVERY_OPTIMIZER or (key in own and key not in top):
            layers.append({"settings": {key: value}})
        elif key in top:
            layers.append({key: value})
        elif key in PolicySpec.model_fields:
            layers.append({"policy": {key: value}})
        else:
            choices = dict.fromkeys([*top, *PolicySpec.model_fields, *own])
            raise UserError(unknown("key", key, choices))
    return merge(*layers)
