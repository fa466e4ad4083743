"""What a tuning search varies: dotted keys of a run's settings, each with choices or a range."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from metavqc.errors import UserError
from metavqc.schema import Settings

# The settings that the RL paper's Table I lists, and their like for the other optimizers.
BRACKETED = {
    "sa": ("temperature", "cooling_rate"),
    "pso": ("population", "inertia", "cognitive", "social"),
    "aco": ("population", "evaporation_rate", "alpha", "beta"),
    "ts": ("population", "tabu_size"),
    "hs": ("population", "memory_rate", "pitch_rate", "bandwidth"),
    "ga": ("population", "parents"),
    "random": ("spread",),
    "cma": ("population", "sigma"),
    "spsa": ("population", "sigma", "learning_rate"),
    "hybrid": ("population", "sigma"),
    "lbfgs": ("history",),
    "ppo": ("learning_rate", "epochs"),
    "reinforce": ("learning_rate", "batches"),
    "adam": ("learning_rate", "batch_size"),
    "logistic": ("c",),
    "svc": ("c",),
}
SHARES = {"cooling_rate", "evaporation_rate", "memory_rate", "pitch_rate"}
FACTORS = {"temperature": 100, "cooling_rate": 3, "c": 10}  # 2 for any other


class Range(Settings):
    """Any value from `low` to `high` that the setting can take."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low}) should be below high ({self.high})")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range should start above 0, not at {self.low}")
        return self


Space = dict[str, list[Any] | Range]


def parse_space(data: Any, where: str = "") -> Space:
    """A space from a mapping, nested or dotted, whose leaves are lists or {low, high, log}."""
    if isinstance(data, Mapping) and data and not (where and {"low", "high"} & set(data)):
        space: Space = {}
        for key, value in data.items():
            space |= parse_space(value, f"{where}.{key}" if where else str(key))
        return space
    if where and isinstance(data, Mapping):
        return {where: Range.parse(data, where)}
    if where and isinstance(data, list) and data:
        return {where: list({repr(value): value for value in data}.values())}
    raise UserError(
        f"{where or 'each key of the space'} should have a list of choices, such as [10, 20], or "
        f"a range, such as {{low: 0.01, high: 1.0, log: true}}; found {data!r}"
    )


def bracket(optimizer: str, settings: Mapping[str, Any]) -> Space:
    """The default grid: each main setting as it is, lower and higher."""
    values = {key: settings[key] for key in BRACKETED.get(optimizer, ())}
    grid = {
        f"settings.{key}": sorted({_scaled(key, value, power) for power in (-1, 0, 1)})
        for key, value in values.items()
        if isinstance(value, int | float)
    }
    if not grid:
        raise UserError(f"there is no default grid for {optimizer}; give --vary or --space")
    return dict(grid)


def _scaled(key: str, value: float, power: int) -> float:
    if power == 0:
        return value
    scaled = value * FACTORS.get(key, 2) ** power
    if key in SHARES:  # scale the odds, to stay between 0 and 1
        scaled /= scaled + 1 - value
    return round(scaled) if isinstance(value, int) else float(f"{scaled:.3g}")
