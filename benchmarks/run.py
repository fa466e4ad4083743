"""Runs the benchmarks, or those named: `make bench`, or `python benchmarks/run.py fitness`.

A benchmark is a file in this folder that runs as a script. Constants at its top say how:
`PEERS = "peers.txt"` names the requirements of an environment of its own, `ONE_CORE = True` holds
it to one core, and with `SLOW = True` it runs only when named.
Those that use real data read it from data/raw, or from $METAVQC_TEST_DATA/data.
"""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def benchmarks() -> dict[str, Path]:
    files = sorted(set(HERE.glob("*.py")) - {HERE / "run.py"})
    return {path.stem: path for path in files if '__name__ == "__main__"' in path.read_text()}


def constant(path: Path, name: str) -> object:
    """Read without importing the file, whose peers are not installed here."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return ast.literal_eval(node.value)
    return None


def python_with(peers: Path) -> Path:
    uv = shutil.which("uv") or sys.exit("uv is not on PATH; run `make bench`")
    venv = HERE / ".venv" / peers.stem
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, venv], check=True)
    packages = ["-r", peers, "-e", HERE.parent]
    subprocess.run([uv, "pip", "install", "-q", "-p", venv, *packages], check=True)
    return venv / "bin/python"


def main(names: list[str]) -> None:
    known, cores = benchmarks(), os.sched_getaffinity(0)
    if unknown := set(names) - set(known):
        sys.exit(f"unknown benchmark {unknown.pop()}; valid choices: {', '.join(known)}")
    for name in names or [name for name in known if not constant(known[name], "SLOW")]:
        peers, one_core = constant(known[name], "PEERS"), constant(known[name], "ONE_CORE")
        os.sched_setaffinity(0, cores)
        python = python_with(HERE / peers) if peers else sys.executable
        os.sched_setaffinity(0, {max(cores)} if one_core else cores)  # children inherit it
        print(f"\n## {name} ({'one core' if one_core else f'{len(cores)} cores'})\n", flush=True)
        subprocess.run([python, known[name]], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
