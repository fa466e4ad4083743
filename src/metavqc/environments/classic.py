"""Gymnasium's classic control tasks as Dynamics. Tests hold each to the real one, step by step.

`single` stands wherever Gymnasium's own arithmetic is in float32.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metavqc.environments import cartpole
from metavqc.environments.dynamics import Dynamics, State, single

Uniform = Callable[[], Any]
Outcome = tuple[State, Any, Any]


class _Classic(Dynamics):
    real: str  # the class that it stands for

    def observe(self, state: State) -> State:
        return [single(value) for value in state]


class CartPole(_Classic):
    real = "CartPoleEnv"

    def reset(self, uniform: Uniform) -> State:
        # `abs` makes the product round on its own, as it does in the quadratic policy's kernel.
        return [abs(0.1 * uniform()) - 0.05 for _ in range(4)]

    def step(self, state: Any, action: Any) -> Outcome:
        force = np.where(action > 0, cartpole.FORCE, -cartpole.FORCE)
        state = cartpole.advance(state, force, np.cos(state[2]), np.sin(state[2]))
        return state, 1, (abs(state[0]) > cartpole.TRACK) | (abs(state[2]) > cartpole.TILT)


class Acrobot(_Classic):
    """Sutton and Barto's equations, for two links of unit length, mass and inertia."""

    real = "AcrobotEnv"

    def reset(self, uniform: Uniform) -> State:
        return self._state(*(single(0.2 * uniform() - 0.1) for _ in range(4)))

    def step(self, state: State, action: Any) -> Outcome:
        start, torque = state[:4], action - 1
        slopes = [self._slopes(state, torque)]
        for time in (0.1, 0.1, 0.2):  # Runge-Kutta, over 0.2 s
            trial = [value + time * slope for value, slope in zip(start, slopes[-1], strict=True)]
            slopes.append(self._slopes(self._state(*trial), torque))
        first, second, spin1, spin2 = (
            value + 0.2 / 6 * (a + 2 * (b + c) + d)
            for value, a, b, c, d in zip(start, *slopes, strict=True)
        )
        spins = np.clip(spin1, -4 * np.pi, 4 * np.pi), np.clip(spin2, -9 * np.pi, 9 * np.pi)
        state = self._state(_wrapped(first), _wrapped(second), *spins)
        cos1, sin1, cos2, sin2 = state[4:]
        high = sin1 * sin2 - cos1 * cos2 - cos1 > 1
        return state, high - 1, high

    def observe(self, state: State) -> State:
        return super().observe([*state[4:], *state[2:4]])

    def read(self, env: Any) -> State:
        return self._state(*map(float, env.state))

    @staticmethod
    def _state(first: Any, second: Any, spin1: Any, spin2: Any) -> State:
        """The cosines and sines are kept, since they are most of a step's cost."""
        circles = np.cos(first), np.sin(first), np.cos(second), np.sin(second)
        return first, second, spin1, spin2, *circles

    @staticmethod
    def _slopes(state: State, torque: Any) -> State:
        _, _, spin1, spin2, cos1, sin1, cos2, sin2 = state
        inertia, coupling = 3.5 + cos2, 1.25 + 0.5 * cos2
        pull2 = 4.9 * (sin1 * cos2 + cos1 * sin2)
        pull1 = 14.7 * sin1 + pull2 - sin2 * spin2 * (0.5 * spin2 + spin1)
        drive = torque - 0.5 * sin2 * spin1 * spin1 - pull2
        scale = 1 / (coupling * coupling - 1.25 * inertia)
        turn1 = (1.25 * pull1 + coupling * drive) * scale
        return spin1, spin2, turn1, (inertia * drive + coupling * pull1) * -scale


class MountainCar(_Classic):
    real = "MountainCarEnv"

    def reset(self, uniform: Uniform) -> State:
        return 0.2 * uniform() - 0.6, 0

    def step(self, state: State, action: Any) -> Outcome:
        place, speed = state
        speed = np.clip(speed + ((action - 1) * 0.001 - 0.0025 * np.cos(3 * place)), -0.07, 0.07)
        place = np.clip(place + speed, -1.2, 0.6)
        speed = np.maximum(speed, np.where(place > -1.2, -1, 0))  # the wall stops it
        return (place, speed), -1, (place >= 0.5) & (speed >= 0)


class MountainCarContinuous(_Classic):
    real = "Continuous_MountainCarEnv"

    def reset(self, uniform: Uniform) -> State:
        return single(0.2 * uniform() - 0.6), 0

    def step(self, state: State, action: Any) -> Outcome:
        (place, speed), (force,), fastest, wall = state, action, single(0.07), single(-1.2)
        push = single(force * single(0.0015)) - single(0.0025 * np.cos(single(3 * place)))
        speed = np.clip(single(speed + single(push)), -fastest, fastest)
        place = np.clip(single(place + speed), wall, single(0.6))
        speed = np.maximum(speed, np.where(place > wall, -1, 0))
        arrived = (place >= single(0.45)) & (speed >= 0)
        return (place, speed), 100 * arrived - force * force * 0.1, arrived


class Pendulum(_Classic):
    real = "PendulumEnv"

    def reset(self, uniform: Uniform) -> State:
        return 2 * math.pi * uniform() - math.pi, 2 * uniform() - 1

    def step(self, state: State, action: Any) -> Outcome:
        (angle, spin), (torque,) = state, action
        effort = single(single(0.001) * single(torque**2))
        reward = -0.1 * spin**2 - _wrapped(angle) ** 2 - effort
        spin = np.clip(spin + (15 * np.sin(angle) + single(3 * torque)) * 0.05, -8, 8)
        return (angle + spin * 0.05, spin), reward, False

    def observe(self, state: State) -> State:
        return super().observe([np.cos(state[0]), np.sin(state[0]), state[1]])


def _wrapped(angle: Any) -> Any:
    return angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi))


BUILT_IN: dict[str, type[_Classic]] = {
    "cartpole": CartPole,
    "acrobot": Acrobot,
    "mountain car": MountainCar,
    "continuous mountain car": MountainCarContinuous,
    "pendulum": Pendulum,
}
