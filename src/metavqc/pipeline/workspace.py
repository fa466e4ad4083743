"""A study folder's lock, and a cache folder for users whose home cannot be written."""

import fcntl
import os
import socket
import tempfile
from pathlib import Path
from typing import IO

import platformdirs

from metavqc.errors import UserError
from metavqc.layout import LOCK


def lock(doing: str) -> IO[str]:
    """Holds the study until the file is closed. The kernel frees it if the process is killed."""
    LOCK.parent.mkdir(exist_ok=True)
    file = LOCK.open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(
            f"this study is in use by {LOCK.read_text()}; wait for it to end, or stop it"
        ) from None
    file.truncate(0)
    file.write(f"process {os.getpid()} on {socket.gethostname()}, {doing}")
    file.flush()
    return file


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
