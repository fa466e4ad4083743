"""Runs the benchmarks, or those named: `make bench`, or `python benchmarks/run.py fitness`.

Those that use real data read it from data/raw, or from $METAVQC_TEST_DATA/data.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = HERE / ".venv"
# Name: whether it needs the peers, and whether it is held to one core.
BENCHMARKS = {
    "fitness": (True, True),
    "classifiers": (True, True),
    "circuits": (True, True),
    "overheads": (False, True),
    "scaling": (False, False),
    "paper_classifier": (False, False),
    "hardware": (False, False),
    "pipeline": (False, False),
}


def install_peers() -> None:
    uv = shutil.which("uv") or sys.exit("uv is not on PATH; run `make bench`")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, PEERS], check=True)
    packages = ["-r", HERE / "peers.txt", "-e", HERE.parent]
    subprocess.run([uv, "pip", "install", "-q", "-p", PEERS, *packages], check=True)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {unknown.pop()}; valid choices: {', '.join(BENCHMARKS)}")
    if any(BENCHMARKS[name][0] for name in names):
        install_peers()
    cores = os.sched_getaffinity(0)
    for name in names:
        with_peers, one_core = BENCHMARKS[name]
        os.sched_setaffinity(0, {max(cores)} if one_core else cores)  # children inherit it
        print(f"\n## {name} ({'one core' if one_core else f'{len(cores)} cores'})\n", flush=True)
        python = PEERS / "bin/python" if with_peers else sys.executable
        subprocess.run([python, HERE / f"{name}.py"], check=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(BENCHMARKS))
