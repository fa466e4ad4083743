"""Finds a fast route for an environment's episodes, where there is one that is exact."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import classic_control, toy_text

from metavqc.environments.classic import BUILT_IN
from metavqc.environments.comparison import disagreement, start_disagreement
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.dynamics import KernelEpisodes
from metavqc.environments.episodes import Episodes, RealEpisodes
from metavqc.environments.real import is_minigrid, layers, make_env
from metavqc.environments.spaces import Spaces
from metavqc.environments.table import Table, TableEpisodes
from metavqc.environments.tabulation import tabulate_toy_text
from metavqc.errors import UserError

_HARMLESS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_TOY_TEXT = (toy_text.FrozenLakeEnv, toy_text.CliffWalkingEnv, toy_text.TaxiEnv)
_GRID_RULES = ("step", "reset", "gen_obs", "gen_obs_grid", "_reward", "place_obj")
# Episodes, and steps in each. Ours are also held by tests; a user's dynamics only by this.
_CHECK_OF_OURS, _CHECK_OF_OWN = (16, 25), (30, 1000)


def recognise(config: EnvironmentConfig, spaces: Spaces) -> tuple[str, Episodes | None]:
    """The route's name, and its episodes unless it is the real environment."""
    with make_env(config) as env:
        bare = env.unwrapped
        if not _is_unwrapped(env):
            return "real", None
        if hasattr(bare, "fast_dynamics"):
            episodes = own_episodes(config, spaces)
            with _blaming_dynamics(config):
                if found := _check(episodes, config, *_CHECK_OF_OWN):
                    raise UserError(f"{config.environment}: fast_dynamics is not exact: {found}")
            return "own", episodes
        route, fast = _built_in(bare, config, spaces)
    if fast and not _check(fast, config, *_CHECK_OF_OURS):
        return route, fast
    return "real", None


def own_episodes(config: EnvironmentConfig, spaces: Spaces) -> KernelEpisodes:
    with closing(make_env(config)) as env, _blaming_dynamics(config):
        bare: Any = env.unwrapped
        return KernelEpisodes(bare.fast_dynamics(bare), spaces)


@contextmanager
def _blaming_dynamics(config: EnvironmentConfig) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the user's code may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"{config.environment}: fast_dynamics failed: {cause}") from error


def _built_in(bare: Any, config: EnvironmentConfig, spaces: Spaces) -> tuple[str, Episodes | None]:
    for name, dynamics in BUILT_IN.items():
        if type(bare) is getattr(classic_control, dynamics.real) and _is_stock(bare):
            return name, KernelEpisodes(dynamics(), spaces)
    table = _table(bare, config, spaces)
    return "table", TableEpisodes(table, spaces) if table else None


def _table(bare: Any, config: EnvironmentConfig, spaces: Spaces) -> Table | None:
    if is_minigrid(bare):
        from minigrid.minigrid_env import MiniGridEnv

        from metavqc.environments.grids import tabulate_grid

        if _keeps_rules(bare, MiniGridEnv, _GRID_RULES):
            return tabulate_grid(bare, spaces.max_steps)
    elif any(_keeps_rules(bare, kind) for kind in _TOY_TEXT):
        with make_env(config) as twin:  # FrozenLake can draw a new map for each copy
            fixed = vars(twin.unwrapped)["P"] == bare.P
        if fixed and not getattr(bare, "fickle_passenger", False):  # whose moves are not in P
            return tabulate_toy_text(bare, spaces.max_steps)
    return None


def _is_unwrapped(env: gymnasium.Env) -> bool:
    """Whether no wrapper can change an episode, and no method of one has been replaced."""
    harmless: tuple[type, ...] = _HARMLESS
    if is_minigrid(env):
        from minigrid.wrappers import ImgObsWrapper

        harmless += (ImgObsWrapper,)
    *around, _ = layers(env)
    return all(type(layer) in harmless and _keeps_rules(layer, type(layer)) for layer in around)


def _keeps_rules(env: Any, kind: type, rules: tuple[str, ...] = ("step", "reset")) -> bool:
    return isinstance(env, kind) and all(
        getattr(getattr(env, rule), "__func__", None) is getattr(kind, rule) for rule in rules
    )


def _is_stock(bare: Any) -> bool:
    """Whether it has the attributes of one made with no options, however it came by them."""
    with type(bare)() as stock:
        ours, theirs = vars(bare), vars(stock)
    names = (ours.keys() | theirs.keys()) - {"spec"}
    return all(n in ours and n in theirs and np.array_equal(ours[n], theirs[n]) for n in names)


def _check(fast: Episodes, config: EnvironmentConfig, episodes: int, steps: int) -> str | None:
    rng = np.random.default_rng(0)
    keys = rng.integers(2**63, size=episodes, dtype=np.uint64)
    with RealEpisodes(config, fast.spaces) as real:
        found = disagreement(fast, real, lambda _: fast.spaces.random_actions(rng, 1), keys, steps)
        if not found and isinstance(fast, KernelEpisodes):
            return start_disagreement(fast, real)
    return found
