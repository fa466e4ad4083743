"""The files of a finished tuning search."""

import csv
import io
import json
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from metavqc.store.files import json_bytes
from metavqc.tuning.plan import BUDGET, Search, as_block

BEST, TRIALS, RESULT = "best.yaml", "trials.csv", "tuning.json"


def result_files(result: Mapping[str, Any]) -> dict[str, bytes]:
    """Contents by file name. Write them in order, so that the last marks a complete folder."""
    search, trials = Search.parse(result["search"]), result["trials"]
    return {
        BEST: _fragment(search, trials[result["best"]]["values"]),
        TRIALS: _table(search, trials),
        RESULT: json_bytes(result),
    }


def _fragment(search: Search, values: dict[str, Any]) -> bytes:
    """The optimizer's settings, and whatever else differs from the preset but for the budget."""
    base, best = search.base, as_block(search.config(values))
    block = {k: v for k, v in _changes(best, as_block(base)).items() if k not in BUDGET}
    environments = {base.task.environment: {**block, "settings": best["settings"]}}
    yaml, text = YAML(), io.BytesIO()
    text.write(b"# Merge into params.yaml, after any pattern that matches this environment.\n")
    yaml.dump({"rl": {"presets": {base.preset: {"environments": environments}}}}, text)
    return text.getvalue()


def _changes(new: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _changes(value, old[key]) if isinstance(old.get(key), Mapping) else value
        for key, value in new.items()
        if key not in old or value != old[key]
    }


def _table(search: Search, trials: list[dict[str, Any]]) -> bytes:
    """Best first. Trial 0 is the preset as it stands, with empty cells if it is off the grid."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["trial", *search.space, "validation", *(f"seed_{s}" for s in search.seeds)])
    for i, trial in sorted(enumerate(trials), key=lambda row: -row[1]["validation"]):
        values = trial["values"]
        cells = [json.dumps(values[key]) if values else "" for key in search.space]
        table.writerow([i, *cells, trial["validation"], *trial["by_seed"]])
    return text.getvalue().encode()
