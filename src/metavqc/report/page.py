"""The report as one self-contained page."""

import base64
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from ruamel.yaml import YAML

from metavqc.store import files

STUDIES = {
    "rl": "reinforcement learning",
    "classification": "classification",
    "hardware": "hardware",
}
PARTS = {
    "results": "What won, and how sure we are",
    "papers": "How it compares with the papers",
    "making": "How it was made",
}


def build_page(folders: Mapping[str, Path], out_file: Path) -> None:
    """Writes the page from the folders that `build_study` filled, for any subset of the studies.

    Its links to CSV, LaTeX and PDF files expect each study's folder beside it, under its name.
    """
    chapters = {study: _read(Path(folders[study])) for study in STUDIES if study in folders}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, cell=_cell, yaml=_yaml)
    page = environment.get_template("page.html").render(
        chapters=chapters,
        parts=PARTS,
        missing=[name for study, name in STUDIES.items() if study not in chapters],
    )
    files.write_bytes(out_file, page.encode())


def _read(folder: Path) -> dict[str, Any]:
    chapter = files.read_json(folder / "page.json")
    for block in chapter["blocks"]:
        if block["kind"] == "figure" and not block["linked"]:
            svg = (folder / "figures" / f"{block['name']}.svg").read_bytes()
            block["image"] = base64.b64encode(svg).decode()
    return chapter


def _prose(text: str) -> Markup:
    return escape(text).replace("P_max", Markup("P<sub>max</sub>"))


def _cell(text: str) -> Markup:
    """A table cell with its interval set in lighter type."""
    if match := re.fullmatch(r"(\S+) (\[.*\])", text):
        return Markup("{} <small>{}</small>").format(*match.groups())
    return escape(text)


def _yaml(value: Any) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe")
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(value, text)
    return text.getvalue()
