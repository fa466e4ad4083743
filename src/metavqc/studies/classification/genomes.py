"""What an optimizer's vector stands for: a circuit's gates, or its angles and scales."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from metavqc.engine.program import CNOT, GATE, IDLE, NO_SYMBOL, Program
from metavqc.errors import UserError
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.settings import SLOTS, Recipe, Search

KINDS = CNOT + 1  # Rx, Ry, Rz and CNOT


class Genome(Protocol):
    x0: np.ndarray
    bounds: tuple[float, float] | None

    def decode(self, vectors: np.ndarray) -> Champion:
        """[candidates, dims] as a batch."""

    def penalty(self, vectors: np.ndarray) -> np.ndarray | float:
        """What each candidate loses from its fitness."""


class GateGenome:
    """Mordacci and Amoretti, section 3: four genes in [0, 1] for each gate after the template.

    The template's own trainable angles, if it has any, are further genes.
    """

    def __init__(self, template: Program, search: Search) -> None:
        self.template, self.search = template, search
        self.x0 = np.full(SLOTS * search.gates + template.weights, 0.5)
        self.bounds = (0.0, 1.0) if search.bounded else None

    def decode(self, vectors: np.ndarray) -> Champion:
        qubits, length = self.template.qubits, SLOTS * self.search.gates
        genes = vectors.clip(0, 1)
        kind, target, control, angle = genes[:, :length].reshape(len(genes), -1, SLOTS).T
        kind = self._choice(kind, KINDS)
        target, control = self._choice(target, qubits), self._choice(control, qubits)
        if self.search.same_qubit == "next":
            control = np.where(control == target, (control + 1) % qubits, control)
        linked = kind == CNOT
        gates = np.zeros(kind.shape, GATE)
        gates["kind"] = np.where(linked & (control == target), IDLE, kind)
        gates["target"], gates["control"] = target, np.where(linked, control, target)
        gates["symbol"], gates["offset"] = NO_SYMBOL, np.where(linked, 0, 2 * math.pi * angle)
        start = self.template.bound_gates(2 * math.pi * genes[:, length:])
        gates = np.concatenate([start, gates.T], axis=1)
        return Champion(replace(self.template, gates=gates, weights=0))

    def penalty(self, vectors: np.ndarray) -> float:
        return 0.0

    def _choice(self, genes: np.ndarray, count: int) -> np.ndarray:
        """Eq. 1 rounds, so that the first and last choices are half as likely as the others."""
        place = genes * (count - 1) + 0.5 if self.search.mapping == "round" else genes * count
        return np.minimum(place.astype(np.int64), count - 1)


class AngleGenome:
    """Changes to a template's angles, input scales, output scales and thresholds, in that order.

    Every gene is 0 at the start. A step of 1 turns an angle by a radian; in all the input scales
    of one upload of the features, it turns a typical sample by about as much.
    """

    def __init__(self, template: Program, recipe: Recipe, features: np.ndarray) -> None:
        self.template, self.output_scale = template, recipe.output_scale
        self.inputs = recipe.input_scales
        symbols = template.gates["symbol"]
        self.uploads = np.flatnonzero((symbols >= template.weights) & (self.inputs is not None))
        self.columns = symbols[self.uploads] - template.weights
        variances, read = features.var(axis=0), np.unique(self.columns)
        # Decay acts on the scales, not the genes, so it favours the features that vary most.
        decay = self.inputs.decay * variances[read].sum() / len(features) if self.inputs else 0.0
        # Steps shrink where the fitness curves sharply: with a feature's variance, and with decay.
        self.steps = 1 / np.sqrt((variances[self.columns] + 10 * decay) * len(read))
        self.decays = decay * self.steps**2
        self.head_from = template.weights + len(self.uploads)
        self.x0 = np.zeros(self.head_from + (2 * template.outputs if self.output_scale else 0))
        self.bounds: tuple[float, float] | None = (-math.pi, math.pi)
        if not len(self.x0):
            raise UserError("this circuit has nothing to train; give it `search`, angles or scales")

    def decode(self, vectors: np.ndarray) -> Champion:
        gates = self.template.bound_gates(vectors[:, : self.template.weights])
        gates["scale"][:, self.uploads] = self._input_scales(vectors)
        return Champion(replace(self.template, gates=gates, weights=0), self._head(vectors))

    def penalty(self, vectors: np.ndarray) -> np.ndarray:
        """Ridge decay of the input scales. A larger output scale could undo it, so that counts."""
        genes = vectors[..., self.template.weights : self.head_from]
        return (self.decays * genes**2).sum(axis=-1) * self._gains(vectors).mean(axis=-1)

    def gradient(
        self, vector: np.ndarray, features: np.ndarray, backend: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs' chances [samples, outputs], and their logits' derivatives by each gene."""
        weights, head = self.template.weights, self._head(vector)
        angles, inputs = vector[:weights], features
        if len(self.uploads):
            angles = np.concatenate([angles, np.zeros(len(self.uploads))])
            inputs = features[:, self.columns] * self._input_scales(vector)
        z, slopes = self._probed.gradient(angles, inputs, backend)
        slopes[weights:] *= (features[:, self.columns] * self.steps).T[..., None]
        chances = Champion(self.template, head).chances(z)
        if head is None:
            # The logit is log(1 - z), less log(1 + z) if there is one output.
            room = (1 - z * z) / 2 if z.shape[1] == 1 else 1 - z
            return chances, slopes / -np.maximum(room, 1e-12)
        scale, bias = head
        own = np.eye(len(scale))[:, None]
        of_head = [own * (bias - scale * z), own * np.broadcast_to(scale, z.shape)]
        return chances, np.concatenate([-scale * slopes, *of_head])

    def penalty_gradient(self, vector: np.ndarray) -> np.ndarray:
        slopes, scales = np.zeros_like(vector), slice(self.template.weights, self.head_from)
        gains = self._gains(vector)
        slopes[scales] = 2 * self.decays * vector[scales] * gains.mean()
        if self.output_scale:
            slopes[self.head_from :][: len(gains)] = 2 * self.penalty(vector) * gains / gains.sum()
        return slopes

    def _gains(self, vectors: np.ndarray) -> np.ndarray:
        head = self._head(vectors)
        return np.ones(1) if head is None else head[..., 0, :] ** 2

    def _input_scales(self, vectors: np.ndarray) -> np.ndarray:
        start = self.template.gates["scale"][self.uploads] * (
            self.inputs.start if self.inputs else 1
        )
        return start + self.steps * vectors[..., self.template.weights : self.head_from]

    def _head(self, vectors: np.ndarray) -> np.ndarray | None:
        if self.output_scale is None:
            return None
        growth, threshold = np.split(vectors[..., self.head_from :], 2, axis=-1)
        scale = self.output_scale * np.exp(growth)
        return np.stack([scale, scale * threshold], axis=-2)

    @cached_property
    def _probed(self) -> Program:
        """The template, with an input of its own and a probe for each upload whose scale trains.

        A probe is a further turn about the same axis by a weight of 0. The derivative by that
        weight is the derivative by the upload's angle.
        """
        count, weights = len(self.uploads), self.template.weights
        if not count:
            return self.template
        gates, probes = self.template.gates.copy(), self.template.gates[self.uploads]
        gates["symbol"][self.uploads] = weights + count + np.arange(count)
        gates["scale"][self.uploads] = 1
        probes["symbol"], probes["scale"], probes["offset"] = weights + np.arange(count), 1, 0
        gates = np.insert(gates, self.uploads, probes)
        return replace(self.template, gates=gates, weights=weights + count, inputs=count)
