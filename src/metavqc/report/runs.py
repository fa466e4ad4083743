"""A study's runs as one table, runs.csv, from which its report is computed."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from metavqc.report import spreadsheet
from metavqc.store.runs import read_curve, read_record

Row = dict[str, Any]
SPLIT_SCORES = ("accuracy", "balanced_accuracy", "auc", "samples")
# The columns that tell runs apart, beside the seed and the fold. They are text whatever they hold.
KEYS = {
    "rl": ["preset", "environment", "optimizer", "method", "sweep"],
    "classification": ["preset", "dataset", "method", "reading", "sweep"],
    "hardware": ["dataset", "device", "kind", "preset", "method", "sweep"],
}


def collect(study: str, folders: Iterable[str | Path]) -> pd.DataFrame:
    """A row for each run, in the order given. A hardware run has one for each device and setting.

    `sweep` holds a run's swept settings as JSON, and each of them has a column too.
    """
    rows = [
        {"run": str(folder), **row}
        for folder in folders
        for row in _ROWS[study](read_record(Path(folder)))
    ]
    return pd.DataFrame(rows, columns=None if rows else ["run", "seed", *KEYS[study]])


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The content of runs.csv, with every digit."""
    return spreadsheet.csv_bytes(table, digits=None)


def read(study: str, path: str | Path) -> pd.DataFrame:
    return spreadsheet.read_csv(path, text=["run", "title", *KEYS[study]])


def curve(folder: str) -> dict[str, list[float]]:
    """The columns of a run's curve.csv."""
    return read_curve(Path(folder), read_record(Path(folder)))


def _rl(record: Row) -> Iterator[Row]:
    config = record["config"]
    yield {
        "seed": config["seed"],
        "preset": config["preset"],
        "environment": config["task"]["environment"],
        "optimizer": config["optimizer"],
        "method": config.get("method") or config["optimizer"],
        **_sweep(config),
        "p_max": record["train_best"],
        **_pick(record, "held_out", "held_out_episodes", "random_actions"),
        **_pick(record, "best_possible", "threshold"),
        "parameters": record.get("parameters", record.get("weights")),
        **_pick(record, "two_qubit_gates"),
        "encoding": config["task"]["policy"]["encoding"],
        "entangle": config.get("entangle", True),
        **_pick(config, "steps", "seconds"),
        **{f"spent_{unit}": record[unit] for unit in ("steps", "episodes", "evaluations")},
    }


def _classification(record: Row) -> Iterator[Row]:
    config, data = record["config"], record["config"]["data"]
    name = Path(data["dataset"]).stem
    yield {
        **_pick(config, "seed", "preset"),
        "dataset": name,
        "method": config["method"],
        "reading": config["reading"] or "",
        "fold": data.get("fold"),
        **_sweep(config),
        **{f"{s}_{name}": record[s][name] for s in ("val", "test") for name in SPLIT_SCORES},
        **_pick(record, "train_best", "train_samples", "parameters", "two_qubit_gates"),
        **_pick(record, "qubits", "gates", "effective_gates"),
        "features_read": None if config["control"] else len(record["features_read"]),
        "title": record.get("dataset", name),
        "public": record.get("public", data["dataset"] == name),
        **_pick(config, "optimizer", "control"),
        "entangle": config.get("entangle", True),
        "spent_evaluations": record["evaluations"],
    }


def _hardware(record: Row) -> Iterator[Row]:
    for result in record["results"]:
        row = _pick(record, "seed", "dataset", "preset", "method") | result
        scalars = {key: value for key, value in row.items() if not isinstance(value, list | dict)}
        yield scalars | {"sweep": row["sweep"] or ""}


def _sweep(config: Row) -> Row:
    swept = dict(sorted(config.get("sweep", {}).items()))
    return {"sweep": json.dumps(swept) if swept else "", **swept}


def _pick(source: Row, *keys: str) -> Row:
    return {key: source.get(key) for key in keys}


_ROWS = {"rl": _rl, "classification": _classification, "hardware": _hardware}
