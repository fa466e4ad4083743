import os
import runpy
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
    (tmp_path / "params.yaml").write_text("mine")
    assert "needs no upgrade" in write_study(tmp_path)[0]
    assert (tmp_path / ".git").is_dir()
    for name in set(FILES) - {"params.yaml"}:
        own = "my-secret\n" if name == ".gitignore" else ""
        assert (tmp_path / name).read_text() == own + (ROOT / name).read_text()
    assert (tmp_path / "params.yaml").read_text() == "mine"

    write_study(tmp_path / "inside")
    assert not (tmp_path / "inside/.git").exists()


@pytest.mark.parametrize(
    "name", ["params.yaml", "reports/index.html", "reports/rl/figures/a.png", "data/features/a.csv"]
)
def test_init_refuses_a_project_with_a_file_that_would_be_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="already exists, so nothing was written"):
        write_study(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]


def test_init_upgrades_the_first_releases_study_and_keeps_what_the_user_wrote(make_study):
    study = make_study("rl")
    shutil.rmtree(study / "workflow")
    for old in Path(__file__).with_name("released").iterdir():
        shutil.copy(old, study / old.stem.replace("_", "/"))
    rule = "\nrule mine:\n    output: touch('mine.txt')\n"
    study.append(study / "Snakefile", rule)
    edited = (study / "dvc.yaml").read_text().replace("Held-out return", "My title")
    (study / "dvc.yaml").write_text(edited)
    params = (study / "params.yaml").read_text()
    for command in ("snakemake", "dvc repro"):
        assert "`metavqc init .` upgrades it" in study.fails(command)

    assert "dvc.yaml.old" in study.run("metavqc init .")
    assert (study / "dvc.yaml.old").read_text() == edited
    assert (study / "params.yaml").read_text() == params
    for name in set(FILES) - {"params.yaml", "suite.yaml"}:
        own = rule if name == "Snakefile" else ""
        assert (study / name).read_text() == (ROOT / name).read_text() + own


@pytest.mark.parametrize(
    ("platform", "cause"),
    [
        (("Linux", "x86_64", (3, 11)), None),
        (("Darwin", "x86_64", (3, 13), (14, 2)), None),
        (("Darwin", "arm64", (3, 14), (15,)), None),
        (("Linux", "x86_64", (3, 15)), "3.11 to 3.14"),
        (("Darwin", "x86_64", (3, 14), (15,)), "3.11 to 3.13"),
        (("Darwin", "arm64", (3, 12), (13, 6)), "macOS 14"),
        (("Linux", "aarch64", (3, 12)), "only for x86-64"),
    ],
)
def test_make_says_beforehand_where_it_cannot_install(platform, cause):
    said = runpy.run_path(str(ROOT / "scripts/check_platform.py"))["obstacle"](*platform)
    assert cause in said if cause else said is None


def test_make_works_without_git(make_study):
    study = make_study("hardware")  # alone it has no runs, so this is quick
    shutil.rmtree(study / ".git")
    shutil.copy(ROOT / "Makefile", study.folder)
    (study / ".venv").mkdir()
    (study / ".venv/bin").symlink_to(Path(sys.executable).parent)
    output = study.run("make --no-print-directory --assume-old=.venv/.ready")
    assert "hardware has nothing to run" in output
    assert output.endswith("The report: reports/index.html\n")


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
