"""Lowers a policy's circuit, and tabulates its environment, once for all runs that share them."""

from typing import Any

from metavqc.store.files import array_bytes
from metavqc.studies.rl.config import TaskSpec
from metavqc.studies.rl.prepare import prepare


def run(spec: dict[str, Any]) -> bytes:
    return array_bytes(prepare(TaskSpec.parse(spec)))
