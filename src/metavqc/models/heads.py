"""Heads: a policy's gives logits or continuous actions, and a classifier's gives probabilities.

Two classes have one output, the probability of class 1.
"""

import numpy as np

from metavqc.models.model import Head

_TINY = 1e-12


class Gains(Head):
    """A factor on each expectation: `scale`, times a weight if they are trained."""

    def __init__(self, outputs: int, scale: float, trained: bool) -> None:
        self.scale, self.start = scale, np.ones(outputs * trained)
        self._fixed = np.full((1, outputs), scale)

    def gains(self, W: np.ndarray) -> np.ndarray:
        """[1 or candidates, outputs]"""
        return W * self.scale if len(self.start) else self._fixed

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        return values * self.gains(W)[:, None]

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self.scale * (cotangent * values).sum(axis=0)
        return own[: len(self.start)], cotangent * self.gains(w[None])


class Born(Head):
    """The probability of measuring 1 on each qubit read, normalised if there are several."""

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        ones = values * -0.5
        ones += 0.5
        if values.shape[-1] == 1:
            return ones
        ones = ones.clip(_TINY, None)
        return ones / ones.sum(axis=-1, keepdims=True)

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if values.shape[-1] == 1:
            return self.start, -0.5 * cotangent
        by_logits = _by_logits(self(w, values), cotangent)
        return self.start, by_logits / -np.maximum(1 - values, 2 * _TINY)

    def as_linear(self, w: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
        return -np.eye(values), np.zeros(values)


class Affine(Head):
    """A logit for each expectation: bias - scale · value. Its weights are scales, then biases."""

    def __init__(self, outputs: int) -> None:
        self.start = np.repeat([1.0, 0.0], outputs)

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        scale, bias = W.reshape(len(W), 2, 1, -1).swapaxes(0, 1)
        return from_logits(bias - scale * values)

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        slopes = _by_logits(self(w[None], values[None])[0], cotangent)
        own = np.concatenate([-(slopes * values).sum(axis=0), slopes.sum(axis=0)])
        return own, -w[: values.shape[1]] * slopes

    def as_linear(self, w: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
        return -np.diag(w[:values]), w[values:]


class Scaled(Head):
    """A logit for each expectation: a fixed `scale` times its value."""

    def __init__(self, scale: float) -> None:
        self.scale = scale

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        return from_logits(self.scale * values)

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.start, self.scale * _by_logits(self(w, values), cotangent)


class Linear(Head):
    """Logits that are weighted sums of all values. Its weights are [values + 1, outputs], flat."""

    def __init__(self, values: int, outputs: int) -> None:
        self.outputs, self.start = outputs, np.zeros((values + 1) * outputs)

    def __call__(self, W: np.ndarray, values: np.ndarray) -> np.ndarray:
        matrix = W.reshape(len(W), -1, self.outputs)
        # Unlike BLAS, einsum sums in one order, whatever the batch and the threads.
        return from_logits(np.einsum("...sv,...vo->...so", values, matrix[:, :-1]) + matrix[:, -1:])

    def vjp(
        self, w: np.ndarray, values: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        slopes = _by_logits(self(w[None], values[None])[0], cotangent)
        own = np.concatenate([np.einsum("sv,so->vo", values, slopes).ravel(), slopes.sum(axis=0)])
        return own, np.einsum("so,vo->sv", slopes, w.reshape(-1, self.outputs)[:-1])

    def as_linear(self, w: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
        return w[: -self.outputs].reshape(values, -1), w[-self.outputs :]


def output_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def from_logits(logits: np.ndarray) -> np.ndarray:
    """A sigmoid of one output, or a softmax of several."""
    if logits.shape[-1] == 1:
        return 1 / (1 + np.exp(-logits.clip(-700, 700)))
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def for_all_classes(outputs: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - outputs, outputs], axis=-1) if outputs.shape[-1] == 1 else outputs


def _by_logits(probabilities: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
    """Carries a derivative back through `from_logits`."""
    weighted = probabilities * cotangent
    return weighted - probabilities * weighted.sum(axis=-1, keepdims=True)
