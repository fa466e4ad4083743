"""Replays a stored champion on qsim, which shares no code with the engine."""

from pathlib import Path
from typing import Any

import numpy as np

from metavqc.store.files import Arrays
from metavqc.store.runs import read_run
from metavqc.studies.classification.champion import Champion
from metavqc.studies.classification.model import Classifier
from metavqc.studies.classification.samples import sample_order

REPLAYED = 8  # test samples


def verify(folder: Path, features: Arrays) -> dict[str, Any]:
    """Whether the stored model gives the stored predictions, and qsim its expectations."""
    run = read_run(folder)
    fitted, x = Classifier.from_run(run).fitted, features["test_x"]
    stored, now = run.arrays["predictions"]["test_probabilities"], fitted.probabilities(x)
    if stored.shape != now.shape or not np.allclose(stored, now, rtol=0, atol=1e-9):
        return {"ok": False, "detail": "the stored model does not give the stored predictions"}
    if not isinstance(fitted, Champion):
        return {"ok": True, "detail": "a classical control; it gives the stored predictions"}
    from metavqc.engine.simulators import QSIM_TOLERANCE

    x = x[sample_order(len(x))[:REPLAYED]]
    gap = float(np.abs(fitted.expectations(x, "qsim") - fitted.expectations(x)).max())
    ok = gap <= QSIM_TOLERANCE
    found = f"within {QSIM_TOLERANCE:g} of" if ok else f"{gap:.2g} away from"
    return {"ok": ok, "detail": f"on {len(x)} test samples, qsim's ⟨Z⟩ is {found} the engine's"}
