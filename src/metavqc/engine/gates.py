"""The four gates and the Pauli terms that a Program is made of."""

import numpy as np

RX, RY, RZ, CNOT, IDLE = range(5)  # IDLE is an empty slot in a batch of structures
NO_SYMBOL = -1

# A rotation is exp(-i angle P / 2), with angle = offset + scale * the value of `symbol`.
# Symbols number the weights first, then the inputs.
GATE = np.dtype(
    [
        ("kind", np.int64),
        ("target", np.int64),
        ("control", np.int64),
        ("symbol", np.int64),
        ("scale", np.float64),
        ("offset", np.float64),
    ]
)
# Bit q of `x` and `z` belongs to qubit q: X is x alone, Z is z alone, and Y is both.
TERM = np.dtype(
    [("output", np.int64), ("x", np.int64), ("z", np.int64), ("coefficient", np.float64)]
)
# The start state has the value of `input` on basis state `basis`, before it is normalised.
AMPLITUDE = np.dtype([("basis", np.int64), ("input", np.int64)])
