"""The style that every figure shares, a grid measured in inches, and repeatable SVG and PDF."""

import io
import math
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator
from matplotlib.transforms import Bbox

from metavqc.report.statistics import Curve, Estimate
from metavqc.report.svg import compact

WIDTH = 7.0  # inches: the text width of a two-column paper
INK, MUTED, FAINT = "#1a1a1a", "#666666", "#c4c4c4"
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place saves measuring every tick label
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9e9e9",
    "grid.linewidth": 0.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "text.hinting": "none",  # so that text is measured as wide as the vector formats draw it
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "metavqc",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}

_DASHES: list[Any] = ["-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2))]
# Okabe and Ito's colours, then Paul Tol's muted ones: (colour, marker, dash).
_STYLES = {
    "sa": ("#E69F00", "s", 0),
    "pso": ("#0072B2", "o", 0),
    "aco": ("#009E73", "^", 1),
    "ts": ("#CC79A7", "v", 2),
    "hs": ("#56B4E9", "D", 1),
    "ga": ("#D55E00", "P", 2),
    "cma": ("#332288", "X", 1),
    "spsa": ("#999933", "<", 3),
    "hybrid": ("#882255", ">", 0),
    "adam": ("#117733", "p", 2),
    "random": ("#808080", "h", 3),
    "majority": ("#000000", "d", 3),
    "logistic": ("#000000", "s", 1),
    "svc": ("#000000", "^", 2),
    "classical": ("#000000", "*", 0),
}
_SPARE_COLOURS = ["#44AA99", "#AA4499", "#997700", "#CC6677", "#663333", "#225555"]


def style(optimizer: str, variant: int = 0) -> dict[str, Any]:
    """An optimizer's colour, marker and dash, the same in every figure of every study.

    `variant` tells apart, by dash and a hollow marker, several methods that use one optimizer.
    """
    if optimizer not in _STYLES:
        return spare_style(zlib.crc32(optimizer.encode()) + 6 * variant)
    colour, marker, dash = _STYLES[optimizer]
    plain = {"color": colour, "marker": marker, "linestyle": _DASHES[(dash + variant) % 4]}
    return {**plain, "mfc": "white"} if variant % 2 else plain


def spare_style(number: int) -> dict[str, Any]:
    """A style in a colour that no built-in optimizer has."""
    colour, marker, dash = _SPARE_COLOURS[number % 6], "s^Dvo"[number % 5], _DASHES[number % 4]
    return {"color": colour, "marker": marker, "linestyle": dash}


def grid(
    rows: int,
    columns: int,
    height: float,
    *,
    left: float = 0.55,
    gap: tuple[float, float] = (0.55, 0.6),
    width: float = WIDTH,
) -> tuple[Figure, np.ndarray]:
    """Panels that are `height` inches high, `gap` inches apart across and down."""
    panel = (width - left - 0.1 - gap[0] * (columns - 1)) / columns
    total = rows * height + (rows - 1) * gap[1] + 0.8
    figure = Figure(figsize=(width, total))
    spacing = {
        "left": left / width,
        "right": 1 - 0.1 / width,
        "bottom": 0.5 / total,
        "top": 1 - 0.3 / total,
        "wspace": gap[0] / panel,
        "hspace": gap[1] / height,
    }
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)


def panels(
    counts: Sequence[int], across: int, height: float, **spacing: Any
) -> tuple[Figure, list[Axes]]:
    """Blocks of `counts` panels. Each block starts a row, and a row holds at most `across`."""
    columns = min(max(counts), across)
    rows = [math.ceil(count / columns) for count in counts]
    width = WIDTH * min(1, (columns + 0.3) / min(across, 3))  # few panels are not stretched
    figure, axes = grid(sum(rows), columns, height, width=width, **spacing)
    used = []
    for block, count in zip(np.split(axes, np.cumsum(rows)), counts, strict=False):
        used += list(block.flat[:count])
        for spare in block.flat[count:]:
            spare.remove()
    return figure, used


def is_leftmost(axes: Axes) -> bool:
    place = axes.get_subplotspec()
    return place is None or place.is_first_col()


def label_below(figure: Figure, label: str) -> None:
    """One x label, centred under all panels."""
    figure.text(*_below(figure), label, ha="center", va="top")


def fit_to_lines(axes: Axes) -> None:
    """Sets the y range by the lines alone, as one wide band would flatten them all."""
    values = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    pad = 0.07 * np.ptp(values) or 0.05
    axes.set_ylim(values.min() - pad, values.max() + pad)


def legend(figure: Figure, entries: Mapping[str, Artist], columns: int = 5) -> None:
    """One legend under all panels."""
    figure.legend(
        list(entries.values()),
        [short(label, 44) for label in entries],
        loc="upper center",
        bbox_to_anchor=_below(figure),
        ncols=columns,
        handlelength=2.8,
        columnspacing=1.3,
    )


def _below(figure: Figure) -> tuple[float, float]:
    """The place under the middle of the panels that clears the last one's labels."""
    box = Bbox.union([axes.get_position() for axes in figure.axes])
    last = figure.axes[-1].get_tightbbox() or figure.axes[-1].bbox
    return (box.x0 + box.x1) / 2, (last.y0 / figure.dpi - 0.05) / figure.get_figheight()


def short(text: str, length: int = 26) -> str:
    text = " ".join(text.split()).replace("P_max", "Pₘₐₓ")
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 + 1 :]}"


def log_axis(axes: Axes) -> None:
    """A logarithmic x axis labelled 0.1, 10, 1k, 1M."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda x, _: EngFormatter(sep="")(x) if x >= 1 else f"{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    low, high = axes.get_xlim()
    if high < 30 * low:
        axes.set_xticks([float(f"{tick:.2g}") for tick in np.geomspace(low, high, 5)[1:-1]])


def dot(axes: Axes, row: float, estimate: Estimate, style: Mapping[str, Any]) -> None:
    """A marker with its interval."""
    down, up = estimate.margins
    style = {**style, "linestyle": "-", "markevery": [1], "solid_capstyle": "butt"}
    axes.plot([estimate.value - down, estimate.value, estimate.value + up], [row] * 3, **style)


def band(axes: Axes, curve: Curve, style: Mapping[str, Any]) -> Artist:
    """A line with a few markers, over its shaded interval."""
    x, centre, margin = curve
    if margin.any():
        axes.fill_between(
            x, centre - margin, centre + margin, color=style["color"], alpha=0.1, lw=0
        )
    offset = len(axes.lines) * 3 % 13 if len(x) > 13 else 0  # so that markers do not pile up
    return axes.plot(x, centre, **style, markevery=(offset, 13), markersize=3.5)[0]


def render(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """The figure by file extension, cropped to all that it draws, with no date in it."""
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    rendered = {}
    # "default" first, so that a user's matplotlibrc changes nothing.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The SVG keeps such a character as text, for the viewer's fonts to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw()
        box = figure.get_tightbbox().padded(0.08)
        for extension, metadata in undated.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, bbox_inches=box, metadata=metadata, dpi=100)
            rendered[extension] = buffer.getvalue()
    return {**rendered, "svg": compact(rendered["svg"].decode()).encode()}
