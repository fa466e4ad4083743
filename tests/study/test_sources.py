import sys

import pytest

from metavqc.errors import UserError
from metavqc.sources import Sources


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
    assert set(Sources().code(["lab.deep.entry:Thing"]).sources) == {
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
    code = Sources().code(["mine:Thing"])
    assert set(code.versions) == {"numpy", "hypothesis"}
    assert set(code.sources) == {"mine"}


@pytest.mark.parametrize(
    "text", ["from metavqc import AmplitudeEncoding", "import metavqc as m\nm.AmplitudeEncoding"]
)
def test_a_plugin_that_uses_a_public_name_depends_on_its_module(write, text):
    write("mine.py", text)
    assert "metavqc.circuits.amplitude" in Sources().code(["mine:Thing"]).sources


def test_digest_follows_content(write):
    def digest(helper):
        write("helper.py", helper)
        return Sources().code(["mine:Thing"]).digest

    write("mine.py", "import helper")
    assert digest("a = 1") != digest("a = 2")
    assert digest("a = 1") == digest("a = 1")


def test_a_missing_or_broken_module_is_named(write):
    write("broken.py", "\ndef (")
    with pytest.raises(UserError, match=r"broken\.py, line 2"):
        Sources().code(["broken:Thing"])
    with pytest.raises(UserError, match=r"cannot find the module nowhere\.deep"):
        Sources().code(["nowhere.deep:Thing"])


def test_the_page_depends_on_its_template_and_figures_do_not():
    sources = Sources()
    assert "metavqc.report.page/page.html" in sources.code(["metavqc.pipeline.tasks.page"]).sources
    for study in ("rl", "classification", "hardware"):
        code = sources.code(["metavqc.pipeline.tasks.draw", f"metavqc.report.{study}.chapter"])
        assert not [name for name in code.sources if name.startswith("metavqc.report.page")]
