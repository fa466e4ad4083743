"""Ask/tell optimizers on plain arrays. Each lives in a file of its name, imported on first use."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from numpy.typing import ArrayLike

from metavqc.errors import UserError
from metavqc.optimizers.base import Bounds, Budget, Optimizer
from metavqc.plugins import is_plugin, load_plugin
from metavqc.schema import unknown

__all__ = ["NAMES", "Budget", "Optimizer", "optimizer", "optimizer_class", "resolve_settings"]

_CLASSES = {
    "sa": "SimulatedAnnealing",
    "pso": "ParticleSwarm",
    "aco": "AntColony",
    "ts": "TabuSearch",
    "hs": "HarmonySearch",
    "ga": "GeneticAlgorithm",
    "random": "RandomSearch",
    "cma": "CMAES",
    "spsa": "SPSA",
    "hybrid": "Hybrid",
}
NAMES = tuple(_CLASSES)


def optimizer_class(name: str) -> type[Optimizer]:
    """The class for one of `NAMES`, in any letter case, or for a user's `module:object`."""
    key = str(name).strip()
    if is_plugin(key):
        found = load_plugin(key)
        if not (isinstance(found, type) and issubclass(found, Optimizer)):
            raise UserError(f"{key} is not a subclass of metavqc.Optimizer")
        if missing := sorted(found.__abstractmethods__):
            raise UserError(f"{key} must define {' and '.join(missing)}")
        return found
    key = key.lower()
    if key not in _CLASSES:
        raise UserError(f"{unknown('optimizer', name, NAMES)}, or your own as module:object")
    return getattr(import_module(f"{__name__}.{key}"), _CLASSES[key])


def resolve_settings(name: str, settings: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Validated settings with the defaults filled in, as JSON values. `where` starts an error."""
    try:
        found = optimizer_class(name)
    except UserError as error:
        raise UserError(f"{where}: {error}" if where else str(error)) from error.__cause__
    return found.Settings.parse(settings, where).model_dump(mode="json")


def optimizer(
    name: str, x0: ArrayLike, *, seed: int = 0, bounds: Bounds | None = None, **settings: Any
) -> Optimizer:
    """An optimizer that maximises, starting around `x0` and staying within `(low, high)`.

    `budget=N` tells it how many evaluations it will get.
    """
    return optimizer_class(name)(x0, seed=seed, bounds=bounds, **settings)
