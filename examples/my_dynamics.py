"""The corridor at kernel speed: `environments: [examples.my_dynamics:corridor]`."""

import gymnasium
import numpy as np

from examples.my_environment import Corridor
from metavqc.environments.dynamics import Dynamics


class CorridorDynamics(Dynamics):
    """The state is the place. These are traced, so they use np.where in place of `if`."""

    def reset(self, uniform):
        return (2 * uniform() - 1,)

    def step(self, state, action):
        stride = self.env.stride
        place = np.clip(state[0] + np.where(action == 1, stride, -stride), -1, 1)
        arrived = abs(place) < stride
        return (place,), arrived, arrived  # the state, the reward, terminated

    def observe(self, state):
        return state

    def read(self, env):  # from the real environment, to check these against it
        return (env.place,)


def corridor(**options):
    env = Corridor(**options)
    env.fast_dynamics = CorridorDynamics  # or an attribute of the class
    return gymnasium.wrappers.TimeLimit(env, 20)
