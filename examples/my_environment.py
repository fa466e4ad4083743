"""An environment of your own: `environments: [examples.my_environment:Corridor]`."""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Walk to the middle of a corridor, from a random place, within 20 steps."""

    def __init__(self, stride: float = 0.1) -> None:
        self.stride = stride
        self.observation_space = gymnasium.spaces.Box(-1, 1, shape=(1,), dtype=np.float64)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # draw from self.np_random only, so that runs repeat
        self.place, self.steps = self.np_random.uniform(-1, 1), 0
        return np.array([self.place]), {}

    def step(self, action):
        self.place = min(1, max(-1, self.place + (self.stride if action else -self.stride)))
        self.steps += 1
        arrived = abs(self.place) < self.stride
        return np.array([self.place]), float(arrived), arrived, self.steps == 20, {}
