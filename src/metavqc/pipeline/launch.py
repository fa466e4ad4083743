"""The command of every rule: `python -S launch.py NAME LOG` asks a warm worker to run a job.

Where none will, as on a cluster node, it becomes the runner itself.
"""

import os
import socket
import sys

ADDRESS = ".snakemake/metavqc/orders/workers"
REFUSED = b"-"


def ask(name: str, log: str) -> bytes:
    """The job's exit status as a digit, or nothing if its worker died."""
    threads = [f"{key}={value}" for key, value in os.environ.items() if key.endswith("_THREADS")]
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(ADDRESS):
            return REFUSED
        connection.sendall(" ".join([str(os.getsid(0)), name, log, *threads]).encode() + b"\n")
        return connection.recv(1)


if __name__ == "__main__":
    status = ask(*sys.argv[1:])
    if status == REFUSED:
        command = [sys.executable, "-P", "-m", "metavqc.pipeline.runner", *sys.argv[1:]]
        os.execv(sys.executable, command)
    os._exit(status != b"0")
