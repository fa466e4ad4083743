"""Processes that run one job after another, since most jobs are shorter than their imports.

They live as long as one Snakemake command, and there are no more of them than jobs run at once.
"""

import atexit
import contextlib
import os
import socketserver
import subprocess
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterable

from metavqc.pipeline.jobs import Job
from metavqc.pipeline.launch import ADDRESS, REFUSED


def serve(jobs: Iterable[Job]) -> None:
    """Answers launch.py from now on. A job that may run a user's code gets a process of its own."""
    if os.environ.get("METAVQC_WORKERS") == "0":
        return
    shared = {job.name for job in jobs if not job.note and job.rule not in ("verify", "search")}
    idle: dict[str, deque[subprocess.Popen[bytes]]] = defaultdict(deque)  # by thread settings

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            session, name, log, *threads = self.rfile.readline().decode().split()
            # A Slurm job on this very machine has another session, and must stay within its limits.
            if int(session) != os.getsid(0) or name not in shared:
                self.wfile.write(REFUSED)
                return
            waiting = idle[" ".join(sorted(threads))]
            try:
                worker = waiting.pop()
            except IndexError:
                worker = _start(threads)
            status = _run(worker, name, log)
            if status == b"0":
                waiting.append(worker)
            else:
                worker.communicate()
            with contextlib.suppress(BrokenPipeError):  # the job was cancelled
                self.wfile.write(status)

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 1024

    @atexit.register
    def dismiss() -> None:
        for worker in [worker for waiting in idle.values() for worker in waiting]:
            worker.communicate()  # it ends with its input

    with contextlib.suppress(OSError):  # not every file system has sockets
        with contextlib.suppress(FileNotFoundError):
            os.unlink(ADDRESS)
        server = Server(ADDRESS, Handler)
        os.chmod(ADDRESS, 0o600)
        threading.Thread(target=server.serve_forever, daemon=True).start()


def _start(threads: list[str]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "metavqc.pipeline.runner"],
        env=os.environ | dict(setting.split("=", 1) for setting in threads),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )


def _run(worker: "subprocess.Popen[bytes]", name: str, log: str) -> bytes:
    assert worker.stdin and worker.stdout
    with contextlib.suppress(BrokenPipeError):
        worker.stdin.write(f"{name} {log}\n".encode())
    return worker.stdout.read(1)
