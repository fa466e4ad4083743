"""Evaluators: from a Program to its expectations, ideal or on a device, exact or from shots."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np

from metavqc.engine.program import Program
from metavqc.engine.shifts import ShiftRule
from metavqc.engine.streams import episode_keys, sample_means
from metavqc.models.settings import Evaluation

if TYPE_CHECKING:
    from metavqc.hardware.emulation import Emulator


@dataclass(frozen=True)
class Evaluator:
    """`keys` holds a random key for each candidate. Without it there is no shot noise."""

    backend: str = "fast"
    shots: int | None = None
    emulator: "Emulator | None" = None  # of the device whose noise the circuit meets

    @classmethod
    def of(cls, settings: Evaluation) -> Self:
        if settings.device is None:
            return cls(settings.backend, settings.shots)
        from metavqc.hardware.catalogue import load_device
        from metavqc.hardware.emulation import Emulator

        device = load_device(settings.device)
        if settings.shots:
            device.check_shots(settings.shots)
        return cls(
            settings.backend, settings.shots, Emulator(device, settings.noise, settings.backend)
        )

    @property
    def ideal(self) -> bool:
        """Whether it gives the noiseless circuit's exact expectations."""
        return not (self.shots or self.emulator)

    def fast(self) -> Self:
        """The same on the engine, for scoring outside the budget."""
        return replace(self, backend="fast", emulator=self.emulator and self.emulator.fast)

    def placed(self, qubits: Sequence[int]) -> Self:
        """For circuits that are already laid on these qubits of its device, as by `best_patch`."""
        assert self.emulator
        return replace(self, emulator=replace(self.emulator, placement=tuple(qubits)))

    def __call__(
        self, program: Program, W: np.ndarray, X: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        """[candidates, samples, outputs]"""
        if self.emulator:
            return self.emulator(program, W, X, None if keys is None else self.shots, keys)
        values = program(W, X, self.backend)
        if self.shots and keys is not None:
            return sample_means(np.ascontiguousarray(values), self.shots, keys)
        return values

    def vjp(
        self,
        program: Program,
        w: np.ndarray,
        X: np.ndarray,
        cotangent: np.ndarray,
        key: np.uint64 | None = None,
        *,
        inputs: bool = False,
    ) -> tuple[np.ndarray, ...]:
        """The gradient by the weights and, if asked for, by the inputs."""
        if self.ideal:
            return program.vjp(w, X, cotangent, self.backend, inputs)[1:]
        # As on a device: by parameter shifts, each shifted circuit with shots of its own.
        calls = itertools.count()

        def evaluate(shifted: Program, W: np.ndarray, X: np.ndarray) -> np.ndarray:
            draw = (int(key or 0) >> 1, next(calls), 0, 1)
            return self(shifted, W, X, None if key is None else episode_keys(draw, len(W))[:, 0])

        rule = _shift_rule(program, inputs, on_device=bool(self.emulator))
        _, by_weights, by_inputs = rule(evaluate, w, X)
        # The angles that prepare amplitudes have no slope where both of a pair are 0.
        by_inputs = (
            np.nan_to_num(by_inputs, posinf=0, neginf=0) if len(program.amplitudes) else by_inputs
        )
        gradient = np.einsum("wos,so->w", by_weights, cotangent)
        return (gradient, np.einsum("ios,so->si", by_inputs, cotangent)) if inputs else (gradient,)


@lru_cache(maxsize=4)
def _shift_rule(program: Program, inputs: bool, *, on_device: bool) -> ShiftRule:
    if on_device:  # noisy values are not quadratic in the amplitudes, so their gates are shifted
        from metavqc.hardware.amplitudes import with_preparation

        program = with_preparation(program)
    return ShiftRule(program.pruned(), inputs)
