"""What a running study shows: progress, the time left, and each failure in one line."""

import logging
import os
import re
import sys
import time
from pathlib import Path

import snakemake
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

FEW = 40  # so many jobs are listed one by one
INTERVAL = 15.0  # seconds between lines of progress, where a line cannot be rewritten
_OURS = "metavqc/pipeline/launch.py"  # in the command of each of our rules
_FAILED = re.compile("a job execution failed|At least one job did not complete")
_SNAKEMAKE = os.path.dirname(snakemake.__file__) + os.sep


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        options = self.common_settings
        self._verbatim = options.dryrun or options.verbose or options.printshellcmds
        self._stream = sys.stdout if options.stdout else sys.stderr
        self._total = self._failed = 0
        self._causes: dict[str, str] = {}  # to the first log, since seeds fail alike
        self._started = self._shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        if self._verbatim:
            self._print(self.format(record))
        elif event == LogEvent.RUN_INFO:
            self._total, self._started = fields.get("stats", {}).get("total", 0), time.monotonic()
        elif event == LogEvent.JOB_INFO and self._total <= FEW:
            self._print(fields["rule_msg"] or fields["rule_name"])
        elif event == LogEvent.PROGRESS and self._total > FEW:
            self._progress(fields["done"], fields["total"])
        elif event == LogEvent.JOB_ERROR:
            self._failure(record)
        elif event == LogEvent.GROUP_ERROR or _OURS in record.getMessage():
            pass  # each job's own failure follows
        elif self._failed and _FAILED.search(record.getMessage()):
            pass  # `close` says so
        elif (
            record.levelno > logging.INFO
            or not record.pathname.startswith(_SNAKEMAKE)
            or record.getMessage().startswith("Nothing to be done")
        ):
            self._print(self.format(record))

    def close(self) -> None:
        """Ends with the failures, which may have scrolled away."""
        if self._causes:
            self._print(f"\n{self._failed} of {self._total} jobs failed. Finished jobs are kept.")
        while self._causes:
            self._print(self._causes.pop(next(iter(self._causes))))
        super().close()

    def _progress(self, done: int, total: int) -> None:
        now, live = time.monotonic(), self._stream.isatty()
        if not (live or done == total or now - self._shown >= INTERVAL):
            return
        self._shown, spent = now, now - self._started
        left = spent / done * (total - done - self._failed)
        timing = f"in {_duration(spent)}" if done == total else f"about {_duration(left)} left"
        failed = f", {self._failed} failed" if self._failed else ""
        end = "\r" if live and done < total else "\n"
        self._print(f"{done} of {total} jobs done{failed}, {timing}", end)

    def _failure(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        self._failed += 1
        if _OURS in (fields["shellcmd"] or ""):
            log = Path(fields["log"][0])
            text = log.read_text(errors="replace") if log.exists() else ""
            _, found, cause = f"\n{text}".rpartition("\nerror: ")
            cause = cause.strip() if found else f"{log.stem} was stopped, or ran out of memory"
            message = f"error: {cause} (log: {log})"
        else:
            cause = message = self.format(record)
        if cause not in self._causes:
            self._causes[cause] = message
            self._print(message)

    def _print(self, text: str, end: str = "\n") -> None:
        if text:
            clear = "\033[K" if self._stream.isatty() else ""
            print(clear + text, end=end, file=self._stream, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
