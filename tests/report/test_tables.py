import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metavqc.report.spreadsheet import csv_bytes, read_csv
from metavqc.report.statistics import Estimate
from metavqc.report.tables import Table


def parsed(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


def test_csv_holds_one_number_a_cell_and_display_groups_rows():
    scores = [Estimate(-0.5, -0.75, 0.25, 2), None, 1200]
    table = Table(pd.DataFrame({"Set": list("aab"), "Method": list("xyy"), "Score": scores}), 2)
    assert parsed(table.csv()) == [
        ["Set", "Method", "Score", "Score low", "Score high"],
        ["a", "x", "-0.5", "-0.75", "0.25"],
        ["a", "y", "", "", ""],
        ["b", "y", "1200", "", ""],
    ]
    groups = [("a", [["x", "−0.50 [−0.75, 0.25]"], ["y", "–"]]), ("b", [["y", "1,200"]])]
    assert table.for_page()["groups"] == groups


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1+1"])
def test_a_spreadsheet_gets_no_formula(text):
    assert parsed(csv_bytes(pd.DataFrame({text: [text]}))) == [[f"'{text}"]] * 2


@given(st.text(st.sampled_from('ab <>=$%_,"\n'), min_size=1).map("x{}".format) | st.just("-1"))
def test_other_text_comes_back_unchanged(text):
    assert parsed(csv_bytes(pd.DataFrame({"name": [text]})))[1] == [text]


@given(st.text(st.sampled_from("'=-1.0 NA,")), st.floats(allow_nan=False, allow_infinity=False))
def test_names_and_numbers_are_read_back_exactly(name, number):
    content = csv_bytes(pd.DataFrame({"name": [name], "number": [number]}), digits=None)
    assert read_csv(io.BytesIO(content), ["name"]).to_numpy().tolist() == [[name, number]]


def test_latex_compiles_whatever_the_text(compile_latex, tmp_path):
    names = [chr(code) * 2 for code in range(1, 0x180)]
    names += ["[x]", "*", r"\input{missing}", "^^5cend", "肺炎", "α ≥ 1", "🙂", "e\u0301", "a\n\nb"]
    table = Table(pd.DataFrame({"A $_% title & more": names, "P_max": Estimate(-1, -2, 0)}))
    (tmp_path / "table.tex").write_bytes(table.latex("50% of <b>=1+1 & $x_1$ #1", "odd"))
    log = compile_latex([tmp_path / "table.tex"])
    assert "Missing character" not in log


def test_a_wide_table_continues_in_more_floats_and_loses_no_column(compile_latex, tmp_path):
    rivals = {f"rival{number}": [Estimate(0.5, 0.25, 0.75, 2)] * 45 for number in range(20)}
    latex = Table(pd.DataFrame({"Name": list(map(str, range(45))), **rivals})).latex("Wide", "wide")
    assert latex.count(b"tabular}{") == 6 and latex.count(b"0.25, 0.75]") == 20 * 45
    (tmp_path / "table.tex").write_bytes(latex)
    compile_latex([tmp_path / "table.tex"])
