"""The page that holds every study's report."""

import tempfile
from pathlib import Path

from metavqc.pipeline.bundle import pack, unpack
from metavqc.report.page import build_page


def run(drawn: dict[str, str]) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for study, bundle in drawn.items():
            for file, content in unpack(Path(bundle)).items():
                (folder / study / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / study / file).write_bytes(content)
        build_page({study: folder / study for study in drawn}, folder / "index.html")
        return pack({"index.html": (folder / "index.html").read_bytes()})
