"""Readies a copy of the reports for git, for `make publish`: smaller, and naming the commit."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from metavqc.report.page import stamp

IN_THE_README = "rl/figures/ranking.svg"

root = Path(sys.argv[1])
described = subprocess.run(
    ["git", "describe", "--always", "--dirty"], capture_output=True, text=True
)
for plots in list(root.rglob("plots")):  # only DVC reads these
    shutil.rmtree(plots)
for svg in set(root.rglob("*.svg")) - {root / "suite" / IN_THE_README, root / IN_THE_README}:
    svg.unlink()  # the page holds most, and each has a PDF
for page in root.rglob("index.html"):
    html = re.sub(r'<a href="[^"]*\.svg">SVG</a> · ', "", page.read_text(encoding="utf-8"))
    commit = described.stdout.strip()
    page.write_text(stamp(html, commit) if commit else html, encoding="utf-8")
