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
        logits = _logits(trace, agent, w, episodes.record_observation(trace, state))
        action, draws = _action(trace, agent, logits)
        outcome = episodes.record_step(trace, state, action)
        fixed = trace.frontier(w, outcome)  # computed once for each candidate
        self._fold = trace.compile(w, fixed)
        self._step, self._draws = trace.compile(fixed + state + draws, outcome), len(draws)

    def __call__(self, W: np.ndarray, draw: Draw, max_steps: int, out: np.ndarray) -> None:
        """out[candidate] = mean return, steps."""
        keys = episode_keys(draw, len(W)).ravel()
        fixed, starts = machine.evaluate(*self._fold, W), self.episodes.starts(keys)
        played = machine.play(*self._step, fixed, starts, keys, self._draws, max_steps)
        played.reshape(len(W), -1, 2).sum(axis=1, out=out)
        out[:, 0] /= draw[3]


def traced_play(agent: Agent, episodes: KernelEpisodes) -> TracedPlay | None:
    """None if the policy is large, or holds a function that cannot be traced."""
    program = agent.model.program
    updates = int(program.live().sum()) << program.qubits if program else 0
    large = updates > _MOST_AMPLITUDE_UPDATES or len(agent.model.start) > _MOST_WEIGHTS
    if large or agent.spaces.states or not agent.encoder.traceable:
        return None
    try:
        return TracedPlay(agent, episodes)
    except TypeError:
        return None


def _logits(trace: Trace, agent: Agent, w: list[Any], row: list[Any]) -> list[Any]:
    model, W = agent.model, np.array([w], object)
    values = list(model.encoder(W, np.array([[row]], object))[0, 0])
    if model.program:
        values = circuit_tracing.expectations(trace, model.program, w[model.angles], values)
    return list(model.head(W[:, model.angles.stop :], np.array([[values]], object))[0, 0])


def _action(trace: Trace, agent: Agent, logits: list[Any]) -> tuple[list[Any], list[Any]]:
    """The values of the action that `Agent.actions` takes, and the uniform numbers it draws."""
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
