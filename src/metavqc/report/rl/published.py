"""Table II of Kölle et al., IEEE QCE 2024, for comparison only."""

from typing import NamedTuple

PRESET = "paper"  # the preset that follows their text
RUNS = 5


class Published(NamedTuple):
    learning_speed: float
    stability: float
    p_max: float


TABLE_II = {
    "MiniGrid-Empty-5x5-v0": {
        "sa": Published(2.62, 0.019, 0.890),
        "pso": Published(1.90, 0.010, 0.931),
        "aco": Published(3.19, 0.004, 0.828),
        "ts": Published(2.66, 0.025, 0.879),
        "hs": Published(2.59, 0.021, 0.871),
        "ga": Published(6.61, 0.055, 0.832),
    },
    "CartPole-v1": {
        "sa": Published(0.0011, 70.54, 410.4),
        "pso": Published(0.0054, 4.47, 498.0),
        "aco": Published(0.0398, 5.48, 65.4),
        "ts": Published(0.0205, 10.71, 90.4),
        "hs": Published(0.0328, 2.00, 83.0),
        "ga": Published(0.0087, 29.75, 475.2),
    },
}
