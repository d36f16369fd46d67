import csv
import io
import pickle
import re
import shutil
import subprocess
import unicodedata
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from statsmodels_surrogate._report.report import Report
from statsmodels_surrogate._report.table import Table

NAMES = [
    "<b>bold</b>",
    "50%_& $x$",
    "=cmd",
    "[first]",
    "*star",
    'C(g, Treatment("a"))[T.b]',
    r"\{}#^~<>|`--'' \end{longtable}",
    "≥ ≤ é µ β λ Ω ø ğ",
    "糖尿病の診断" * 8,
    "two\nlines",
    "a_long_name_" * 10 + "1",
    "a_long_name_" * 10 + "2",
    "W" * 90,
]
TAGS = {"div", "style", "p", "table", "thead", "tbody", "tr", "th", "td", "span"}


def frame(names, columns=7, value=-1.2345):
    return pd.DataFrame(value, index=names, columns=[f"col {j}" for j in range(columns)])


def report(*frames):
    return Report("Title", [("Patients", "1,000")], [Table(one) for one in frames], ["A note."])


def everywhere(text):
    data = pd.DataFrame([[1.0, text]], index=[text], columns=[text + "#", "why"])
    return Report(text, [(text, text)], [Table(data, text, {"why": "text"})], [text])


def widest(text):
    return max(
        sum(
            0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
            for c in line
        )
        for line in text.splitlines()
    )


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.pieces = set(), []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.mark.parametrize(
    ("kind", "value", "printed"),
    [
        ("number", -0.65714, "-0.6571"),
        ("number", 0.0000123, "1.23e-05"),
        ("number", 1234.56, "1234.6"),
        ("number", 1e9, "1.00e+09"),
        ("number", -0.0, "0.0000"),
        ("number", np.nan, ""),
        ("number", pd.NA, ""),
        ("number", -np.inf, "-inf"),
        ("z", -3.456, "-3.46"),
        ("pvalue", 0.04321, "0.0432"),
        ("pvalue", 3.21e-9, "3.2e-09"),
        ("pvalue", 0.0, "<1e-300"),
        ("count", 1234567, "1,234,567"),
        ("percent", 0.8, "80.0%"),
        ("percent", 0.00002, "0.002%"),
        ("text", "yes", "yes"),
    ],
)
def test_formats(kind, value, printed):
    table = Table(pd.DataFrame({"v": [value]}, index=["a"]), formats={"v": kind})
    assert Report("", [], [table]).tables[1].data == [["", "v"], ["a", printed]]


def test_unknown_format():
    with pytest.raises(ValueError, match="Unknown formats"):
        Report("", [], [Table(frame(["a"]), formats={"col 0": "money"})])


@pytest.mark.parametrize("columns", [0, 1, 8, 20])
@pytest.mark.parametrize("value", [-1.2345, -1.2e-100])
def test_text_fits_and_loses_nothing(columns, value):
    summary = report(frame(NAMES, columns, value))
    text = summary.as_text()
    assert widest(text) == 80
    assert text.count("-1.2") == columns * len(NAMES)
    bare = re.sub(r"-1\.2\S+|\s", "", text)
    assert [n for n in NAMES if n.replace("\n", r"\n").replace(" ", "") not in bare] == []
    assert str(summary) == repr(summary) == text


def test_a_long_name_does_not_close_up_the_columns():
    lines = report(frame(["a_name_of_23_characters", "b"])).as_text().splitlines()
    assert "a_name_of_23_characters" in lines
    assert not any(re.search(r"\d -", line) for line in lines)


def test_facts_read_down_two_columns_and_long_ones_take_a_line():
    facts = [("Formula", "x + " * 30), ("A", "1"), ("B:", "2"), ("C", "3")]
    lines = Report("Title", facts, []).as_text().splitlines()
    assert lines[2].startswith("Formula: x + x")
    assert [line.split() for line in lines[4:6]] == [["A:", "1", "C:", "3"], ["B:", "2"]]


@pytest.mark.parametrize("method", ["as_text", "as_html", "as_latex"])
@pytest.mark.parametrize("columns", [1, 8])
def test_outer_names_print_once_but_stay_in_the_csv(method, columns):
    index = pd.MultiIndex.from_product([["smoker", "veteran"], ["first way", "second way"]])
    summary = report(frame(index, columns))
    assert getattr(summary, method)().count("smoker") == 1
    assert getattr(summary, method)().count("second") == 2
    assert summary.as_csv().count("smoker") == 2


def test_long_tables_repeat_the_header():
    text = report(frame([f"x{j}" for j in range(2000)])).as_text()
    assert 35 < text.count("col 0") < 50
    assert re.findall(r"^x(\d+)", text, re.MULTILINE) == [str(j) for j in range(2000)]


def test_an_empty_table_keeps_its_header():
    summary = report(frame([]))
    for output in summary.as_text(), summary.as_html(), summary.as_latex(), summary.as_csv():
        assert "col 6" in output


def test_html_hides_maths_delimiters():
    page = Page(everywhere(r"$a$ \(b\)")._repr_html_())
    assert r"$a$ \(b\)" in "".join(page.pieces)
    assert all(len(piece) == 1 for piece in page.pieces if "$" in piece or "\\" in piece)


def test_csv_has_full_precision_and_no_formulas():
    names = ["=cmd", "+1", "-a", "@b", "\tc", "\rd", " =e", "-0.5", 'a,"b"\nc']
    rows = csv_rows(report(frame(names, 1, -1 / 3)).tables[1].as_csv())[1:]
    assert [row[0] for row in rows] == ["'" + name for name in names[:7]] + names[7:]
    assert {float(row[1]) for row in rows} == {-1 / 3}


def test_tables_are_simple_tables_that_escape():
    summary = everywhere("<b>50%")
    assert isinstance(summary, Summary)
    assert len(summary.tables) == 2
    for table in summary.tables:
        assert isinstance(table, SimpleTable)
        assert "<b>50%" in str(table)
        assert Page(table._repr_html_()).tags <= TAGS
        assert r"50\%" in table._repr_latex_()
    assert "50%" not in summary._repr_latex_()


def test_changes_to_the_tables_and_extra_text_are_printed():
    summary = report(frame(["dropped"]))
    summary.tables[1] = SimpleTable([["<i>", 2]], headers=["left", "right"])
    summary.add_extra_txt(["<u>extra"])
    for output in summary.as_text(), summary.as_csv(), "".join(Page(summary.as_html()).pieces):
        assert all(text in output for text in ["<i>", "A note.", "<u>extra"])
        assert "dropped" not in output


def test_pickle():
    summary = report(frame(NAMES))
    assert pickle.loads(pickle.dumps(summary)).as_text() == summary.as_text()


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.text(st.sampled_from("\\{}$&%#_^~<>|\"',=[* \n\r糖b") | st.characters(), max_size=120))
def test_any_text_stays_text(text):
    summary = everywhere(text)
    assert widest(summary.as_text()) <= 80

    page = Page(summary.as_html())
    assert page.tags <= TAGS
    assert not text.isprintable() or text in "".join(page.pieces)

    name, number, why = csv_rows(summary.tables[1].as_csv())[-1]
    assert name == why in (text, "'" + text)
    assert number == "1.0"
    assert not name.startswith(("=", "+", "@", "\t", "\r"))

    latex = summary.as_latex()
    bare = re.sub(r"\\.", "", latex.partition("\n")[2])
    assert latex.isascii()
    assert not set(bare) & set("%#_~")
    assert bare.count("{") == bare.count("}")
    assert bare.count("$") % 2 == 0


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_margins(tmp_path):
    greek = "".join(map(chr, range(0x391, 0x3CA)))
    latin = ["".join(map(chr, range(start, start + 32))) for start in range(0x20, 0x180, 32)]
    nested = pd.MultiIndex.from_product([NAMES, ["[one]", "*two"]])
    tables = [frame([*NAMES, greek, *latin], 8), frame(nested), frame(NAMES, 12, -1e100)]
    for heading in "A heading of many words. " * 30, "W" * 300:
        tables.append(frame(["a"], 3).rename(columns={"col 1": heading}))
    reports = [report(*tables, frame(range(200))), *map(everywhere, NAMES)]
    body = "\n".join(summary.as_latex() for summary in reports)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "report.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "report"]
    # longtable settles its column widths on the second run.
    for _ in range(2):
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout
    assert re.findall("Overfull.*", run.stdout) == []


def test_infinite_limits_in_every_format():
    frame = pd.DataFrame({"lower": [-np.inf], "upper": [np.inf]}, index=["inf"])
    report = Report("", [], [Table(frame)])
    assert ["inf", "-inf", "inf"] in [line.split() for line in report.as_text().splitlines()]
    assert ">inf</th><td>-∞</td><td>∞</td>" in report.as_html()
    assert r"inf & $-$$\infty$ & $\infty$" in report.as_latex()
    assert '"inf","\'-inf",inf' in report.as_csv()
