"""Tables as CSV and as LaTeX. In both, text stays text."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metavqc.report.spreadsheet import csv_bytes
from metavqc.report.statistics import Estimate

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
    """The first `labels` columns name a row; on display, a name is not repeated down its group."""

    rows: pd.DataFrame
    labels: int = 1

    @property
    def titles(self) -> list[str]:
        return list(self.rows)

    def shown(self) -> list[list[str]]:
        text = self.rows.map(_show)
        names = text.iloc[:, : self.labels - 1]
        text.iloc[:, : self.labels - 1] = names.mask((names == names.shift()).cummin(axis=1), "")
        return text.to_numpy().tolist()

    def numeric(self) -> list[bool]:
        return [not any(isinstance(cell, str) for cell in self.rows[title]) for title in self.rows]

    def csv(self) -> bytes:
        return csv_bytes(numbers(self.rows, " "))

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


def numbers(table: pd.DataFrame, joint: str) -> pd.DataFrame:
    """`table` with one number in a cell: an interval takes two more columns, low and high."""
    columns = {}
    for title, cells in table.items():
        columns[title] = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
        for end in "low", "high":
            ends = [getattr(cell, end, None) for cell in cells]
            if any(value is not None for value in ends):
                columns[f"{title}{joint}{end}"] = ends
    return pd.DataFrame(columns, dtype=object)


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


def _show(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, int | float):
        return str(Estimate(value, digits=0 if isinstance(value, int) else 3))
    return str(value)
