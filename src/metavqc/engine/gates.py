"""The gates, formulas and Pauli terms that a Program is made of."""

import numpy as np

RX, RY, RZ, CNOT, IDLE = range(5)  # IDLE is an empty slot in a batch of structures
NO_SYMBOL = -1

# A rotation is exp(-i angle P / 2), with angle = offset + scale * the value of `symbol`.
# Symbols number the weights first, then the inputs, then the formulas.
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
# A formula applies `function` to one or two earlier symbols. NO_SYMBOL stands for `constant`.
FORMULA = np.dtype(
    [("function", "U8"), ("left", np.int64), ("right", np.int64), ("constant", np.float64)]
)
# Bit q of `x` and `z` belongs to qubit q: X is x alone, Z is z alone, and Y is both.
TERM = np.dtype(
    [("output", np.int64), ("x", np.int64), ("z", np.int64), ("coefficient", np.float64)]
)
# The start state has the value of `input` on basis state `basis`, before it is normalised.
AMPLITUDE = np.dtype([("basis", np.int64), ("input", np.int64)])
