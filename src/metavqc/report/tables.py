"""Tables as CSV and as LaTeX. In both, text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from metavqc.report.statistics import Estimate

Value = str | int | float | Estimate | None
Row = Mapping[str, Value]

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+\.?\d*")
_PAGE_ROWS = 40  # a longer table breaks across pages
_LATEX = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    # Braces stop ligatures, and stop \\ from reading the next row's first character as its own.
    **{char: f"{{{char}}}" for char in "[*-`"},
    "–": "--",
    "−": "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "µ": r"$\mu$",
    **{char: char for char in "ßæÆøØłŁœŒ"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


@dataclass(frozen=True)
class Table:
    """Rows that share their keys, which are the column titles.

    The first `labels` columns name a row; on display, a name is not repeated down its group.
    """

    rows: Sequence[Row]
    labels: int = 1

    @property
    def titles(self) -> list[str]:
        """The columns that hold anything."""
        return [key for key in self.rows[0] if any(row[key] is not None for row in self.rows)]

    def shown(self) -> list[list[str]]:
        titles, lines = self.titles, []
        above: list[str] = []
        for row in self.rows:
            line = [_show(row[title]) for title in titles]
            same = next(
                (i for i in range(self.labels - 1) if line[: i + 1] != above[: i + 1]),
                self.labels - 1,
            )
            lines.append([""] * same + line[same:])
            above = line
        return lines

    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[t], str) for row in self.rows) for t in self.titles]

    def csv(self) -> bytes:
        """An interval takes two more columns, so that every cell is one number."""
        columns: dict[str, list[Any]] = {}
        for title in self.titles:
            cells = [row[title] for row in self.rows]
            columns[title] = [c.value if isinstance(c, Estimate) else c for c in cells]
            for end in ("low", "high"):
                ends = [getattr(cell, end, None) for cell in cells]
                if any(value is not None for value in ends):
                    columns[f"{title} {end}"] = ends
        return csv_bytes(list(columns), zip(*columns.values(), strict=True))

    def latex(self, caption: str, label: str) -> bytes:
        layout = "".join("r" if numeric else "l" for numeric in self.numeric())
        head = [r"\toprule", " & ".join(map(_latex_title, self.titles)) + r" \\", r"\midrule"]
        body: list[str] = []
        for line in self.shown():
            if body and line[0] and self.labels > 1:
                body.append(r"\addlinespace")
            body.append(" & ".join(map(latex_text, line)) + r" \\")
        caption = rf"\caption{{{_symbols(latex_text(caption))}}}\label{{tab:{label}}}"
        parts = []
        # A float for each page, since a longtable cannot be scaled to the line.
        for start in range(0, len(body), _PAGE_ROWS):
            parts += [
                r"\begin{table*}\centering\small\setlength{\tabcolsep}{4pt}",
                caption if start == 0 else rf"Table~\ref{{tab:{label}}}, continued\par",
                r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{layout}}}",
                *head,
                *body[start : start + _PAGE_ROWS],
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table*}",
            ]
        return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *parts, ""]).encode()


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([map(csv_cell, row) for row in (header, *rows)])
    return text.getvalue().encode()


def latex_text(text: str) -> str:
    """`text` for pdfLaTeX. A character that its default fonts lack is shown by its code point."""
    return "".join(map(_latex_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex_character(char: str) -> str:
    if char in _LATEX or (char.isascii() and char.isprintable()):
        return _LATEX.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(char):04X})"


def _latex_title(title: str) -> str:
    """A title on two lines where that makes its column narrower."""
    spaces = [match.start() for match in re.finditer(" ", title)]
    if len(title) < 12 or not spaces:
        return _symbols(latex_text(title))
    cut = min(spaces, key=lambda space: abs(space - len(title) / 2))
    top, bottom = (_symbols(latex_text(half)) for half in (title[:cut], title[cut:]))
    return rf"\shortstack{{{top}\\{bottom}\strut}}"


def _symbols(latex: str) -> str:
    return latex.replace(r"P\_max", r"$P_{\max}$")


def _show(value: Value) -> str:
    if value is None:
        return "–"
    if isinstance(value, int | float):
        return str(Estimate(value, digits=0 if isinstance(value, int) else 3))
    return str(value)


def csv_cell(value: Any) -> Any:
    """`value` as a spreadsheet should get it: floats without noise, and text never a formula."""
    if isinstance(value, float):
        return float(f"{value:z.8g}")
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"  # a spreadsheet would run it
    return value
