import os
import subprocess
import sys

import pytest

from metavqc.errors import UserError
from metavqc.pipeline.code import Codebase
from metavqc.sources import fingerprint


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def test_follows_every_form_of_import_without_running_anything(write):
    write("lab/__init__.py")
    write(
        "lab/deep/entry.py",
        "raise SystemExit\n"
        "import os, plain as renamed\n"
        "from . import sibling\n"
        "from ..upper import name\n"
        "from typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n    import only_for_types\n"
        "class A:\n  def f(self):\n    try:\n      import lazy\n"
        "    except ImportError:\n      import not_installed, fallback\n",
    )
    write("lab/deep/sibling.py", "import lab.deep.entry")
    for name in ["lab/upper", "lab/unused", "plain", "lazy", "fallback", "only_for_types"]:
        write(f"{name}.py")
    assert set(Codebase().code(["lab.deep.entry:Thing"]).sources) == {
        "lab",
        "lab.deep.entry",
        "lab.deep.sibling",
        "lab.upper",
        "plain",
        "lazy",
        "fallback",
    }


def test_a_plugins_libraries_count_by_version(write):
    write("mine.py", "import numpy as np\nfrom hypothesis import given")
    code = Codebase().code(["mine:Thing"])
    assert set(code.versions) == {"numpy", "hypothesis"}
    assert set(code.sources) == {"mine"}


@pytest.mark.parametrize(
    "text", ["from metavqc import AmplitudeEncoding", "import metavqc as m\nm.AmplitudeEncoding"]
)
def test_a_plugin_that_uses_a_public_name_depends_on_its_module(write, text):
    write("mine.py", text)
    assert "metavqc.circuits.amplitude" in Codebase().code(["mine:Thing"]).sources


def test_digest_follows_content(write):
    def digest(helper):
        write("helper.py", helper)
        return Codebase().code(["mine:Thing"]).digest

    write("mine.py", "import helper")
    assert digest("a = 1") != digest("a = 2")
    assert digest("a = 1") == digest("a = 1")


def test_a_missing_or_broken_module_is_named(write):
    write("broken.py", "\ndef (")
    with pytest.raises(UserError, match=r"broken\.py, line 2"):
        Codebase().code(["broken:Thing"])
    with pytest.raises(UserError, match=r"cannot find the module nowhere\.deep"):
        Codebase().code(["nowhere.deep:Thing"])


def test_the_page_depends_on_its_template_and_figures_do_not():
    sources = Codebase()
    assert "metavqc.report.page/page.html" in sources.code(["metavqc.pipeline.tasks.page"]).sources
    for study in ("rl", "classification", "hardware"):
        code = sources.code(["metavqc.pipeline.tasks.draw", f"metavqc.report.{study}.chapter"])
        assert not [name for name in code.sources if name.startswith("metavqc.report.page")]


def test_only_meaning_counts(write, tmp_path):
    def meaning(text):
        write("mine.py", text)
        return fingerprint(tmp_path / "mine.py")

    plain = "def f(a, b=None):\n    return {'k': f'{a:>{b}} x', **b}\n"
    dressed = '"""Module."""\r\ndef f(\n a, b=None,\n):  # why\n  """Does."""\n  return ({\n'
    assert meaning(dressed + '"k": f"{a:>{b}} " "x", **b})') == meaning(plain)
    edits = [("None", "0"), ("'k'", "'K'"), (">", "<"), (" x", " y"), ("**b", "None: b")]
    assert len({meaning(plain), *(meaning(plain.replace(*edit)) for edit in edits)}) == 6
    # Python 3.11, 3.12 and 3.13 give this value.
    assert meaning(plain).startswith("c457f689d01b8b61")


def test_a_kernel_follows_a_relative_import_and_not_a_comment(write, tmp_path):
    write("lab/__init__.py")
    kernel = "from metavqc.engine.jit import kernel\nfrom .callee import X\n"
    write("lab/caller.py", kernel + "@kernel\ndef f():\n    return X")

    def run(callee):
        write("lab/callee.py", callee)
        code = "from lab.caller import f; print(f(), len(f.stats.cache_hits))"
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", code], env=env, text=True).split()

    assert run("X = 1") == ["1", "0"]
    assert run("X = 2") == ["2", "0"]
    assert run("X = 2  # a comment") == ["2", "1"]
