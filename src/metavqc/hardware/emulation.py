"""Emulates a device: a Program's expectations under its noise, exact or from seeded shots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from metavqc.engine import density
from metavqc.engine.calculation import Calculation
from metavqc.engine.lanes import WIDTH
from metavqc.engine.program import Program, require_size
from metavqc.engine.streams import subkeys
from metavqc.engine.threads import parallel_map
from metavqc.hardware.amplitudes import with_preparation
from metavqc.hardware.compiler import Measurement, compile_structures
from metavqc.hardware.device import Device
from metavqc.hardware.native import NativeCircuit
from metavqc.hardware.planning import plan_native, plan_skeleton

AT_ONCE = 2**17  # probabilities, or values of formulas, that are in memory at once
THREADED_BITS = 20  # each thread would hold a state of its own, so wider ones get a single thread


@dataclass(frozen=True, eq=False)
class Emulator:
    """Each structure is compiled once, for the device as it is, whatever the `noise` factor.

    With a `placement`, such as `best_patch` gives, a circuit's qubit i starts on placement[i], and
    a circuit whose CNOTs follow the device's edges is neither placed nor routed.
    """

    device: Device
    noise: float = 1.0
    backend: str = "fast"
    placement: Sequence[int] | None = None
    _compiled: WeakKeyDictionary[Program, "_Batch"] = field(
        init=False, default_factory=WeakKeyDictionary
    )
    # A sweep over shots asks a slow backend for the same probabilities again.
    _latest: list[Any] = field(init=False, default_factory=list)

    @cached_property
    def fast(self) -> "Emulator":
        """The same on the engine. A Cirq noise model stays on Cirq, which alone takes any."""
        stays = self.backend == "cirq" and self.device.noise_model is not None
        return replace(self, backend="cirq" if stays else "fast")

    @cached_property
    def _noisy(self) -> Device:
        return self.device.scaled(self.noise)

    def __call__(
        self,
        program: Program,
        W: ArrayLike | None,
        X: ArrayLike | None,
        shots: int | None = None,
        keys: np.ndarray | None = None,
    ) -> np.ndarray:
        """Expectations [candidates, samples, outputs], for W and X as a Program takes them.

        With `shots`, each circuit is measured that often, and outputs that one circuit reads share
        its shots. `keys` then holds a random key for each candidate.
        """
        W, X = program._arguments(W, X)
        samples = X.shape[1]
        require_size("results in one call", len(W) * samples * program.outputs)
        if program not in self._compiled:
            self._compiled[program] = _Batch(program, self.device, self.placement)
        batch = self._compiled[program]
        if shots and keys is None:
            keys = np.arange(len(W), dtype=np.uint64)
        out = np.zeros((program.outputs, len(W) * samples))
        own = len(batch.structures) > 1
        step = 1 if own else max(1, AT_ONCE // max(1, samples * batch.formulas))
        for first in range(0, len(W) if samples else 0, step):
            part = slice(first, first + step)
            weights, columns = batch.operands(W[part], X[part] if len(X) > 1 else X)
            for number, measurement in enumerate(batch.structures[first if own else 0]):
                draw = (shots, subkeys(keys[part], number)) if shots and keys is not None else None
                self._measure(measurement, weights, columns, draw, out[:, first * samples :])
        return out.T.reshape(len(W), samples, program.outputs)

    def _measure(
        self,
        measurement: Measurement,
        W: np.ndarray,
        columns: np.ndarray,
        draw: tuple[int, np.ndarray] | None,
        out: np.ndarray,
    ) -> None:
        skeleton, _, rotations, terms = measurement
        samples, seconds = columns.shape[2], 0.0
        probabilities: Callable[[int, int], np.ndarray]
        if self.backend == "fast" and self.device.noise_model is None:
            plan = plan_skeleton(skeleton, self._noisy)
            probabilities = partial(_simulate, plan, rotations, W, columns)
            if plan.bits <= THREADED_BITS:
                seconds = len(W) * samples * len(plan.steps) * (2e-9 + 2e-11 * 2**plan.bits)
        else:

            def probabilities(start: int, stop: int) -> np.ndarray:
                angles = density.angles(rotations, W, columns, start, stop)
                if self._latest[:2] != (asked := [skeleton, (angles.shape, angles.tobytes())]):
                    found = distributions(skeleton.bind(angles), self._noisy, self.backend)
                    self._latest[:] = *asked, found
                return self._latest[2].T.copy()

        def work(start: int, stop: int) -> None:
            step = max(WIDTH, min(4096, AT_ONCE >> len(skeleton.measured)))
            for first in range(start, stop, step):
                last = min(first + step, stop)
                shares = probabilities(first, last)
                if draw:
                    density.draw_shots(shares, *draw, first, samples)
                out[:, first:last] += density.expectations(shares, terms, len(out))

        parallel_map(work, len(W) * samples, seconds, WIDTH)


class _Batch:
    """A Program's measurements, with symbols that number the weights and then `columns`."""

    def __init__(self, program: Program, device: Device, placement: Sequence[int] | None) -> None:
        program = with_preparation(program)
        self._calculation, self.formulas = None, 0
        self.structures = compile_structures(program, device, placement)
        if len(program.formulas):
            every = [m.rotations for structure in self.structures for m in structure]
            used = np.unique(np.concatenate([rotations["symbol"] for rotations in every]))
            used = used[used >= program.weights]
            for symbols in (rotations["symbol"] for rotations in every):
                columns = symbols >= program.weights
                symbols[columns] = program.weights + np.searchsorted(used, symbols[columns])
            # Of a copy, or the cache would keep its own key alive.
            self._calculation = Calculation(replace(program), used)
            self.formulas = self._calculation.size

    def operands(self, W: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = X.transpose(2, 0, 1)
        if self._calculation:
            columns = self._calculation(W, X)[self._calculation.rows]
            columns = np.broadcast_to(columns, (*columns.shape[:2], X.shape[1]))
        return np.array(W, np.float64, order="C"), np.array(columns, np.float64, order="C")


def distributions(circuit: NativeCircuit, device: Device, backend: str = "fast") -> np.ndarray:
    """[samples, outcomes]: exact probabilities. An outcome's highest bit is the first measured."""
    if backend != "fast":
        from metavqc.hardware import simulators

        return (simulators.on_qsim if backend == "qsim" else simulators.on_cirq)(circuit, device)
    plan, rotations = plan_native(circuit, device)
    columns = np.array(circuit.angles().T[:, None], order="C")
    return _simulate(plan, rotations, np.empty((1, 0)), columns, 0, len(circuit)).T


def _simulate(
    plan: density.Plan,
    rotations: np.ndarray,
    W: np.ndarray,
    columns: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    out = np.empty((len(plan.outcomes), stop - start))
    density.simulate(*plan, rotations, W, columns, start, out)
    return out
