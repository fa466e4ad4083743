"""A policy and its environment's step as one piece of straight-line code, for whole episodes."""

import functools
from itertools import accumulate
from typing import Any

import numpy as np

from metavqc.engine.streams import Draw, episode_keys
from metavqc.environments import circuit_tracing, machine
from metavqc.environments.dynamics import KernelEpisodes
from metavqc.environments.tracing import Trace
from metavqc.studies.rl.agent import Agent

# Past these sizes, the engine's kernels and BLAS are faster a step at a time.
_MOST_AMPLITUDE_UPDATES, _MOST_WEIGHTS = 1 << 13, 2048


class TracedPlay:
    def __init__(self, agent: Agent, episodes: KernelEpisodes) -> None:
        self.episodes, trace = episodes, Trace()
        w, state = trace.inputs(len(agent.model.start)), trace.inputs(episodes.size)
        values = record_inputs(agent, w, episodes.record_observation(trace, state))
        if program := agent.model.program:
            values = circuit_tracing.expectations(trace, program, w[agent.model.angles], values)
        action, draws = record_action(trace, agent, w, values)
        outcome = episodes.record_step(trace, state, action)
        fixed = trace.frontier(w, outcome)  # computed once for each candidate
        self._precompute = trace.compile(w, fixed)
        self._step, self._draws = trace.compile(fixed + state + draws, outcome), len(draws)

    def __call__(self, W: np.ndarray, draw: Draw, max_steps: int, out: np.ndarray) -> None:
        """out[candidate] = mean return, steps."""
        keys = episode_keys(draw, len(W)).ravel()
        fixed, starts = machine.evaluate(*self._precompute, W), self.episodes.starts(keys)
        machine.play(*self._step, fixed, starts, keys, self._draws, max_steps, out)


def traced_play(agent: Agent, episodes: KernelEpisodes) -> TracedPlay | None:
    """None if the policy is large, or holds a function that cannot be traced."""
    program = agent.model.program
    updates = int(program.live().sum()) << program.qubits if program else 0
    large = updates > _MOST_AMPLITUDE_UPDATES or len(agent.model.start) > _MOST_WEIGHTS
    if large or not agent.encoder.traceable:
        return None
    try:
        return TracedPlay(agent, episodes)
    except TypeError:
        return None


def record_inputs(agent: Agent, w: list[Any], row: list[Any]) -> list[Any]:
    return list(agent.encoder(np.array([w], object), np.array([[row]], object))[0, 0])


def record_action(
    trace: Trace, agent: Agent, w: list[Any], values: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The values of the action that `Agent.actions` takes, and the uniform numbers it draws."""
    gains = agent.gains(np.array([w], object))[0]
    logits = [value * gain for value, gain in zip(values, gains, strict=True)]
    if agent.spaces.action_box:
        return [np.clip(logit, -1, 1) for logit in logits], []
    branches = [logits[branch] for branch in agent.branches]
    if agent.spec.action == "argmax":
        return list(map(_argmax, branches)), []
    draws = trace.inputs(len(branches))
    return list(map(_sample, branches, draws)), draws


def _argmax(logits: list[Any]) -> Any:
    top: Any = logits[0]
    action: Any = 0
    for index, logit in enumerate(logits[1:], 1):
        top, action = np.maximum(top, logit), np.where(logit > top, index, action)
    return action


def _sample(logits: list[Any], draw: Any) -> Any:
    top = functools.reduce(np.maximum, logits)
    *thresholds, total = accumulate(np.exp(logit - top) for logit in logits)
    return sum(draw * total > threshold for threshold in thresholds)
