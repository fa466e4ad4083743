"""Writes a study's files, and lists in page.json what the page shows of them."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from matplotlib.figure import Figure

from metavqc.report import figures, words
from metavqc.report.groups import Stored
from metavqc.report.tables import Table, Value, csv_bytes
from metavqc.store import files, runs

T = TypeVar("T")
# What won; how it compares with the papers; how it was made.
Part = Literal["results", "papers", "making"]

# For `dvc plots`, whose own line templates would join every series of a file into one line.
_CURVES_TEMPLATE = {
    "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
    "data": {"values": "<DVC_METRIC_DATA>"},
    "title": "<DVC_METRIC_TITLE>",
    "facet": {"field": "panel", "type": "nominal", "title": None},
    "columns": 2,
    "resolve": {"scale": {"x": "independent", "y": "independent"}},
    "spec": {
        "width": 300,
        "height": 200,
        "mark": {"type": "line", "tooltip": True},
        "encoding": {
            "x": {"field": "<DVC_METRIC_X>", "type": "quantitative"},
            "y": {"field": "<DVC_METRIC_Y>", "type": "quantitative", "scale": {"zero": False}},
            "color": {"field": "series", "type": "nominal"},
            "strokeDash": {"field": "rev", "type": "nominal"},
        },
    },
}


class Writer:
    """One study's folder. Sentences, tables and figures reach the page in the order given."""

    def __init__(self, study: str, title: str, inputs: Mapping[str, Any], out: Path) -> None:
        self._study, self._title, self._inputs, self._out = study, title, inputs, out
        folders = sorted(map(str, inputs["runs"]))
        self.runs = [Stored(folder, runs.read_record(Path(folder))) for folder in folders]
        self._numbers = {folder: number for number, folder in enumerate(folders, 1)}
        self._headlines: list[str] = []
        self._blocks: list[dict[str, Any]] = []

    def headlines(self, sentences: Iterable[str]) -> None:
        self._headlines += sentences

    def text(
        self, part: Part, sentences: Iterable[str], lead: str, *, bullets: bool = False
    ) -> None:
        """A paragraph or a list, which `lead` opens in bold."""
        if items := list(sentences):
            kind = "list" if bullets else "text"
            self._blocks.append({"part": part, "kind": kind, "lead": lead, "sentences": items})

    def table(
        self,
        part: Part,
        name: str,
        title: str,
        caption: str,
        table: Table,
        sources: Iterable[Stored],
        *,
        folded: bool = False,
    ) -> None:
        if not table.rows:
            return
        label = f"{self._study}-{name}".replace("_", "-")
        files.write_bytes(self._out / f"tables/{name}.csv", table.csv())
        files.write_bytes(
            self._out / f"tables/{name}.tex", table.latex(f"{title}. {caption}", label)
        )
        block = self._exhibit(part, "table", name, title, caption, sources, folded)
        if not block["linked"]:
            block.update(titles=table.titles, rows=table.shown(), numeric=table.numeric())

    def figure(
        self,
        part: Part,
        name: str,
        title: str,
        caption: str,
        draw: Callable[[], Figure],
        sources: Iterable[Stored],
        *,
        folded: bool = False,
    ) -> None:
        for extension, content in figures.render(draw).items():
            files.write_bytes(self._out / f"figures/{name}.{extension}", content)
        self._exhibit(part, "figure", name, title, caption, sources, folded)

    def summary(
        self,
        cells: Iterable[T],
        columns: Mapping[str, Callable[[T], Value]],
        names: Sequence[str],
        scores: Sequence[str],
        *,
        bars: str,
    ) -> None:
        """summary.csv, and its `scores` columns under its `names` as metrics and as a bar plot."""
        rows: list[dict[str, Any]] = [
            {k: get(cell) for k, get in columns.items()} for cell in cells
        ]
        self._csv("summary.csv", list(columns), (row.values() for row in rows))
        lines = [[" ".join(row[n] for n in names), *(row[s] for s in scores)] for row in rows]
        self._csv(f"plots/{bars}.csv", ["cell", *scores], lines)
        metrics: dict[str, Any] = {}
        for row in rows:
            leaf = functools.reduce(
                lambda tree, name: tree.setdefault(row[name], {}), names, metrics
            )
            # More digits would only clutter `dvc metrics diff`.
            leaf.update({score: round(row[score], 4) for score in scores if row[score] is not None})
        files.write_json(self._out / "metrics.json", metrics)

    def curves(
        self, name: str, axes: tuple[str, str], curves: Mapping[tuple[str, str], Sequence[Any]]
    ) -> None:
        """A file for `dvc plots` from (x, y) by panel and series."""
        rows = (
            [*key, *(float(f"{value:.5g}") for value in point)]
            for key, curve in curves.items()
            for point in zip(*curve, strict=True)
        )
        self._csv(f"plots/{name}.csv", ["panel", "series", *axes], rows)

    def finish(self) -> None:
        """Writes the page's content. Call it last."""
        verdicts = {str(run): said for run, said in self._inputs.get("verdicts", {}).items()}
        self.text("making", _verification(list(verdicts.values())), "Verification")
        chapter = {
            "title": self._title,
            "headlines": self._headlines,
            "blocks": self._blocks,
            "runs": list(self._numbers),
            "absent": self._inputs.get("absent", {}),
            "parameters": self._inputs.get("section", {}),
            "provenance": self._inputs.get("provenance", {}),
        }
        files.write_json(self._out / "plots/curves.json", _CURVES_TEMPLATE)
        files.write_bytes(self._out / "page.json", json.dumps(chapter).encode())

    def _csv(self, name: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        files.write_bytes(self._out / name, csv_bytes(header, rows))

    def _exhibit(
        self,
        part: Part,
        kind: str,
        name: str,
        title: str,
        caption: str,
        sources: Iterable[Stored],
        folded: bool,
    ) -> dict[str, Any]:
        block = {
            "part": part,
            "kind": kind,
            "name": name,
            "title": title,
            "caption": caption,
            "folded": folded,
            # Times differ on every rerun. The page only links to them, and so stays the same.
            "linked": "seconds" in name,
            "runs": _ranges({self._numbers[run.folder] for run in sources}),
        }
        self._blocks.append(block)
        return block


def _ranges(numbers: set[int]) -> str:
    """{1, 2, 3, 7} as "1–3, 7"."""
    groups = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in group] for _, group in groups]
    return ", ".join(f"{s[0]}–{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def _verification(verdicts: list[dict[str, Any]]) -> list[str]:
    failed = [verdict["detail"] for verdict in verdicts if not verdict["ok"]]
    if failed:
        return [f"{len(failed):,} of {words.counted(len(verdicts), 'run')} FAILED: {failed[0]}"]
    if not verdicts:
        return []
    count = words.counted(len(verdicts), "run")
    return [
        f"Stored champions were replayed, the circuits on qsim: {count} passed, and none failed."
    ]
