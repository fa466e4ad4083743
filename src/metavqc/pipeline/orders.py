"""What each job is to do, written down so that the runner need not plan.

One file holds a line for each job, which the runner finds without parsing the others.
"""

import json
import mmap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from metavqc.layout import ORDERS
from metavqc.store.files import write_bytes

if TYPE_CHECKING:
    from metavqc.pipeline.jobs import Job

_FILE = ORDERS / "jobs"
_KEYS = ("rule", "arguments", "output", "data", "note", "homes", "about")


def write(jobs: Iterable["Job"]) -> None:
    lines: dict[str, Any] = {}
    for job in jobs:
        lines[job.code.digest] = job.code.files
        lines[job.name] = {key: getattr(job, key) for key in _KEYS} | {"code": job.code.digest}
    text = "".join(f"\n{name} {json.dumps(value)}" for name, value in lines.items())
    write_bytes(_FILE, f"{text}\n".encode())


def read(name: str) -> Any:
    """A job's order, or by a code's digest, the fingerprints of its files."""
    key = f"\n{name} ".encode()
    with _FILE.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines:
        lines.seek(lines.find(key) + len(key))
        return json.loads(lines.readline())
