"""The passes over a state that a structure needs, worked out once for kernels that replay them."""

import numpy as np

from metavqc.engine.gates import CNOT
from metavqc.engine.statevector import FLIP, READ

# A pass turns one qubit of a state of `size` amplitudes by the gates order[first:last].
PASS = np.dtype([(name, np.int64) for name in ("size", "flip", "read", "first", "last", "varies")])


def schedule(
    gates: np.ndarray, live: np.ndarray, qubits: int, weights: int, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The passes that `statevector` makes, their gates' order, and the final frame and size."""
    frame = np.zeros((qubits, 3), np.int64)
    frame[:, FLIP] = frame[:, READ] = (size > 1) << np.arange(qubits)
    pending: list[list[int]] = [[] for _ in range(qubits)]
    order: list[int] = []
    passes, uploads = [], gates["symbol"] >= weights

    def apply(qubit: int) -> None:
        nonlocal size
        own, pending[qubit], new = pending[qubit], [], not frame[qubit, FLIP]
        if new:
            frame[qubit, FLIP] = frame[qubit, READ] = size
        if new or own:
            span = len(order), len(order) + len(own)
            passes.append((size, frame[qubit, FLIP], frame[qubit, READ], *span, uploads[own].any()))
            order.extend(own)
        size <<= new

    for g, (kind, target, control, *_) in enumerate(gates.tolist()):
        if live[g] and kind == CNOT:
            apply(control)
            apply(target)
            frame[control, FLIP] ^= frame[target, FLIP]
            frame[target, READ] ^= frame[control, READ]
        elif live[g]:
            pending[target].append(g)
    for qubit in range(qubits):
        if pending[qubit]:
            apply(qubit)
    return np.array(passes, PASS), np.array(order, np.int64), frame, size
