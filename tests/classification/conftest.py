from pathlib import Path

import pytest

from metavqc.classification.data.prepare import prepare
from metavqc.cli import main
from metavqc.params import load_section
from metavqc.schema import nest
from metavqc.studies.classification.train import train


@pytest.fixture(scope="session")
def section():
    return load_section("classification", None)


@pytest.fixture(scope="session")
def setup(section):
    """(config, features) for a short run, from dotted settings."""
    prepared = {}

    def make(preset, method=None, changes=None, dataset="wdbc", seed=100):
        budget = {} if method in ("adam", "majority", "logistic", "svc") else {"evaluations": 300}
        changes = nest({**budget, **(changes or {})})
        config = section.resolve(preset, dataset, method, seed, changes)
        key = config.data.model_dump_json()
        if key not in prepared:
            prepared[key] = prepare(config.data, Path("absent"))
        return config, prepared[key]

    return make


@pytest.fixture(scope="session")
def trained(setup):
    return lambda *args, **kwargs: train(*setup(*args, **kwargs), None)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        printed = capsys.readouterr()
        assert bool(stop.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run
