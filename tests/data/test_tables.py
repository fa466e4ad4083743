import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from metavqc.classification.data import spreadsheets
from metavqc.classification.data.datasets import load_dataset
from metavqc.classification.data.samples import read_samples
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError

CLEAN = """petal width,mass,kind
0.5,1200.25,rosé
-1.5,980,rosé
2.125,1010.5,rosé
3.5,2400,white
4.75,2.5,white
5,3100.75,white
"""
VALUES = [[0.5, 1200.25], [-1.5, 980], [2.125, 1010.5], [3.5, 2400], [4.75, 2.5], [5, 3100.75]]
HEADER, *ROWS = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_first_column(name, cell="{}"):
    return "\n".join([f"{name},{HEADER}", *(f"{cell.format(i)},{r}" for i, r in enumerate(ROWS))])


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace("petal width", "petal_width").replace(",", "   "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("2400", '"2,400"'),
    "thousands points": GERMAN.replace("1200,25", "1.200,25").replace("2400", "2.400"),
    "typographic minus": CLEAN.replace("-", "−"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + GERMAN,
    "header spelling": CLEAN.replace(HEADER, " Petal_Width , MASS ,Kind "),
    "label spelling": CLEAN.replace("980,rosé", "980, ROSE\u0301 ").replace(
        "2.5,white", "2.5,White."
    ),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Wines, by kind; 2024\n\n" + CLEAN,
    "padded title": "Wines;;\nExported;today;\n" + GERMAN,
    "title with a year": "Season,2024,12\n" + CLEAN,
    "repeated header": CLEAN.replace("3.5,", f"{HEADER}\n3.5,"),
    "pandas index": with_first_column(""),
    "pandas index saved twice": with_first_column("Unnamed: 0"),
    "joined identifier": with_first_column("PatientID"),
    "dotted identifier": with_first_column("sample.id"),
    "identifier": with_first_column("Sample_ID", "S{}"),
}


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "wines.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def load(path, label="kind", **settings):
    return load_dataset(FeatureSpec(dataset=str(path), label=label, **settings), path.parent)


def contents(dataset):
    splits = dataset.train, dataset.val, dataset.test
    return dataset.class_names, [(split.x.tolist(), split.y.tolist()) for split in splits]


def test_a_clean_file(write):
    dataset = load(write(CLEAN))
    assert (dataset.name, dataset.columns) == ("wines", ["petal width", "mass"])
    names, splits = contents(dataset)
    assert names == ["rosé", "white"]
    read = [pair for x, y in splits for pair in zip(x, y, strict=True)]
    assert sorted(read) == sorted(zip(VALUES, [0, 0, 0, 1, 1, 1], strict=True))


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_as_the_clean_file(write, form):
    expected = contents(load(write(CLEAN)))
    path = write(SAVED[form])
    assert contents(load(path)) == expected
    assert read_samples(path, ["petal width", "mass"]).tolist() == VALUES


@given(
    arrays(float, (4, 3), elements=st.floats(-1e9, 1e9)),
    st.sampled_from([(",", "."), (";", "."), ("\t", "."), (";", ",")]),
    st.booleans(),
)
def test_what_pandas_writes_is_read_exactly(tmp_path_factory, x, marks, index):
    path = tmp_path_factory.getbasetemp() / "frame.csv"
    pd.DataFrame(x, columns=list("abc")).to_csv(path, sep=marks[0], decimal=marks[1], index=index)
    assert (read_samples(path, list("abc")) == x).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("kind", "kinds"), "unknown label column 'kind' .did you mean 'kinds'"),
        ("\n".join(ROWS), "is the header missing"),
        (CLEAN.replace(",", ":"), "unknown label column 'kind'"),
        ("kind,a,b\nx,1,2\ny,3\nx,4,5", "line 3: 2 cells, but the header has 3"),
        (re.sub(r"(\d),(\D)", r"\1 kg,\2", CLEAN), "'1200.25 kg' is not a number.*5 more"),
        (CLEAN.replace("980", "9_8"), "'9_8' is not a number"),
        (CLEAN.replace("980", "inf"), "not a finite number"),
        (GERMAN.replace("2400", "heavy"), "line 5, column 'mass': 'heavy' is not a number"),
        (GERMAN.replace("4,75", "4.75"), "line 6.*another decimal mark"),
        ('a,kind\n"1,200",x\n7,y\n', "line 2.*could be 1.200 or 1200"),
        (CLEAN.replace("980,rosé", "980"), "line 3, column 'kind': the label is missing"),
        (CLEAN.replace("2.125", "2,125"), "line 4: 4 cells, but the header has 3"),
        (CLEAN.replace("white", "rosé"), "single class, 'rosé'"),
        (CLEAN + "1,2,red\n", r"class 'red' has too few rows \(1\)"),
        (CLEAN.replace("mass", "Kind"), "2 columns named 'kind'"),
        (CLEAN.replace("mass", "Petal width"), "2 columns named 'petal width'"),
        (CLEAN.replace("mass", ""), "column 2 has values but no name"),
        ("id,kind\n1,a\n2,b\n", "no feature columns"),
        ("a,kind\n" + "".join(f"1,{i}.5\n" for i in range(101)), "101 different labels"),
        (CLEAN.replace("980,", '980,"'), "line 3.*quote"),
        (HEADER, "no rows below its header"),
        ("\n", "is empty"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_names_the_cause(write, text, message):
    with pytest.raises(UserError, match=message):
        load(write(text))


def test_a_class_name_is_not_taken_for_the_label_column(write):
    with pytest.raises(UserError, match="unknown label column 'white'"):
        load(write(CLEAN), label="white")


def test_no_label_column_given(write):
    with pytest.raises(UserError, match="--label COLUMN; its columns are petal width, mass, kind"):
        load(write(CLEAN), label=None)


def test_a_very_wide_table(write):
    names = [f"gene {i}" for i in range(20_000)]
    path = write(",".join(names) + "\n" + ",".join(["0.123456789"] * len(names)))
    assert read_samples(path, names).shape == (1, 20_000)


def test_a_file_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_TABLE_BYTES", 50)
    with pytest.raises(UserError, match="past the limit"):
        load(write(CLEAN))


def test_ignored_columns_and_a_measurement_named_like_an_identifier(write):
    assert load(write(with_first_column("note", "x")), ignore="Note").columns[0] == "petal width"
    assert load(write(with_first_column("ID", "{}.5"))).columns[0] == "ID"
    assert load(write(with_first_column("Lipid"))).columns[0] == "Lipid"


def test_numeric_labels_sort_as_numbers_and_are_never_indices(write):
    path = write(CLEAN.replace("980,rosé", "980,10.0").replace("rosé", "10").replace("white", "2"))
    assert load(path).class_names == ["2", "10"]
    assert load(path, classes="10,2").class_names == ["10", "2"]
    with pytest.raises(UserError, match="unknown class 0"):
        load(path, classes=[0, 1])


def test_samples_to_predict_match_columns_by_name(write):
    path = write("note,Mass,kind,petal width\nfirst,7,,0.5\n")
    assert read_samples(path, ["petal width", "mass"]).tolist() == [[0.5, 7]]
    with pytest.raises(UserError, match="unknown column 'height'"):
        read_samples(path, ["mass", "height"])
    assert read_samples(write("mass\n1,5\n2,25\n"), ["mass"]).tolist() == [[1.5], [2.25]]


@pytest.mark.parametrize(
    "text", ["5,6,7\n8,9,0", "0,1,2\n5,6,7\n8,9,0", "label,a,b,c\n1,5,6,7\n0,8,9,0"]
)
def test_pixel_rows_with_or_without_a_header(write, text):
    assert np.array_equal(read_samples(write(text), None), [[5, 6, 7], [8, 9, 0]])


def test_no_sample_is_taken_for_a_header(write):
    assert read_samples(write("5,6,7\n1,2,3"), None).tolist() == [[5, 6, 7], [1, 2, 3]]
    assert read_samples(write("0,1\n4,5\n0,1"), ["0", "1"]).tolist() == [[4, 5], [0, 1]]
    with pytest.raises(UserError, match="line 1: 0 could be a sample or the header"):
        read_samples(write("0\n4\n8"), None)


def test_an_underscore_does_not_join_a_labels_digits(write):
    path = write(CLEAN.replace("rosé", "1_2").replace("white", "12"))
    assert load(path).class_names == ["12", "1_2"]


def test_a_row_of_totals_is_not_predicted(write):
    with pytest.raises(UserError, match="line 4: a row of totals"):
        read_samples(write("id,mass\n1,5\n2,6\nTotal,11"), ["mass"])
    assert len(read_samples(write("kind,mass\ntotal,5\npartial,6\ntotal,7"), ["mass"])) == 3


def test_one_message_lists_every_problem(write):
    text = CLEAN.replace("-1.5", "oops").replace("2400,white", "inf,") + "1,2,white,4\n"
    with pytest.raises(UserError) as error:
        load(write(text), ignore="colour")
    heading, *problems = str(error.value).splitlines()
    assert heading.endswith("5 problems")
    for cause in "4 cells", "'colour'", "label is missing", "'oops'", "not a finite":
        assert sum(cause in problem for problem in problems) == 1


@pytest.mark.parametrize("gap", ["", "?", "NA", "n/a", "NaN", "#N/A", "-", " "])
def test_a_gap_is_read_as_missing(write, gap):
    x = read_samples(write(CLEAN.replace("980", gap)), ["petal width", "mass"])
    assert np.isnan(x[1, 1])
    assert np.count_nonzero(x == VALUES) == 11


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("label", [3, "last", -1, "column 3"])
def test_a_file_with_no_header_loses_no_row(write, tmp_path, separator, label):
    path = tmp_path / "wines.data"
    path.write_text("\n".join(ROWS).replace(",", separator))
    dataset = load(path, label)
    assert contents(dataset) == contents(load(write(CLEAN)))
    assert "no header" in dataset.notes[0]
    assert read_samples(path, dataset.columns).tolist() == VALUES


def test_a_cell_of_the_first_sample_is_not_taken_for_the_label_column(write):
    path = write("".join(f"{1 + i % 2},{i}.5,{i % 5}\n" for i in range(12)))
    dataset = load(path, label=1)
    assert sum(len(split.y) for split in (dataset.train, dataset.val, dataset.test)) == 12
    assert read_samples(write("7.5,8\n"), dataset.columns).tolist() == [[7.5, 8]]
    with pytest.raises(UserError, match="go by number, from 1 to 3"):
        load(write("0,4.5,1\n1,5.5,0\n"), label=0)


def test_with_no_header_a_first_row_of_gaps_or_of_text_is_a_sample(write):
    gaps = "1.5,,,a\n" + "".join(f"{i}.5,2.5,3,{'ab'[i % 2]}\n" for i in range(9))
    text = "".join(f"{'xyz'[i % 3]},{'uv'[i % 2]},{'ab'[i % 2]}\n" for i in range(10))
    for content in gaps, text:
        dataset = load(write(content), "last")
        assert sum(len(split.y) for split in (dataset.train, dataset.val, dataset.test)) == 10


def test_a_header_of_wavelengths(write):
    path = write(CLEAN.replace("petal width,mass", "400,402"))
    assert load(path).columns == load(path, "last").columns == ["400", "402"]
    assert read_samples(write("402,400\n1,2"), ["400", "402"]).tolist() == [[2, 1]]


def test_a_header_that_counts_the_columns(write):
    path = write("1,2,3\n" + "".join(f"{i}.5,{i % 3},{i % 2}\n" for i in range(9)))
    assert load(path, 3).columns == ["1", "2"]
    path = write("0,1\n" + "".join(f"{i % 3},{i % 2}\n" for i in range(9)))
    with pytest.raises(UserError, match="could be a sample or the header"):
        load(path, 1)
    assert load(path, 1, header=True).columns == ["0"]
    assert load(path, 2, header=False).columns == ["column 1"]


def test_thousands_points_in_a_file_with_no_decimal_comma(write):
    x = read_samples(write("a;b\n1.234.567;1\n12.345;2"), ["a"])
    assert x.tolist() == [[1234567], [12345]]


def test_a_measurement_that_is_mostly_words_is_not_taken_for_categories(write):
    rows = "".join(f"{i + 0.5 if i % 3 == 0 else 'not done'},{i % 2}\n" for i in range(60))
    with pytest.raises(UserError, match="'not done' is not a number"):
        load(write("crp,kind\n" + rows))


@given(st.text('01.5,,,;\t "\n\n\nak?-', max_size=60), st.sampled_from(["k", "1", "last"]))
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, text, label):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        assert len(load(path, label).class_names) >= 2
    except UserError as error:
        assert "any.csv" in str(error)


def test_labels_that_differ_in_a_final_zero_are_two_classes(write):
    path = write(CLEAN.replace("rosé", "1.10").replace("white", "1.1"))
    assert load(path).class_names == ["1.1", "1.10"]
    assert load(path, classes="1.10,1.1").class_names == ["1.10", "1.1"]


def test_a_workbook_reads_as_the_clean_file(write, tmp_path):
    path, clean = tmp_path / "wines.xlsx", write(CLEAN)
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["wines"]}).to_excel(book, sheet_name="notes")
        pd.read_csv(clean).to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert contents(load(path)) == contents(load(clean))
    assert "only 'data' is read" in load(path).notes[0]
    path.write_text(CLEAN)
    with pytest.raises(UserError, match="not a readable xlsx"):
        load(path)
