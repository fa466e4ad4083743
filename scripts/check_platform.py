"""Says, before anything is installed, if this Python or this machine cannot run metavqc.

qsimcirq and Numba set the limits: they come as wheels for some platforms only. Any Python 3 can
run this file.
"""

import platform
import shutil
import sys


def obstacle(system, machine, python, macos=(), libc="glibc", compiler=True):
    """Why the locked versions cannot be installed, or None."""
    intel_mac = (system, machine) == ("Darwin", "x86_64")
    newest = (3, 13) if intel_mac else (3, 14)
    if system not in ("Linux", "Darwin"):
        return "it needs Linux or macOS; on Windows, use WSL"
    if system == "Linux" and (machine, libc) != ("x86_64", "glibc"):
        return "on Linux, qsim is built only for x86-64 with glibc; use such a machine or container"
    if system == "Darwin" and macos < (13 if intel_mac else 14,):
        return "qsim needs macOS 14 or later, or 13 on Intel"
    if not (3, 11) <= python <= newest:
        return f"it needs Python 3.11 to 3.{newest[1]}; name one, as in `make PYTHON=python3.13`"
    if python == (3, 14) and not compiler:
        return "on Python 3.14 two libraries must be compiled; install gcc and g++, or use 3.13"
    return None


if __name__ == "__main__":
    cause = obstacle(
        platform.system(),
        platform.machine(),
        sys.version_info[:2],
        tuple(int(part) for part in platform.mac_ver()[0].split(".") if part),
        platform.libc_ver()[0],
        bool(shutil.which("cc") and shutil.which("c++")),
    )
    sys.exit(cause and f"metavqc cannot be installed here: {cause}")
