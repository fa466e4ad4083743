"""Study folders that run the real tools on a private copy of the package, which tests may edit."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import platformdirs
import pytest
from ruamel.yaml import YAML

import metavqc
from metavqc.params import STUDIES, read_params, template_folder
from metavqc.pipeline.scaffold import FILES, write_study

TINY = Path(__file__).with_name("tiny.yaml")
STARTED = r"^(?:Job \d+: )?(\w+) (\S+)-[0-9a-f]{16}$"
GIT = {
    f"GIT_{who}_{what}": "a@b.c" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


class Study:
    def __init__(self, folder, package, env):
        self.folder, self.package, self.env = folder, package, env

    def __truediv__(self, name):
        return self.folder / name

    def start(self, command):
        return subprocess.Popen(
            command,
            shell=True,
            cwd=self.folder,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run(self, command, ok=True):
        process = self.start(command)
        output = process.communicate()[0]
        assert (process.returncode == 0) == ok, output
        return output

    def jobs(self, command):
        """The rule and label of each job that a command starts, leaving out targets."""
        started = re.findall(STARTED, self.run(command), re.M)
        return {f"{rule} {label}" for rule, label in started}

    def kill(self, command, when):
        """Sends SIGKILL to a command and its jobs once `when()`. Says whether it was running."""
        with self.start(f"exec {command} >/dev/null 2>&1") as process:
            while process.poll() is None and not when():
                time.sleep(0.005)
            if process.poll() is not None:
                return False
            os.killpg(process.pid, signal.SIGKILL)
        return True

    def params(self, change):
        params = read_params(self / "params.yaml")
        change(params)
        YAML().dump(params, self / "params.yaml")

    def results(self):
        """Every result file's bytes, but for those that hold times."""
        return {
            str(path.relative_to(self.folder)): path.read_bytes()
            for top in ("data/runs", "data/features", "reports")
            for path in (self / top).rglob("*")
            if path.is_file() and not re.search(r"times\.json|seconds|\.zip$", path.name)
        }

    def beside(self, name):
        """Another folder that uses the same copy of the package."""
        return Study(self.folder.with_name(name), self.package, self.env)

    def copy(self, name):
        shutil.copytree(self.folder, self.folder.with_name(name))
        return self.beside(name)

    def install(self, library, version):
        """Makes a library look upgraded."""
        info = self.package.parent / f"{library}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {library}\nVersion: {version}\n")

    @staticmethod
    def append(path, text="\nEDITED = 1\n"):
        path.write_text(path.read_text() + text)

    def fails(self, command):
        """The last error message of a command, which must show no traceback."""
        output = self.run(command, ok=False)
        assert "Traceback" not in output
        return [line for line in output.splitlines() if line.startswith("error: ")][-1]


@pytest.fixture
def make_study(tmp_path):
    """Writes the tiny study, or some of its sections, in a path with spaces."""

    def make(*sections):
        package = tmp_path / "my package" / "metavqc"
        shutil.copytree(Path(metavqc.__file__).parent, package)
        for name in FILES:
            (package / "template" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(template_folder() / name, package / "template" / name)
        env = {
            "NUMBA_CACHE_DIR": platformdirs.user_cache_dir("metavqc"),
            **os.environ,
            **GIT,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(package.parent),
            "DVC_SITE_CACHE_DIR": str(tmp_path / "dvc state"),
        }
        study = Study(tmp_path / "my study", package, env)
        write_study(study.folder)
        shutil.copy(TINY, study / "params.yaml")
        if sections:
            study.params(lambda p: [p.pop(name) for name in STUDIES if name not in sections])
        return study

    return make
