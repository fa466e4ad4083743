"""Emulates a device: a Program's expectations under its noise, exact or from seeded shots."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from metavqc.engine import density
from metavqc.engine.lanes import WIDTH
from metavqc.engine.operands import Operands, packed
from metavqc.engine.program import Program, require_size
from metavqc.engine.streams import subkeys
from metavqc.engine.threads import parallel_map
from metavqc.errors import UserError
from metavqc.hardware.amplitudes import with_preparation
from metavqc.hardware.compiler import Measurement, compile_structures
from metavqc.hardware.device import Device
from metavqc.hardware.lowering import Skeleton
from metavqc.hardware.native import NativeCircuit
from metavqc.hardware.planning import plan_native, plan_skeleton

AT_ONCE = 2**17  # probabilities, or values of formulas, that are in memory at once
THREADED_BITS = 20  # each thread would hold a state of its own, so wider ones get a single thread

Given = tuple[np.ndarray, ...]  # the products, W and X of a Program's `Operands`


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

    @cached_property
    def _compiled(self) -> WeakKeyDictionary[Program, tuple[Operands, list[list["_Reading"]]]]:
        return WeakKeyDictionary()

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
        W, X = program.arguments(W, X)
        samples = X.shape[1]
        require_size("results in one call", len(W) * samples * program.outputs)
        if program not in self._compiled:
            self._compiled[program] = self._compile(program)
        operands, structures = self._compiled[program]
        keys = np.asarray(np.arange(len(W)) if keys is None else keys, np.uint64)
        if shots is not None and (shots < 1 or keys.shape != (len(W),)):
            raise UserError(f"shots must be 1 or more, with a key for each of {len(W)} candidates")
        out = np.zeros((program.outputs, len(W) * samples))
        formulas, own = operands.of_inputs.size if operands.of_inputs else 0, len(structures) > 1
        step = 1 if own else max(1, AT_ONCE // max(1, samples * formulas))
        for first in range(0, len(W) if samples else 0, step):
            part = slice(first, first + step)
            given = tuple(map(packed, operands(W[part], X[part] if len(X) > 1 else X)))
            for number, reading in enumerate(structures[first if own else 0]):
                draw = (shots, subkeys(keys[part], number)) if shots else None
                _add(reading, (operands.products, *given), draw, out[:, first * samples :])
        return out.T.reshape(len(W), samples, program.outputs)

    def _compile(self, program: Program) -> tuple[Operands, list[list["_Reading"]]]:
        program.require_in_range()
        # Of a copy, or the cache would keep its own key alive.
        operands = Operands(replace(with_preparation(program)))
        structures = compile_structures(operands.tape, self.device, self.placement)
        return operands, [[r for one in own for r in self._readings(one)] for own in structures]

    def _readings(self, measurement: Measurement) -> Iterator["_Reading"]:
        skeleton, _, rotations, terms = measurement
        if self.backend != "fast" or self.device.noise_model is not None:
            bound = partial(_bound, skeleton, rotations, self._noisy, self.backend, [])
            yield _Reading(bound, terms, 2 ** len(skeleton.measured), 0.0)
            return
        parts = plan_skeleton(skeleton, tuple(terms["z"].tolist()), self._noisy)
        for plan, angles, chosen, masks in parts:
            own = terms[chosen]
            own["z"] = masks
            seconds = len(plan.steps) * (2e-9 + 2e-11 * 2**plan.bits) * (plan.bits <= THREADED_BITS)
            simulate = partial(_simulate, plan, rotations[angles])
            yield _Reading(simulate, own, len(plan.outcomes), seconds)


class _Reading(NamedTuple):
    """Terms that follow from one distribution of outcomes."""

    probabilities: Callable[[Given, int, int], np.ndarray]  # [outcome, row], for a range of rows
    terms: np.ndarray
    outcomes: int
    seconds: float  # roughly, for a row; they decide whether threads pay


def _add(
    reading: _Reading, given: Given, draw: tuple[int, np.ndarray] | None, out: np.ndarray
) -> None:
    """Adds the terms to out[output, row]. Rows count candidates × samples."""
    _, W, X = given
    rows, step = len(W) * X.shape[1], max(WIDTH, min(4096, AT_ONCE // reading.outcomes))

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            last = min(first + step, stop)
            shares = reading.probabilities(given, first, last)
            if draw:
                density.draw_shots(shares, *draw, first, X.shape[1])
            out[:, first:last] += density.expectations(shares, reading.terms, len(out))

    parallel_map(work, rows, rows * reading.seconds, WIDTH)


def distributions(circuit: NativeCircuit, device: Device, backend: str = "fast") -> np.ndarray:
    """[samples, outcomes]: exact probabilities. An outcome's highest bit is the first measured."""
    if backend != "fast":
        from metavqc.hardware import simulators

        return (simulators.on_qsim if backend == "qsim" else simulators.on_cirq)(circuit, device)
    plan, rotations = plan_native(circuit, device)
    given = np.empty((0, 2), np.int64), np.empty((1, 0)), circuit.angles()[None]
    return _simulate(plan, rotations, given, 0, len(circuit)).T


def _simulate(
    plan: density.Plan, rotations: np.ndarray, given: Given, start: int, stop: int
) -> np.ndarray:
    out = np.empty((len(plan.outcomes), stop - start))
    density.simulate(*plan, rotations, *given, start, out)
    return out


def _bound(
    skeleton: Skeleton,
    rotations: np.ndarray,
    device: Device,
    backend: str,
    latest: list[tuple[np.ndarray, np.ndarray]],
    given: Given,
    start: int,
    stop: int,
) -> np.ndarray:
    """By way of the native angles. `latest` remembers, for a sweep over shots asks again."""
    angles = density.angles(rotations, *given, start, stop)
    known = latest[0] if latest else None  # read once, as another thread may replace it
    if known is None or not np.array_equal(known[0], angles):
        known = angles, distributions(skeleton.bind(angles), device, backend)
        latest[:] = [known]
    return known[1].T.copy()
