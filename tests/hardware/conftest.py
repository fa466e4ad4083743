import json
import os
import subprocess
from pathlib import Path

import pytest

from metavqc.cli import main

from .stub import Service


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its exit code, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Trains a small model of a named kind once, and returns its folder."""
    kinds = {
        "pso": "wdbc --preset paper --set evaluations=500",
        "adam": "wdbc --preset paper --optimizer adam --set settings.epochs=3",
        "tuned": "wdbc --preset tuned --set evaluations=300",
        "three": "digits --preset paper --classes 0,1,2 --set evaluations=500",
        "tuned three": "digits --optimizer cma --classes 0,1,2 --set evaluations=200",
        "control": "wdbc --preset paper --optimizer majority",
    }
    policies = {
        "grid": "MiniGrid-Empty-5x5-v0 --steps 100000 --set policy.qubits=3",
        "pole": "CartPole-v1 --steps 20000 --set device=garnet --set shots=1024",
        "swing": "Pendulum-v1 --steps 2000",
        "network": "CartPole-v1 --preset classical --steps 2000",
    }
    root = tmp_path_factory.mktemp("trained")

    def train(kind):
        if not (root / kind).exists():
            command = f"classify {kinds[kind]}" if kind in kinds else f"rl {policies[kind]}"
            with pytest.raises(SystemExit, match="0"):
                main([*command.split(), "--out", str(root / kind)])
        return root / kind

    return train


@pytest.fixture
def service(monkeypatch, tmp_path):
    """The stub, with boto3 given dummy credentials and no way to reach anything else."""
    stub = Service()
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": stub.url,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield stub
    stub.server.shutdown()
    stub.server.server_close()


@pytest.fixture(scope="session")
def braket_sdk():
    """Asks a list of (function, arguments) of braket_sdk.py, in the SDK's own environment."""
    python = os.environ.get("METAVQC_BRAKET_PYTHON")
    if not python:
        pytest.skip("set METAVQC_BRAKET_PYTHON to a Python with braket-requirements.txt installed")

    def ask(questions):
        done = subprocess.run(
            [python, "-I", Path(__file__).with_name("braket_sdk.py")],
            input=json.dumps(questions),
            capture_output=True,
            text=True,
            env={**os.environ, "AWS_EC2_METADATA_DISABLED": "true"},
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask
