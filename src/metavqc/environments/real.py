"""Makes the real Gymnasium environment of a task, and describes its spaces."""

import inspect
import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.spaces import Box, Dict, Discrete

from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.spaces import Spaces
from metavqc.errors import UserError
from metavqc.plugins import is_plugin, load_plugin

DEFAULT_MAX_STEPS = 1000  # where the environment has no limit of its own
MAX_VALUES = 65_536  # in an observation, or states of a Discrete one
MAX_ACTIONS = 1024
_LIMIT = "_max_episode_steps"  # of Gymnasium's TimeLimit
_LONGEST_MISSION = 100_000  # BabyAI sets a limit of its own at each reset


def make_env(world: EnvironmentConfig) -> gymnasium.Env:
    """The environment, with a time limit and, for MiniGrid, the image alone as its observation."""
    if "minigrid" in world.environment.lower() or "babyai" in world.environment.lower():
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import minigrid  # noqa: F401 (registers its environments)
    env = _construct(world, {})
    if is_minigrid(env):
        from minigrid.wrappers import ImgObsWrapper

        # MiniGrid's reward depends on its own limit, so a wrapper's would not do.
        own = {"agent_view_size": world.view_size, "max_steps": world.max_steps}
        if clash := [key for key in own if own[key] and key in world.options]:
            raise UserError(f"options.{clash[0]}: set {clash[0].removeprefix('agent_')} instead")
        if own := {key: value for key, value in own.items() if value}:
            env = _construct(world, own)
        return ImgObsWrapper(env) if isinstance(env.observation_space, Dict) else env
    if world.view_size:
        raise UserError(f"view_size is for MiniGrid, and {world.environment} is not one")
    if env.has_wrapper_attr(_LIMIT):
        if world.max_steps:
            env.set_wrapper_attr(_LIMIT, world.max_steps)
        return env
    return gymnasium.wrappers.TimeLimit(env, world.max_steps or DEFAULT_MAX_STEPS)


def _construct(world: EnvironmentConfig, more: dict[str, Any]) -> gymnasium.Env:
    options = {**world.options, **more}
    # Gymnasium has a form of its own with a colon, module:Id-v0, which no object's name can match.
    own = is_plugin(world.environment) and "-" not in world.environment
    maker = load_plugin(world.environment) if own else None
    try:
        if maker:
            env = maker(**options)
        else:
            env = gymnasium.make(world.environment, disable_env_checker=True, **options)
    except Exception as error:  # constructors refuse their options in many ways
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise UserError(f"cannot make the environment {world.environment}: {cause}") from error
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"{world.environment} gave {type(env).__name__}, not a gymnasium.Env")
    return env


def is_minigrid(env: gymnasium.Env) -> bool:
    return any(kind.__name__ == "MiniGridEnv" for kind in inspect.getmro(type(env.unwrapped)))


def is_cartpole(world: EnvironmentConfig, env: gymnasium.Env) -> bool:
    """Whether it is Gymnasium's CartPole with nothing changed but its time limit."""
    return type(env.unwrapped) is CartPoleEnv and not (
        world.options or is_plugin(world.environment)
    )


def describe(env: gymnasium.Env, actions: int | None) -> Spaces:
    """`actions` keeps only the first so many of a Discrete action space."""
    seen, acts = env.observation_space, env.action_space
    for kind, space in (("observation", seen), ("action", acts)):
        if not isinstance(space, Box | Discrete):
            raise UserError(f"the {kind} space must be Box or Discrete, not {type(space).__name__}")
    size, count = gymnasium.spaces.flatdim(seen), gymnasium.spaces.flatdim(acts)
    if size > MAX_VALUES or count > MAX_ACTIONS:
        raise UserError(
            f"the environment has {size:,} observation values and {count:,} actions; "
            f"the limits are {MAX_VALUES:,} and {MAX_ACTIONS:,}"
        )
    if actions and (isinstance(acts, Box) or actions > count):
        raise UserError(f"policy.actions is {actions}, but the action space is {acts}")
    if isinstance(seen, Box):
        low, high = _bounds(seen.low), _bounds(seen.high)
    else:
        assert isinstance(seen, Discrete)
        low, high = [float(seen.start)], [float(seen.start + seen.n - 1)]
    box = None
    if isinstance(acts, Box):
        box = {"low": _bounds(acts.low), "high": _bounds(acts.high)}
        if None in box["low"] + box["high"]:
            raise UserError(f"a Box action needs finite bounds, and {acts} has none")
        box |= {"shape": list(acts.shape), "dtype": acts.dtype.name}
    limit = env.get_wrapper_attr("max_steps" if is_minigrid(env) else _LIMIT) or _LONGEST_MISSION
    return Spaces(
        shape=list(seen.shape or ()),
        states=size if isinstance(seen, Discrete) else None,
        low=low,
        high=high,
        actions=actions or count,
        first_action=int(getattr(acts, "start", 0)),
        action_box=box,
        max_steps=int(limit),
    )


def _bounds(values: np.ndarray) -> Any:
    """Some environments write "no bound" as the largest float32."""
    return [value if abs(value) < 1e30 else None for value in values.astype(float).ravel().tolist()]
