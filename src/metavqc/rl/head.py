"""The head: from expectations to the chances of the actions."""

import numpy as np

from metavqc.engine.elementary import exp
from metavqc.engine.jit import kernel
from metavqc.engine.lanes import WIDTH, load, store


@kernel
def thresholds(values: np.ndarray, gains: np.ndarray, greedy: bool) -> np.ndarray:
    """Cumulative chances of the softmax or argmax of values[candidate, sample] * gains[candidate].

    A uniform number picks the action that is the count of thresholds below it. Rows are padded with
    ones to a multiple of the lanes. A tie goes to the first action, and NaN counts as zero.
    """
    candidates, samples, actions = values.shape
    out = np.ones((candidates, samples, -(-actions // WIDTH) * WIDTH))
    logits = np.zeros((actions, -(-samples // WIDTH) * WIDTH))
    for c in range(candidates):
        for s in range(samples):
            top, best = -np.inf, 0
            for a in range(actions):
                logit = values[c, s, a] * gains[c if len(gains) > 1 else 0, a]
                logits[a, s] = logit = logit if abs(logit) < np.inf else 0.0
                best = a if logit > top else best
                top = logit if logit > top else top
            for a in range(actions):
                logits[a, s] = (0.0 if a == best else -np.inf) if greedy else logits[a, s] - top
        for row in range(logits.size // WIDTH):
            store(logits, row, exp(load(logits, row)))
        blocks = logits.shape[1] // WIDTH
        for row in range(blocks, actions * blocks):
            store(logits, row, load(logits, row) + load(logits, row - blocks))
        for block in range(blocks):
            total = load(logits, (actions - 1) * blocks + block)
            for a in range(actions):
                store(logits, a * blocks + block, load(logits, a * blocks + block) / total)
        for s in range(samples):
            for a in range(actions - 1):
                out[c, s, a] = logits[a, s]
    return out
