import shutil
import subprocess

import pytest


@pytest.fixture
def compile_latex(tmp_path):
    """Compiles tables in an article, checks that they fit its page, and returns the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def compile_(tables):
        body = "".join(f"{table.read_text()}\\clearpage\n" for table in tables)
        (tmp_path / "paper.tex").write_text(
            "\\documentclass{article}\\usepackage{booktabs,graphicx}\n"
            f"\\begin{{document}}\n{body}\\end{{document}}\n"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        log = (tmp_path / "paper.log").read_text(errors="replace")
        assert done.returncode == 0, log[-2000:]
        assert "Overfull" not in log and "too large" not in log, log[-2000:]
        return log

    return compile_
