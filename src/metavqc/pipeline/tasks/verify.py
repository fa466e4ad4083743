"""Replays a study's new champions on qsim, and gathers every verdict."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

from metavqc.errors import UserError
from metavqc.pipeline import unsaved
from metavqc.store import files
from metavqc.store.runs import RECORD

SHOWN = 5


def verdict_path(folder: Path, version: str) -> Path:
    """A verdict lies in its run's folder, named after that run and the verifier's code."""
    key = files.checksum(version.encode() + (folder / RECORD).read_bytes())
    return folder / f"verdict-{key[:16]}.json"


def run(verifier: str, version: str, runs: list[str], features: dict[str, str]) -> bytes:
    read_features = lru_cache(maxsize=4)(files.read_arrays)
    verdicts = {}
    for name in runs:
        folder = Path(name)
        stored = verdict_path(folder, version)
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
            unsaved.keep(stored)
    failed = [f"{name} ({said['detail']})" for name, said in verdicts.items() if not said["ok"]]
    if failed:
        raise UserError(
            f"qsim disagrees on {len(failed)} of {len(runs)} champions: {'; '.join(failed[:SHOWN])}"
        )
    return files.json_bytes(verdicts)
