"""Keeps Snakemake's scheduler from taking up a core.

Each finished job leaves a timer that schedules again, every second from then on, in case the limit
on jobs per second has held one back. No option turns that off, and one such timer is enough.
"""

import threading
import time


def thin_out() -> None:
    def forever() -> None:
        while True:
            time.sleep(1)
            cancel(keep=1)

    threading.Thread(target=forever, daemon=True).start()


def cancel(keep: int = 0) -> None:
    """Cancels all but the newest timers. Python would wait for them before it exits."""
    timers = [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]
    theirs = [timer for timer in timers if str(timer.function.__module__).startswith("snakemake.")]
    for timer in theirs[: len(theirs) - keep]:
        timer.cancel()
