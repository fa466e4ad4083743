"""Imports point one way, and settings stay light."""

import re
import subprocess
import sys
from pathlib import Path

import metavqc

PACKAGE = Path(metavqc.__file__).parent
LAYERS = [
    {"errors", "layout", "params", "plugins", "schema", "sources"},
    {"engine", "optimizers", "store"},
    {"circuits", "classification", "environments"},
    {"hardware"},
    {"models"},
    {"training"},
    {"studies"},
    {"report", "tuning"},
    {"pipeline"},
    {"api", "study"},
    {"cli"},
]


def test_imports_point_one_way():
    level = {name: i for i, names in enumerate(LAYERS) for name in names}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in re.findall(r"^\s*(?:from|import) metavqc\.(\w+)", path.read_text(), re.M):
            assert other == own or level[other] < max(level[own], 1), f"{path} imports {other}"


def test_settings_and_help_import_neither_cirq_nor_numba():
    code = (
        "import sys, metavqc.studies.rl.settings, metavqc.studies.classification.settings;"
        "import metavqc.studies.hardware.settings, metavqc.cli; metavqc.cli.application([]);"
        "print(*{'cirq', 'numba', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
