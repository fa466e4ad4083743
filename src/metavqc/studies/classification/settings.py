"""The classification study's part of params.yaml, and the settings of one of its runs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from metavqc.classification.data.spec import MAX_FEATURES, FeatureSpec
from metavqc.errors import UserError
from metavqc.optimizers import NAMES, resolve_settings
from metavqc.plugins import is_plugin
from metavqc.schema import AnyCase, Backend, Name, Seed, Seeds, Settings, merge, unknown

ADAM = "adam"
ANSATZES = ("encoding", "ring", "reupload")
SLOTS = 4  # genes for one gate: its kind, target, control and angle
MAX_QUBITS, MAX_UPLOADS = 24, 4096
READINGS_OF = "paper"  # the preset whose first method the readings vary

Layer = dict[str, Any]  # some keys of a `Recipe`, to be laid over others
Evaluations = Annotated[int, Field(ge=1, le=100_000_000)]
Loss = Literal["cross_entropy", "squared_error"]


class CircuitSpec(Settings):
    """All that compiling the circuit depends on."""

    ansatz: Name = "encoding"  # one of ANSATZES, or module:object
    qubits: int = Field(8, ge=1, le=MAX_QUBITS)
    layers: int = Field(1, ge=1, le=32)
    features: int = Field(8, ge=1, le=MAX_FEATURES)  # always the data's

    @field_validator("ansatz")
    @classmethod
    def _known_ansatz(cls, ansatz: str) -> str:
        if ansatz not in ANSATZES and not is_plugin(ansatz):
            raise ValueError(f"{unknown('ansatz', ansatz, ANSATZES)}, or your own as module:object")
        return ansatz

    @model_validator(mode="after")
    def _not_too_large(self) -> Self:
        uploads = self.qubits * self.layers * self.features
        if self.ansatz == "reupload" and uploads > MAX_UPLOADS:
            raise ValueError(
                f"qubits × layers × features is {uploads:,}, over the limit of {MAX_UPLOADS:,}"
            )
        return self


class Search(Settings):
    """How a vector stands for the gates that follow the circuit."""

    gates: int = Field(20, ge=1, le=1000)
    mapping: Annotated[Literal["round", "bins"], AnyCase] = "round"
    same_qubit: Annotated[Literal["skip", "next"], AnyCase] = "skip"  # a CNOT onto its control
    bounded: bool = True  # whether the optimizer must stay within [0, 1]


class InputScales(Settings):
    """A trainable factor on the feature in each rotation that uploads one."""

    start: float = Field(1.0, ge=-100, le=100)
    decay: float = Field(0.0, ge=0, le=1e12)  # the pull back to `start`, as in ridge regression


class Refinement(Settings):
    """A second search, over the angles of the structure that the first one found."""

    optimizer: Name = "cma"
    settings: dict[str, Any] = Field(default_factory=dict)
    evaluations: Evaluations = 2000


class AdamSettings(Settings):
    learning_rate: float = Field(0.01, gt=0, le=100)
    batch_size: int = Field(32, ge=1)
    epochs: int = Field(100, ge=1, le=100_000)
    loss: Annotated[Loss, AnyCase] = "cross_entropy"
    spread: Annotated[float, Field(ge=0, le=100)] | None = None  # None: uniform angles


class ControlSettings(Settings):
    c: float = Field(1.0, gt=0)  # the inverse strength of regularisation
    max_samples: Annotated[int, Field(ge=2)] | None = None  # fit a subsample of a larger split


class Recipe(Settings):
    """The keys that a preset, a method, a reading or --set may give."""

    data: FeatureSpec = Field(default_factory=lambda: FeatureSpec.parse({}))
    control: Annotated[Literal["majority", "logistic", "svc"], AnyCase] | None = None
    class_weights: bool = False
    circuit: CircuitSpec | None = None
    search: Search | None = None
    refine: Refinement | None = None
    readout: int = 0  # negative counts from the last qubit
    input_scales: InputScales | None = None
    output_scale: Annotated[float, Field(gt=0, le=1000)] | None = None  # where a trained one starts
    multiclass: Annotated[Literal["joint", "separate"], AnyCase] = "joint"
    fitness: Annotated[Literal["accuracy", Loss], AnyCase] = "accuracy"
    optimizer: Name | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    evaluations: Evaluations | None = None
    backend: Backend = "fast"


class Config(Recipe):
    """One run, fully resolved."""

    preset: str
    method: str
    reading: str | None = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.control:
            return self
        if self.circuit is None or self.optimizer is None:
            raise ValueError("give a `circuit` and an `optimizer`, or a `control`")
        if not -self.circuit.qubits <= self.readout < self.circuit.qubits:
            raise ValueError(f"readout should be a qubit from 0 to {self.circuit.qubits - 1}")
        if self.optimizer != ADAM and self.evaluations is None:
            raise ValueError("give `evaluations`, the optimizer's budget")
        if self.optimizer == ADAM and self.search:
            raise ValueError("adam follows a gradient, so it cannot search for gates")
        if self.search and not self.search.bounded and self.settings.get("spread") is None:
            raise ValueError("without bounds, settings.spread must say how candidates start")
        if self.refine and not self.search:
            raise ValueError("`refine` follows a search for gates; give `search` too")
        if self.search and not self.refine and (self.input_scales or self.output_scale):
            raise ValueError("after a search for gates, scales are trained by `refine`; give it")
        return self

    def plugins(self) -> list[str]:
        """The `module:object` names that the run uses."""
        names = [self.circuit.ansatz] if self.circuit else []
        return [name for name in (*names, *self.optimizers()) if is_plugin(name)]

    def optimizers(self) -> list[str]:
        """The ask/tell optimizers that the run uses."""
        names = [self.optimizer, self.refine.optimizer if self.refine else None]
        return [name for name in dict.fromkeys(names) if name and name != ADAM]


class Preset(Settings):
    """Methods, of which the first is the default. Any other key is laid under all of them."""

    model_config = ConfigDict(extra="allow")

    methods: dict[Name, Layer] = Field(min_length=1)
    optimizers: dict[Name, Layer] = Field(default_factory=dict)  # settings that only one takes


def _as_mapping(dataset: Any) -> Any:
    return {"dataset": dataset} if isinstance(dataset, str) else dataset


class Section(Settings):
    seeds: Seeds
    datasets: list[Annotated[Layer, BeforeValidator(_as_mapping)]] = Field(min_length=1)
    presets: dict[Name, Preset] = Field(min_length=1)
    readings: dict[str, Layer] = Field(default_factory=dict)
    hide_images: list[str] = Field(default_factory=list)  # sets whose images no report shows

    @field_validator("hide_images")
    @classmethod
    def _listed_names(cls, hidden: list[str], info: ValidationInfo) -> list[str]:
        """Each as `FeatureSpec.name`. A misspelt one is an error, or its images would be shown."""
        entries = info.data.get("datasets", []) if hidden else []
        listed = [FeatureSpec.parse(entry) for entry in entries]
        names = []
        for name in hidden:
            found = [spec.name for spec in listed if name in (spec.name, spec.dataset)]
            if not found:
                raise ValueError(unknown("data set", name, [spec.name for spec in listed]))
            names += found
        return names

    def listed(self) -> list[FeatureSpec]:
        """The data sets, each as its entry alone describes it."""
        specs: list[FeatureSpec] = []
        for index, entry in enumerate(self.datasets):
            where = f"classification.datasets.{index}"
            if "dataset" not in entry:
                raise UserError(f"{where}.dataset: a value is required")
            spec = FeatureSpec.parse(entry, where)
            if any(spec.name == other.name for other in specs):
                raise UserError(f"{where}: {spec.name!r} is listed twice")
            specs.append(spec)
        return specs

    def runs(self, present: Iterable[str]) -> list[Config]:
        """A job for each method and seed, on the listed sets whose `dataset` is in `present`."""
        present, runs = set(present), []
        for entry, spec in zip(self.datasets, self.listed(), strict=True):
            for config in self._cells(entry):  # an absent set's are checked too
                # A control has no randomness, so one run stands for every seed.
                seeds = [config.seed] if config.control else self.seeds
                if spec.dataset in present:
                    runs += [config.model_copy(update={"seed": seed}) for seed in seeds]
        return runs

    def resolve(
        self,
        preset: str,
        dataset: str,
        optimizer: str | None = None,
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
    ) -> Config:
        """One run. `optimizer` may also name a method; None is the preset's default."""
        name = preset.strip().lower()
        if name not in self.presets:
            raise UserError(unknown("preset", preset, self.presets))
        overrides = merge(overrides or {}, {"data": {"dataset": dataset}})
        methods = self.presets[name].methods
        if optimizer is not None and not is_plugin(optimizer):
            optimizer = optimizer.strip().lower()
            if optimizer not in (choices := dict.fromkeys((*NAMES, ADAM, *methods))):
                cause = unknown("optimizer or method", optimizer, choices)
                raise UserError(f"{cause}, or your own optimizer as module:object")
        fitting = list(methods)
        if overrides.get("search"):
            searches = [key for key in methods if self._method(name, key, {}).search]
            fitting = searches or fitting
        method = fitting[0]
        if optimizer in fitting or (optimizer in methods and optimizer not in NAMES):
            method = optimizer
        elif optimizer is not None:
            overrides = merge({"optimizer": optimizer}, overrides)
        plain = self._method(name, method, {})
        config = self._config(name, method, overrides, "", seed=seed)
        label = method if _describe(config) == _describe(plain) else _describe(config)
        return config.model_copy(update={"method": label})

    def _cells(self, data: Layer) -> Iterator[Config]:
        for name, preset in self.presets.items():
            for method in preset.methods:
                yield self._method(name, method, {"data": data})
        if READINGS_OF in self.presets:
            method = next(iter(self.presets[READINGS_OF].methods))
            for label, changes in self.readings.items():
                layer, where = merge({"data": data}, changes), f"classification.readings.{label}"
                yield self._config(READINGS_OF, method, layer, where, reading=label)

    def _method(self, name: str, method: str, top: Layer) -> Config:
        where = f"classification.presets.{name}"
        Recipe.parse(self.presets[name].model_extra, where)
        for optimizer, settings in self.presets[name].optimizers.items():
            _settings(optimizer, settings, f"{where}.optimizers.{optimizer}")
        return self._config(name, method, top, f"{where}.methods.{method}")

    def _config(self, name: str, method: str, top: Layer, where: str, **identity: Any) -> Config:
        """The method with `top` laid over it. `where` is the dotted key that a fault is under."""
        preset, prefix = self.presets[name], f"{where}." if where else ""
        below = merge(preset.model_extra or {}, preset.methods[method])
        recipe = Recipe.parse(merge(below, top), where)
        if recipe.optimizer != str(below.get("optimizer")).lower() and "optimizer" in top:
            # Of the method's settings, another optimizer keeps those that all of them take.
            given = below.get("settings", {})
            below["settings"] = {key: given[key] for key in ("spread", "sigma") if key in given}
            recipe = Recipe.parse(merge(below, top), where)

        def settings(optimizer: str, own: Layer, key: str) -> Layer:
            return _settings(optimizer, merge(preset.optimizers.get(optimizer, {}), own), key)

        values = recipe.model_dump()
        if recipe.control and recipe.search and "search" in top:
            raise UserError(
                f"{prefix}search: {recipe.control} is a classical control, with no gates"
            )
        if recipe.control:
            own = ControlSettings.parse(recipe.settings, f"{prefix}settings").model_dump()
            values = {"data": values["data"], "control": recipe.control}
            if recipe.control != "majority":
                values |= {"class_weights": recipe.class_weights, "settings": own}
        elif recipe.circuit and recipe.optimizer:
            if "features" in recipe.circuit.model_fields_set:
                raise UserError(f"{prefix}circuit.features: set data.features, which it follows")
            values["circuit"]["features"] = recipe.data.features
            if recipe.optimizer == ADAM:
                values["evaluations"] = None
            elif recipe.optimizer not in NAMES:
                resolve_settings(recipe.optimizer, recipe.settings, f"{prefix}optimizer")
            values["settings"] = settings(recipe.optimizer, recipe.settings, f"{prefix}settings")
            if refine := recipe.refine:
                key = f"{prefix}refine"
                if refine.optimizer == ADAM:
                    raise UserError(f"{key}.optimizer: {unknown('optimizer', ADAM, NAMES)}")
                values["refine"]["settings"] = settings(refine.optimizer, refine.settings, key)
        return Config.parse({**values, "preset": name, "method": method, **identity}, where)


def _settings(optimizer: str, given: Layer, where: str) -> Layer:
    if optimizer == ADAM:
        own = {key: value for key, value in given.items() if key != "sigma"}
        return AdamSettings.parse(own, where).model_dump(mode="json")
    return resolve_settings(optimizer, given, where)


def _describe(config: Config) -> str:
    """A method's name in the paper's style: the optimizer, and a search's dimensions."""
    dimensions = f"-{SLOTS * config.search.gates}" if config.search else ""
    return f"{config.control or config.optimizer}{dimensions}{'-refined' if config.refine else ''}"
