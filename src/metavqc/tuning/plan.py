"""A tuning search, fully resolved and checked before anything trains."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import Field

from metavqc.errors import UserError
from metavqc.schema import Seeds, Settings, nest
from metavqc.studies.rl.settings import Config, Section
from metavqc.tuning.space import BRACKETED, Range, Space, bracket

SEEDS = (1000, 1001, 1002)
REPORTING_SEEDS = range(10)  # besides those that params.yaml lists
MAX_TRIALS = 10_000
BUDGET = ("steps", "seconds")
# Trials are comparable only on one budget, in one environment.
FIXED = (*BUDGET, "options", "max_steps", "held_out_episodes")

Values = dict[str, Any]  # one point of a space, by dotted key


class Search(Settings):
    """All that a search's result depends on. `model_dump(mode="json")` parses back."""

    base: Config  # the preset's run
    overrides: dict[str, Any]  # for every trial
    space: Space
    seeds: Seeds
    trials: int | None = Field(ge=1, le=MAX_TRIALS)  # Optuna's; None: the whole grid

    def config(self, values: Values, seed: int = 0) -> Config:
        base = self.base
        where = (base.preset, base.task.environment, base.optimizer)
        return self._section.resolve(*where, seed, self.overrides, nest(values))

    def fault(self, values: Values) -> str | None:
        """Why no run can have these values, if none can."""
        try:
            self.config(values)
        except UserError as error:
            return str(error)
        return None

    @property
    def size(self) -> int:
        """Trials at most, not counting the preset's own."""
        grid = (len(choices) for choices in self.space.values() if isinstance(choices, list))
        return self.trials or math.prod(grid)

    @cached_property
    def _section(self) -> Section:
        base = self.base
        presets = {base.preset: {"optimizers": [base.optimizer], "defaults": as_block(base)}}
        environments = [base.task.environment]
        return Section.parse(
            {"seeds": self.seeds, "environments": environments, "presets": presets}
        )


def as_block(config: Config) -> dict[str, Any]:
    """A run's settings, laid out as a preset in params.yaml holds them."""
    block = config.model_dump(mode="json", exclude={"preset", "optimizer", "seed"})
    block |= block.pop("task")
    del block["environment"]
    return {**block, "settings": {config.optimizer: block["settings"]}}


def plan_search(
    section: Section,
    preset: str,
    environment: str,
    optimizer: str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    space: Space | None = None,
    seeds: Any = SEEDS,
    trials: int | None = None,
) -> Search:
    """Without a space, a grid brackets the preset's settings."""
    start = section.resolve(preset, environment, optimizer, 0, overrides)
    search = Search.parse(
        {
            "base": section.resolve(preset, environment, optimizer),
            "overrides": overrides or {},
            "space": space or bracket(start.optimizer, start.settings),
            "seeds": seeds,
            "trials": trials,
        }
    )
    if shared := sorted({*section.seeds, *REPORTING_SEEDS} & set(search.seeds)):
        raise UserError(
            f"seeds: {shared[0]} is a reporting seed, as are 0 to 9 and all of rl.seeds; results "
            "on a seed that chose the settings would look better than they are"
        )
    _check_space(search)
    return search


def default_searches(section: Section) -> list[Search]:
    """The paper's grid search: each built-in optimizer of `paper`, or else of the first preset."""
    preset = "paper" if "paper" in section.presets else next(iter(section.presets))
    return [
        plan_search(section, preset, environment, optimizer)
        for environment in section.environments
        for optimizer in section.presets[preset].optimizers
        if optimizer in BRACKETED and optimizer != "random"  # the control stays as it is
    ]


def _check_space(search: Search) -> None:
    points: list[Values] = []
    for key, choices in search.space.items():
        if key.partition(".")[0] in FIXED:
            raise UserError(f"{key} cannot vary: every trial has the same budget and environment")
        if isinstance(choices, Range) and not search.trials:
            raise UserError(f"{key} is a range, which a grid cannot cover; add --trials N")
        ends = [choices.low, choices.high] if isinstance(choices, Range) else choices
        points += [{key: value} for value in ends]
    if search.size > MAX_TRIALS:
        raise UserError(
            f"the grid has {search.size:,} points, over the limit of {MAX_TRIALS:,}; "
            "add --trials N to sample it with Optuna"
        )
    for point in points:
        # Some values need another to change with them, as more parents need a larger population.
        fault = search.fault(point)
        if fault and all(search.fault(other | point) for other in points):
            raise UserError(fault)
