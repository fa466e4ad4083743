"""Train variational quantum circuits with metaheuristics or gradients."""

from importlib import import_module
from typing import Any

# Names load on first use, because importing Cirq, Numba or scikit-learn costs seconds.
_HOMES = {
    "AmplitudeEncoding": "circuits.amplitude",
    "CircuitClassifier": "studies.classification.estimator",
    "Optimizer": "optimizers",
    "UserError": "errors",
    "check_optimizer": "optimizers.contract",
    "compile_circuit": "circuits.lowering",
    "load": "api",
    "load_runs": "pipeline.plan",
    "optimizer": "optimizers",
    "train_classifier": "api",
    "train_policy": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'metavqc' has no attribute {name!r}")
    return getattr(import_module(f"metavqc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
