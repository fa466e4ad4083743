"""One run of the hardware study: a trained model on each emulated device, with sweeps."""

import time
from functools import cache, partial
from pathlib import Path

from metavqc.hardware.catalogue import load_device
from metavqc.hardware.compiler import compile_program
from metavqc.hardware.emulation import Emulator
from metavqc.models.evaluators import Evaluator
from metavqc.store.files import Arrays
from metavqc.store.runs import Run, read_run
from metavqc.studies.hardware.scores import Row
from metavqc.studies.hardware.settings import Config
from metavqc.studies.hardware.trial import Trial, trial_of


def run(config: Config, folder: Path, features: Arrays | None = None) -> Run:
    """`folder` holds the trained run. A classifier's samples come from `features`."""
    start = time.perf_counter()
    trial = trial_of(read_run(folder), config.samples, config.episodes, features)
    emulations = [Emulation(trial, name, config) for name in config.devices]
    results = [_ideal_row(trial, None, config.seed)]
    results += [emulation.row(config.shots) for emulation in emulations]
    for shots in config.shots_sweep:
        results.append({**_ideal_row(trial, shots, config.seed), "sweep": "shots"})
    for emulation in emulations:
        results += [{**emulation.row(shots), "sweep": "shots"} for shots in config.shots_sweep]
        results += [
            {**emulation.row(config.shots, factor), "sweep": "noise"}
            for factor in config.noise_sweep
        ]
    record = {
        "study": "hardware",
        "config": config.model_dump(mode="json"),
        **trial.names,
        "results": results,
    }
    return Run(record, times={"seconds": time.perf_counter() - start})


class Emulation:
    """A trained model on one device."""

    def __init__(self, trial: Trial, device: str, config: Config) -> None:
        self._trial, self._seed, self._device = trial, config.seed, load_device(device)
        self._device.check_shots(config.shots)
        # A circuit that was searched for this device stays on the qubits that it was searched for.
        record = trial.run.record
        placement = record.get("placement") if record["config"].get("device") == device else None
        if placement and not self._device.qubits.keys() >= set(placement):  # after a recalibration
            placement = None
        self._size = compile_program(trial.program, self._device, placement).size
        self._emulator = cache(
            partial(Emulator, self._device, backend=config.backend, placement=placement)
        )
        self._rows: dict[tuple[int, float], Row] = {}  # the sweeps repeat the main point

    def row(self, shots: int, noise_scale: float = 1.0) -> Row:
        if (shots, noise_scale) not in self._rows:
            evaluator = Evaluator(shots=shots, emulator=self._emulator(noise_scale))
            self._rows[shots, noise_scale] = {
                "device": self._device.name,
                "kind": "emulated",
                "shots": shots,
                **self._trial.emulate(evaluator, self._seed),
                **self._size,
                "noise_scale": noise_scale,
                "sweep": None,
                "calibration": self._device.calibration,
            }
        return self._rows[shots, noise_scale]


def _ideal_row(trial: Trial, shots: int | None, seed: int) -> Row:
    return {
        "device": "ideal",
        "kind": "ideal",
        "shots": shots,
        **trial.emulate(Evaluator(shots=shots), seed),
        "qubits": None,
        "two_qubit_gates": trial.program.two_qubit_gates,
        "depth": None,
        "noise_scale": 0.0,
        "sweep": None,
        "calibration": "no noise",
    }
