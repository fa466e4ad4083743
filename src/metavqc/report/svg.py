"""Shrinks Matplotlib's SVG to about a third, and cuts it into panels for the page."""

import re
import zlib
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np
from matplotlib.transforms import Bbox

_TAG = re.compile(r"<\w[^>]*>")  # text never matches: its angle brackets are escaped
_MOVED_TEXT = re.compile(r'^(<text.*) transform="translate\((\S+) (\S+)\)">')
_POINTS = 72  # in an inch


def compact(svg: str) -> str:
    """The same picture, with shared styles, no unused names, and coordinates to 0.1 point."""
    classes: dict[str, str] = {}

    def style(match: re.Match[str]) -> str:
        # Named by content, so that two figures inlined in one page do not restyle each other.
        name = classes.setdefault(match[1], f"s{zlib.crc32(match[1].encode()):x}")
        return f' class="{name}"'

    def tag(match: re.Match[str]) -> str:
        text = re.sub(r'(?<=^<g) id="(?!axes_)[^"]*"| transform="rotate\(-0 [^"]*"', "", match[0])
        text = re.sub(r' ([dxy]="[^"]*"|transform="translate\([^)]*)', _rounded, text)
        text = _MOVED_TEXT.sub(r'\1 x="\2" y="\3">', text)
        return re.sub(r' style="([^"]*)"', style, text)

    svg = re.sub(r"\n +", "\n", _TAG.sub(tag, svg))
    # The axes keep their groups, by which `split` finds them.
    svg = re.sub(r"<g>\n((?:<(?:text.*</text|path[^>]*/|use[^>]*/)>\n)+)</g>\n", r"\1", svg)
    svg = re.sub(r'(?:<path d="[^"]*"( class="\w+"/>\n))(?:<path d="[^"]*"\1)+', _joined, svg)
    svg = re.sub(r'(?:<text( class="\w+") .*\n)(?:<text\1 .*\n){2,}', _grouped, svg)
    rules = "".join(f"\n.{name}{{{rule}}}" for rule, name in classes.items())
    return svg.replace("</style>", f"{rules}</style>", 1)


def split(svg: str, boxes: Sequence[Bbox]) -> list[dict[str, Any]]:
    """The markup and viewBox of each axes, from their boxes in inches. HTML needs no namespaces.

    The first also holds the styles and clip paths of all, so they must share a page.
    """
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    height = float(root.attrib["viewBox"].split()[3])
    panels: list[dict[str, Any]] = []
    for group, box in zip(root.findall("g/g"), boxes, strict=True):
        del group.attrib["id"]  # every figure has the same
        left, bottom, across, down = (_POINTS * inches for inches in box.bounds)
        parts = [group] if panels else [*root.findall("defs"), group]
        panels.append(
            {
                "markup": "".join(ElementTree.tostring(part, "unicode") for part in parts),
                "box": [round(n, 1) for n in (left, height - bottom - down, across, down)],
            }
        )
    return panels


def _joined(paths: re.Match[str]) -> str:
    """Neighbouring paths of one style, as one."""
    return '<path d="' + "".join(re.findall(r'd="([^"]*)"', paths[0])) + '"' + paths[1]


def _grouped(texts: re.Match[str]) -> str:
    """Neighbouring texts of one style, which is then named once."""
    return f"<g{texts[1]}>\n{texts[0].replace(f'<text{texts[1]}', '<text')}</g>\n"


def _rounded(match: re.Match[str]) -> str:
    text = re.sub(r"-?\d+\.\d+", lambda number: f"{round(float(number[0]), 1):g}", match[0])
    text = re.sub(r"\s*([MLCQz])\s+", r"\1", text)
    return re.sub(r"M[-\d. ]+(L[-\d. ]+)+", _relative, text).replace("\n", "")


def _relative(line: re.Match[str]) -> str:
    """A broken line by its steps, which are shorter to write than its points."""
    start, *_ = points = line[0][1:].split("L")
    steps = np.diff(np.array([point.split() for point in points], float), axis=0)
    text = " ".join(f"{round(step, 1):zg}" for step in steps.ravel().tolist())
    return f"M{start}l" + re.sub(r"\b0\.", ".", text).replace(" -", "-")
