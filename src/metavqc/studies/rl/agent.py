"""An agent: encoder, Program and head, for a batch of candidates at once."""

from collections.abc import Callable

import numpy as np

from metavqc.engine.program import Program, require_size
from metavqc.environments.spaces import Spaces
from metavqc.store.files import Arrays, unpack_json
from metavqc.studies.rl.config import PolicySpec
from metavqc.studies.rl.encoders import encoder_for
from metavqc.studies.rl.head import thresholds


class Agent:
    """A row of W is the encoder's weights, then the circuit's, then the output scales."""

    def __init__(
        self, spec: PolicySpec, prepared: Arrays, backend: str = "fast", shots: int | None = None
    ) -> None:
        self.spec, self.backend, self.shots = spec, backend, shots
        self.info = unpack_json(prepared["info"])
        self.spaces = Spaces(**self.info["spaces"])
        self.encoder = encoder_for(spec, self.spaces)
        self.program = Program.from_arrays(prepared) if self.encoder.qubits else None
        angles = np.zeros(self.program.weights if self.program else 0)
        scales = np.ones(self.spaces.actions * spec.train_output_scales)
        self.start = np.concatenate([self.encoder.start, angles, scales])
        require_size("weights", len(self.start))
        self.angles = slice(len(self.encoder.start), len(self.encoder.start) + len(angles))
        self._fixed_gains = np.full((1, self.spaces.actions), spec.output_scale)
        self.simulate: Callable[..., np.ndarray] | None = self.program

    def expectations(self, W: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[candidates, samples, actions], for rows [1 or candidates, samples, values]."""
        inputs = self.encoder(W, rows)
        return self.simulate(W[:, self.angles], inputs, self.backend) if self.simulate else inputs

    def gains(self, W: np.ndarray) -> np.ndarray:
        if self.spec.train_output_scales:
            return W[:, self.angles.stop :] * self.spec.output_scale
        return self._fixed_gains

    def thresholds(self, W: np.ndarray, expectations: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(expectations.swapaxes(1, 2))
        return thresholds(values, self.gains(W), self.spec.action == "argmax")

    def chances(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[samples, actions] for one candidate, without shot noise."""
        W = weights[None]
        cumulative = self.thresholds(W, self.expectations(W, rows[None]))[0]
        return np.diff(cumulative[:, : self.spaces.actions], prepend=0)

    def actions(
        self, W: np.ndarray, rows: np.ndarray, chance: np.ndarray, rng: np.random.Generator | None
    ) -> np.ndarray:
        """What candidate i does at rows[i], given a uniform chance[i]. `rng` draws the shots."""
        values = self.expectations(W, rows[:, None])
        if self.shots and self.program and rng:
            ups = rng.binomial(self.shots, np.clip((1 + np.nan_to_num(values)) / 2, 0, 1))
            values = 2 * ups / self.shots - 1
        if self.spaces.action_box:
            return np.fmax(np.fmin(values[:, 0] * self.gains(W), 1.0), -1.0)  # also drops NaN
        return (chance[:, None] > self.thresholds(W, values)[:, 0]).argmin(axis=1)
