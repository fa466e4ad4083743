"""Turns a data set into angles."""

from typing import Any

from metavqc.classification.data.prepare import prepare
from metavqc.classification.data.spec import FeatureSpec
from metavqc.layout import RAW
from metavqc.store.files import array_bytes


def run(spec: dict[str, Any]) -> bytes:
    # Every training job reads this file, and angles hardly compress.
    return array_bytes(prepare(FeatureSpec.parse(spec), RAW), compress=False)
