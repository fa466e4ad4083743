"""Names the commit in each page under a folder, for `make publish`."""

import subprocess
import sys
from pathlib import Path

from metavqc.report.page import stamp

described = subprocess.run(
    ["git", "describe", "--always", "--dirty"], capture_output=True, text=True
)
if commit := described.stdout.strip():
    for page in Path(sys.argv[1]).rglob("index.html"):
        page.write_text(stamp(page.read_text(encoding="utf-8"), commit), encoding="utf-8")
