"""A trained classifier, from raw images or rows to class probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metavqc.classification.data.features import FeatureMap, as_numbers
from metavqc.classification.data.sheets import select_columns
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.store.files import unpack_json
from metavqc.store.runs import Run
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.controls import Control

if TYPE_CHECKING:
    import cirq


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """Feature map, circuit and head; or feature map and classical control."""

    class_names: list[str]
    columns: list[str] | None  # of a table, in the order that a row must have them
    feature_map: FeatureMap
    fitted: Champion | Control

    @classmethod
    def from_run(cls, run: Run) -> Self:
        arrays = run.arrays["champion"]
        info, kind = (
            unpack_json(arrays["info"]),
            Control if run.record["config"]["control"] else Champion,
        )
        feature_map = FeatureMap.from_arrays(arrays)
        return cls(info["class_names"], info["columns"], feature_map, kind.from_arrays(arrays))

    @property
    def program(self) -> Program | None:
        """The circuit with its angles bound, dead gates included. A control has none."""
        return self.fitted.program if isinstance(self.fitted, Champion) else None

    @property
    def observables(self) -> list["cirq.PauliString"]:
        return self._champion.program.observables()

    def circuit(self, x: ArrayLike) -> "cirq.Circuit":
        """The bound circuit for one raw sample."""
        inputs = self.encode(x)
        if len(inputs) != 1:
            raise UserError(f"a circuit is bound to one sample, not to {len(inputs)}")
        return self._champion.program.to_cirq(x=inputs[0])

    def expectations(self, X: ArrayLike) -> np.ndarray:
        """[samples, observables] for raw samples."""
        return self._champion.expectations(self.encode(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """[samples, classes] for raw samples."""
        return self.fitted.probabilities(self.encode(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each sample, as an index into `class_names`."""
        return self.predict_proba(X).argmax(axis=1)

    def encode(self, X: Any) -> np.ndarray:
        """The Program's inputs for raw samples. A data frame's columns are found by name."""
        names = list(X.keys()) if hasattr(X, "iloc") else []
        # A frame made from a bare array has only positions for names.
        if self.columns and names and names != list(range(len(self.columns))):
            X = select_columns(X.to_numpy(), names, self.columns)
        return self.feature_map.transform(X)

    def decide(self, expectations: ArrayLike) -> np.ndarray:
        """Probabilities [samples, classes] from ⟨Z⟩ [samples, observables], measured or exact."""
        z, outputs = as_numbers(expectations, "the expectations"), self._champion.program.outputs
        if z.ndim != 2 or z.shape[1] != outputs:
            raise UserError(f"expected an array of shape [samples, {outputs}], not {list(z.shape)}")
        return self._champion.decide(z)

    @property
    def _champion(self) -> Champion:
        if not isinstance(self.fitted, Champion):
            raise UserError("this run is a classical control, which has no circuit")
        return self.fitted
