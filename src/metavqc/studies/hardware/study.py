"""One run of the hardware study: a trained classifier on each emulated device, with sweeps."""

import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from metavqc.engine.program import CNOT
from metavqc.hardware.catalogue import load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.emulation import distributions, measure
from metavqc.store.files import Arrays
from metavqc.store.runs import Run
from metavqc.studies.hardware.settings import Config
from metavqc.studies.hardware.trial import Trial

Row = dict[str, Any]


def run(config: Config, classifier_folder: Path, features: Arrays) -> Run:
    start = time.perf_counter()
    trial = Trial.load(classifier_folder, config.samples, features)
    emulators = [Emulator(trial, name, config) for name in config.devices]
    results = [_ideal_row(trial, trial.ideal, None)]
    results += [emulator.row(config.shots) for emulator in emulators]
    for shots in config.shots_sweep:
        measured = measure(emulators[0].chances(0.0), shots, config.seed, "ideal")
        results.append({**_ideal_row(trial, measured, shots), "sweep": "shots"})
    for emulator in emulators:
        results += [{**emulator.row(shots), "sweep": "shots"} for shots in config.shots_sweep]
        results += [
            {**emulator.row(config.shots, factor), "sweep": "noise"}
            for factor in config.noise_sweep
        ]
    record = {
        "study": "hardware",
        "config": config.model_dump(mode="json"),
        **trial.names,
        "results": results,
    }
    return Run(record, times={"seconds": time.perf_counter() - start})


class Emulator:
    """A champion compiled for one device. Each noise level is simulated once, for any shots."""

    def __init__(self, trial: Trial, device: str, config: Config) -> None:
        self._trial, self._config = trial, config
        self._device = load_device(device)
        self._device.check_shots(config.shots)
        self._circuit = compile_program(trial.program, self._device).bind(trial.inputs)
        self.chances = cache(self._simulate)

    def _simulate(self, noise_scale: float) -> np.ndarray:
        return distributions(self._circuit, self._device.scaled(noise_scale), self._config.backend)

    def row(self, shots: int, noise_scale: float = 1.0) -> Row:
        measured = measure(self.chances(noise_scale), shots, self._config.seed, self._device.name)
        return {
            "device": self._device.name,
            "kind": "emulated",
            "shots": shots,
            **self._trial.score(measured),
            **self._circuit.size(),
            "noise_scale": noise_scale,
            "sweep": None,
            "calibration": self._device.calibration,
        }


def _ideal_row(trial: Trial, measured: np.ndarray, shots: int | None) -> Row:
    return {
        "device": "ideal",
        "kind": "ideal",
        "shots": shots,
        **trial.score(measured),
        "qubits": None,
        "two_qubit_gates": int(np.sum(trial.program.pruned().gates["kind"] == CNOT)),
        "depth": None,
        "noise_scale": 0.0,
        "sweep": None,
        "calibration": "no noise",
    }
