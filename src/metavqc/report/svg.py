"""Shrinks Matplotlib's SVG to about half, because the report is committed and embeds it again."""

import re
import zlib

_TAG = re.compile(r"<\w[^>]*>")  # text never matches: its angle brackets are escaped


def compact(svg: str) -> str:
    """The same picture, with shared styles, no unused names, and coordinates to 0.01 point."""
    classes: dict[str, str] = {}

    def style(match: re.Match[str]) -> str:
        # Named by content, so that two figures inlined in one page do not restyle each other.
        name = classes.setdefault(match[1], f"s{zlib.crc32(match[1].encode()):x}")
        return f' class="{name}"'

    def tag(match: re.Match[str]) -> str:
        text = re.sub(r'(?<=^<g) id="[^"]*"| transform="rotate\(-0 [^"]*"', "", match[0])
        text = re.sub(r' ([dxy]="[^"]*"|transform="translate\([^)]*)', _rounded, text)
        return re.sub(r' style="([^"]*)"', style, text)

    svg = re.sub(r"\n +", "\n", _TAG.sub(tag, svg))
    rules = "".join(f"\n.{name}{{{rule}}}" for rule, name in classes.items())
    return svg.replace("</style>", f"{rules}</style>", 1)


def _rounded(match: re.Match[str]) -> str:
    text = re.sub(r"-?\d+\.\d+", lambda number: f"{round(float(number[0]), 2):g}", match[0])
    return re.sub(r"\s*([MLCQz])\s+", r"\1", text)
