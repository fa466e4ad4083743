import sys
import types

import pytest

from metavqc.environments.config import EnvironmentConfig


@pytest.fixture
def named(monkeypatch):
    """named(maker or id, **settings) -> the config of that environment."""
    module = types.ModuleType("own")
    monkeypatch.setitem(sys.modules, "own", module)

    def config(maker, **settings):
        module.make = maker
        name = maker if isinstance(maker, str) else "own:make"
        return EnvironmentConfig(environment=name, **settings)

    return config
