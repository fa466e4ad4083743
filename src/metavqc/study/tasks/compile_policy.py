"""Lowers a policy's circuit, and tabulates its environment, once for all runs that share them."""

from typing import Any

from metavqc.rl.config import TaskSpec
from metavqc.rl.prepare import prepare
from metavqc.store.files import array_bytes


def run(spec: dict[str, Any]) -> bytes:
    return array_bytes(prepare(TaskSpec.parse(spec)))
