"""A study folder's lock, and a cache folder for users whose home cannot be written."""

import os
import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from metavqc.errors import UserError
from metavqc.layout import SCRATCH

if TYPE_CHECKING:
    from filelock import BaseFileLock


def lock(doing: str) -> "BaseFileLock":
    """Holds the study until it is released. The kernel frees it if the process is killed."""
    from filelock import FileLock, Timeout  # `metavqc plan` is spared its import

    held, holder = FileLock(SCRATCH / "study.lock", timeout=0), SCRATCH / "holder.txt"
    try:
        held.acquire()
    except Timeout:
        raise UserError(
            f"this study is in use by {holder.read_text()}; wait for it to end, or stop it"
        ) from None
    holder.write_text(f"process {os.getpid()} on {socket.gethostname()}, {doing}")
    return held


def provide_cache_folder() -> None:
    """Snakemake does not start without a writable user cache, and Numba would compile per job."""
    cache = platformdirs.user_cache_path()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        cache = Path(".snakemake/cache").absolute()
        os.environ["XDG_CACHE_HOME"] = str(cache)
        os.environ.setdefault("MPLCONFIGDIR", str(cache / "matplotlib"))
