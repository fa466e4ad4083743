"""The seam for fast dynamics: an environment's `reset` and `step` as plain arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metavqc.engine.streams import uniforms
from metavqc.environments import machine
from metavqc.environments.episodes import Episodes
from metavqc.environments.spaces import Spaces, into_box
from metavqc.environments.tracing import Trace, single

__all__ = ["Dynamics", "KernelEpisodes", "State", "single"]

State = Sequence[Any]


class Dynamics:
    """An environment's rules, for a state that is a tuple of numbers.

    `reset`, `step` and `observe` are called once, on symbolic values, and what they compute is
    compiled. So they use operators and NumPy's functions, with np.where in place of `if`.
    """

    def __init__(self, env: Any = None) -> None:
        self.env = env  # the bare real environment, for its constants

    def reset(self, uniform: Callable[[], Any]) -> State:
        """A first state. Each call of `uniform` draws a number between 0 and 1."""
        raise NotImplementedError

    def step(self, state: State, action: Any) -> tuple[State, Any, Any]:
        """The next state, the reward, and whether the episode has terminated."""
        raise NotImplementedError

    def observe(self, state: State) -> State:
        """The observation's values, flat."""
        return state

    def read(self, env: Any) -> State:
        """The state that the real environment is in, so that the two can be compared."""
        return env.state


class KernelEpisodes(Episodes):
    def __init__(self, dynamics: Dynamics, spaces: Spaces) -> None:
        super().__init__(spaces)
        self.dynamics = dynamics
        trace = Trace()
        draws: list[Any] = []

        def uniform() -> Any:
            draws.extend(trace.inputs(1))
            return draws[-1]

        start = dynamics.reset(uniform)
        self.size, self._draws = len(start), len(draws)
        self._reset = trace.compile(draws, start)
        state = trace.inputs(self.size)
        self._observe = trace.compile(state, self.record_observation(trace, state))
        action = trace.inputs(spaces.actions if spaces.action_box else len(spaces.branches or [0]))
        outcome = self.record_step(trace, state, action)
        seen = self.record_observation(trace, outcome[: self.size])
        self._step = trace.compile(state + action, outcome + seen)
        self.states = np.zeros((self.most, self.size))

    def record_observation(self, trace: Trace, state: State) -> list[Any]:
        seen = list(map(trace.value, self.dynamics.observe(tuple(state))))
        if len(seen) != len(self.spaces.low):
            raise ValueError(f"observe() gives {len(seen)} values, not {len(self.spaces.low)}")
        return seen

    def record_step(self, trace: Trace, state: State, action: State) -> list[Any]:
        """The next state, the reward and `terminated`, after the values of a policy's action."""
        native: Any
        if box := self.spaces.action_box:
            bounds = zip(action, box["low"], box["high"], strict=True)
            native = [into_box(*given, box.get("whole", False)) for given in bounds]
            native = tuple(map(single, native) if box["dtype"] == "float32" else native)
        else:
            firsts = np.ravel(self.spaces.first_action)
            native = tuple(index + first for index, first in zip(action, firsts, strict=True))
            native = native if self.spaces.branches else native[0]
        following, reward, terminated = self.dynamics.step(tuple(state), native)
        if len(following) != len(state):
            raise ValueError(f"step() gives a state of {len(following)} values, not {len(state)}")
        return list(map(trace.value, [*following, reward, terminated]))

    def starts(self, keys: np.ndarray) -> np.ndarray:
        """[keys, state]"""
        draws = np.empty((len(keys), self._draws))
        for i in range(self._draws):
            draws[:, i] = uniforms(keys, -1 - i)
        return machine.evaluate(*self._reset, draws)

    def observe(self, states: np.ndarray) -> np.ndarray:
        return machine.evaluate(*self._observe, states)

    def transition(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        """The next states, their observations, the rewards and `terminated`."""
        inputs = np.concatenate([states, actions.reshape(len(states), -1)], axis=1)
        out, size = machine.evaluate(*self._step, inputs), self.size
        return out[:, :size], out[:, size + 2 :].copy(), out[:, size], out[:, size + 1] > 0

    def _start(self, keys: np.ndarray, slots: np.ndarray) -> np.ndarray:
        self.states[slots] = states = self.starts(keys)
        return self.observe(states)

    def _advance(self, slots: np.ndarray, actions: np.ndarray, steps: np.ndarray) -> Any:
        self.states[slots], *outcome = self.transition(self.states.take(slots, axis=0), actions)
        return *outcome, False
