import functools
from pathlib import Path

import pytest

from metavqc.params import load_section
from metavqc.studies.rl.config import TaskSpec
from metavqc.studies.rl.prepare import prepare


@functools.cache
def _prepared(task):
    return prepare(TaskSpec.model_validate_json(task))


@pytest.fixture(scope="session")
def task():
    """task(environment, preset, optimizer, seed, **overrides) -> (config, prepared)."""
    section = load_section("rl", None)

    def build(environment, preset="paper", optimizer=None, seed=0, **overrides):
        config = section.resolve(preset, environment, optimizer, seed, overrides)
        return config, _prepared(config.task.model_dump_json())

    return build


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
