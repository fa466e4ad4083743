import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from metavqc.errors import UserError
from metavqc.pipeline.scaffold import FILES, write_study

ROOT = Path(__file__).parents[2]


def test_the_wheel_carries_every_file_that_init_writes():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert all(target == f"metavqc/template/{source}" for source, target in included.items())
    for name in FILES:
        assert name in included or name.partition("/")[0] in included


def test_init_copies_the_repositorys_files_and_replaces_nothing(tmp_path):
    (tmp_path / ".gitignore").write_text("my-secret")
    write_study(tmp_path)
    write_study(tmp_path)
    assert (tmp_path / ".git").is_dir()
    for name in FILES:
        own = "my-secret\n" if name == ".gitignore" else ""
        assert (tmp_path / name).read_text() == own + (ROOT / name).read_text()

    write_study(tmp_path / "inside")
    assert not (tmp_path / "inside/.git").exists()

    (tmp_path / "params.yaml").write_text("mine")
    (tmp_path / "Snakefile").unlink()
    with pytest.raises(UserError, match=r"params\.yaml already exists"):
        write_study(tmp_path)
    assert (tmp_path / "params.yaml").read_text() == "mine"
    assert not (tmp_path / "Snakefile").exists()


def test_make_works_without_git(make_study):
    study = make_study("hardware")  # alone it has no runs, so this is quick
    shutil.rmtree(study / ".git")
    shutil.copy(ROOT / "Makefile", study.folder)
    (study / ".venv").mkdir()
    (study / ".venv/bin").symlink_to(Path(sys.executable).parent)
    output = study.run("make --assume-old=.venv/.ready")
    assert "hardware has nothing to run" in output
    assert (study / "reports/index.html").exists()


@pytest.mark.heavy
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_working_study(make_study, tmp_path, source):
    """Installs what is committed, with its dependencies from the package index."""
    tiny = make_study()
    tiny.env = {key: value for key, value in tiny.env.items() if key != "PYTHONPATH"}
    tiny.run(f"'{sys.executable}' -m venv ../env")
    tiny.env["PATH"] = f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        tiny.run(f"pip wheel --no-deps --wheel-dir ../dist '{requirement}'")
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    tiny.run(f"pip install '{requirement}'")
    assert "torch" not in tiny.run("pip list")

    tiny.run("metavqc init ../installed")
    study = tiny.beside("installed")
    assert "rl:" in study.run("metavqc plan")
    shutil.copy(tiny / "params.yaml", study.folder)
    assert "page page" in study.jobs("dvc repro")
    assert (study / "reports/index.html").exists()
