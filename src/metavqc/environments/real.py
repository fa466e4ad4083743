"""Makes the real Gymnasium environment of a task."""

import inspect
import os
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.spaces import Dict
from gymnasium.wrappers import TimeLimit

from metavqc.environments.config import EnvironmentConfig
from metavqc.errors import UserError
from metavqc.plugins import is_plugin, load_plugin, search_working_folder

DEFAULT_MAX_STEPS = 1000  # where the environment has no limit of its own
_LIMIT = "_max_episode_steps"  # of Gymnasium's TimeLimit
_LONGEST_MISSION = 100_000  # BabyAI sets a limit of its own at each reset


def make_env(config: EnvironmentConfig) -> gymnasium.Env:
    """The environment, with a time limit and, for MiniGrid, the image alone as its observation."""
    if "minigrid" in config.environment.lower() or "babyai" in config.environment.lower():
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import minigrid  # noqa: F401 (registers its environments)
    env = _construct(config, {})
    if is_minigrid(env):
        from minigrid.wrappers import ImgObsWrapper

        # MiniGrid's reward depends on its own limit, so a wrapper's would not do.
        own = {"agent_view_size": config.view_size, "max_steps": config.max_steps}
        if own := {key: value for key, value in own.items() if value}:
            env.close()
            if clash := [key for key in own if key in config.options]:
                raise UserError(
                    f"options.{clash[0]}: set {clash[0].removeprefix('agent_')} instead"
                )
            env = _construct(config, own)
        seen = env.observation_space
        return ImgObsWrapper(env) if isinstance(seen, Dict) and "image" in seen.spaces else env
    if config.view_size:
        env.close()
        raise UserError(f"view_size is for MiniGrid, and {config.environment} is not one")
    limits = [layer for layer in layers(env) if isinstance(layer, TimeLimit)]
    for limit in limits if config.max_steps else []:
        setattr(limit, _LIMIT, config.max_steps)
    return env if limits else TimeLimit(env, config.max_steps or DEFAULT_MAX_STEPS)


def _construct(config: EnvironmentConfig, more: dict[str, Any]) -> gymnasium.Env:
    options = {**config.options, **more}
    maker = _maker(config)
    try:
        if maker:
            env = maker(**options)
        else:
            search_working_folder()  # for the module in module:Id-v0
            env = gymnasium.make(config.environment, disable_env_checker=True, **options)
    except Exception as error:  # constructors refuse their options in many ways
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise UserError(f"cannot make the environment {config.environment}: {cause}") from error
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"{config.environment} gave {type(env).__name__}, not a gymnasium.Env")
    return env


def _maker(config: EnvironmentConfig) -> Any:
    # Gymnasium has a form of its own with a colon, module:Id-v0, which no object's name can match.
    own = is_plugin(config.environment) and "-" not in config.environment
    return load_plugin(config.environment) if own else None


def layers(env: gymnasium.Env) -> Iterator[Any]:
    """Each wrapper from the outside in, then the bare environment."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


def is_minigrid(env: gymnasium.Env) -> bool:
    return any(kind.__name__ == "MiniGridEnv" for kind in inspect.getmro(type(env.unwrapped)))


def step_limit(env: Any) -> int:
    limits = [getattr(layer, _LIMIT) for layer in layers(env) if isinstance(layer, TimeLimit)]
    if is_minigrid(env):
        limits.append(env.unwrapped.max_steps or _LONGEST_MISSION)
    return int(min(limits))
