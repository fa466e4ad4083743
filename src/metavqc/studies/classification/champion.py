"""A circuit with its angles bound, and the head that turns its ⟨Z⟩ into class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from metavqc.engine import edits
from metavqc.engine.program import NO_SYMBOL, Program
from metavqc.store.files import Arrays
from metavqc.studies.classification.chances import for_all_classes, from_logits

TIE_DIGITS = 12  # a ⟨Z⟩ that is zero to this many decimals is a tie, whatever rounding left of it


@dataclass(frozen=True, eq=False)
class Champion:
    """One classifier, or a batch of candidates if the Program is a batch.

    Without a head, an output's chance is that of measuring 1 on its qubit, normalised if there
    are several. With one, its logit is bias - scale · ⟨Z⟩.
    """

    program: Program  # its inputs are the features, and it has no weights
    head: np.ndarray | None = None  # [(candidates,) scale or bias, outputs]

    def __getitem__(self, candidate: int) -> "Champion":
        return Champion(
            self.program[candidate], None if self.head is None else self.head[candidate]
        )

    def chances(self, z: np.ndarray) -> np.ndarray:
        """From [(candidates,) samples, outputs] expectations, to an array of the same shape."""
        if self.head is not None:
            return from_logits(self.head[..., 1:, :] - self.head[..., :1, :] * z)
        ones = z * -0.5
        ones += 0.5
        if z.shape[-1] == 1:
            return ones
        ones = ones.clip(1e-12, None)
        return ones / ones.sum(axis=-1, keepdims=True)

    def decide(self, z: np.ndarray) -> np.ndarray:
        """Probabilities [samples, classes]."""
        return for_all_classes(self.chances(z.clip(-1, 1).round(TIE_DIGITS)))

    def expectations(self, features: np.ndarray, backend: str = "fast") -> np.ndarray:
        return self.program(None, features, backend)[0]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.decide(self.expectations(features))

    def summary(self) -> dict[str, Any]:
        """Sizes for the record. As in the paper, a gate that uploads a feature is not counted."""
        gates = self.program.gates
        uploads = gates["symbol"] != NO_SYMBOL
        return {
            "qubits": self.program.qubits,
            "uploads": int(uploads.sum()),
            "gates": int((~uploads).sum()),
            "effective_gates": int((~uploads & self.program.live()).sum()),
            "features_read": self.program.inputs_read(),
        }

    def to_arrays(self) -> Arrays:
        return self.program.to_arrays() | ({} if self.head is None else {"head": self.head})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(Program.from_arrays(arrays), arrays.get("head"))


def side_by_side(parts: Sequence[Champion]) -> Champion:
    """Classifiers of one output each, on qubits of their own, as one with an output for each."""
    if len(parts) == 1:
        return parts[0]
    program = edits.side_by_side([part.program for part in parts])
    if all(part.head is None for part in parts):
        return Champion(program)
    # Where refinement did no better, a part has no head; this one gives it the same threshold.
    heads = [[[2.0], [0.0]] if part.head is None else part.head for part in parts]
    return Champion(program, np.concatenate(heads, axis=1))
