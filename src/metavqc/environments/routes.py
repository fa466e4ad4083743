"""Opens a prepared task's episodes, by the route that `recognise` found to be exact."""

from metavqc.environments.classic import BUILT_IN
from metavqc.environments.config import EnvironmentConfig
from metavqc.environments.dynamics import KernelEpisodes
from metavqc.environments.episodes import MOST_COPIES, Episodes, RealEpisodes
from metavqc.environments.spaces import Spaces
from metavqc.environments.table import Table, TableEpisodes
from metavqc.store.files import Arrays, unpack_json


def open_episodes(config: EnvironmentConfig, spaces: Spaces, prepared: Arrays) -> Episodes:
    info = unpack_json(prepared["info"])
    route = info["dynamics"]
    if route == "table":
        return TableEpisodes(Table.from_arrays(prepared), spaces)
    if route in BUILT_IN:
        return KernelEpisodes(BUILT_IN[route](), spaces)
    if route == "own":
        from metavqc.environments.recognition import own_episodes

        return own_episodes(config, spaces)
    return RealEpisodes(config, spaces, info.get("copies", MOST_COPIES))
