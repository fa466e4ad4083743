"""The head: from expectations to the probabilities of the actions."""

import numpy as np

from metavqc.engine.elementary import exp
from metavqc.engine.jit import kernel
from metavqc.engine.lanes import WIDTH, absolute, copy, load, splat, store, where


@kernel
def thresholds(values: np.ndarray, gains: np.ndarray, greedy: bool) -> np.ndarray:
    """[candidate, sample, action]: cumulative probabilities under the softmax or the argmax.

    The logits are values[candidate, action, sample] * gains[candidate, action]. A uniform number
    picks the action that is the count of thresholds below it. Rows are padded with ones to a
    multiple of the lanes. A tie goes to the first action, and a logit that is not finite is zero.
    """
    candidates, actions, samples = values.shape
    padded, blocks = -(-actions // WIDTH) * WIDTH, -(-samples // WIDTH)
    out, rows = np.empty((candidates, samples, padded)), np.zeros((actions * blocks, WIDTH))
    for row in range(out.size // WIDTH):
        store(out, row, 1.0)
    for c in range(candidates if samples else 0):
        for a in range(actions):
            store(rows, (a + 1) * blocks - 1, 0.0)
            copy(values, (c * actions + a) * samples, rows, a * blocks * WIDTH, samples)
        for block in range(blocks):
            top, total = splat(-np.inf), splat(0.0)
            for a in range(actions):
                logit = load(rows, a * blocks + block) * gains[c if len(gains) > 1 else 0, a]
                logit = where(splat(np.inf) > absolute(logit), logit, 0.0)
                store(rows, a * blocks + block, logit)
                top = where(logit > top, logit, top)
            for a in range(actions):
                logit = load(rows, a * blocks + block)
                total = where(top > logit, total, 1.0) if greedy else total + exp(logit - top)
                store(rows, a * blocks + block, total)
            for a in range(actions - 1):
                store(rows, a * blocks + block, load(rows, a * blocks + block) / total)
        for a in range(actions - 1):
            for s in range(samples):
                out[c, s, a] = rows.flat[a * blocks * WIDTH + s]
    return out
