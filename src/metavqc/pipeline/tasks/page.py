"""The page that holds every study's report, and its headlines as text."""

import tempfile
import textwrap
from pathlib import Path

from metavqc.pipeline.bundle import pack, unpack
from metavqc.report.page import build_page
from metavqc.store.files import read_json

HEADLINES = 3  # of each study, for the console


def run(drawn: dict[str, str], reports: str) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for study, bundle in drawn.items():
            for file, content in unpack(Path(bundle)).items():
                (folder / study / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / study / file).write_bytes(content)
        build_page({study: folder / study for study in drawn}, folder / "index.html")
        lines = []
        for study in drawn:
            headlines = read_json(folder / study / "page.json")["headlines"][:HEADLINES]
            lines += [
                f"{study}:",
                *(textwrap.fill(f"- {text}", 100, subsequent_indent="  ") for text in headlines),
                "",
            ]
        text = "\n".join([*lines, f"The report: {reports}/index.html\n"]).encode()
        return pack({"index.html": (folder / "index.html").read_bytes(), "headlines.txt": text})
