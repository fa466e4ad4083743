"""Replays a study's new champions on qsim, and gathers every verdict."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

from metavqc.errors import UserError
from metavqc.store import files
from metavqc.store.runs import RECORD

SHOWN = 5


def run(verifier: str, version: str, runs: list[str], features: dict[str, str]) -> bytes:
    """A verdict lies in its run's folder, named after that run and the verifier's `version`."""
    read_features = lru_cache(maxsize=4)(files.read_arrays)
    verdicts = {}
    for name in runs:
        folder = Path(name)
        key = files.checksum(version.encode() + (folder / RECORD).read_bytes())[:16]
        stored = folder / f"verdict-{key}.json"
        if stored.exists():
            verdicts[name] = files.read_json(stored)
            continue
        data = [read_features(Path(features[name]))] if features else []
        verdicts[name] = verdict = import_module(verifier).verify(folder, *data)
        print(f"{name}: {verdict['detail']}", flush=True)
        if verdict["ok"]:
            for earlier in [*folder.glob("verdict-*.json"), *folder.glob(".verdict-*")]:
                earlier.unlink()
            files.write_json(stored, verdict)
    failed = [f"{name} ({said['detail']})" for name, said in verdicts.items() if not said["ok"]]
    if failed:
        raise UserError(
            f"qsim disagrees on {len(failed)} of {len(runs)} champions: {'; '.join(failed[:SHOWN])}"
        )
    return files.json_bytes(verdicts)
