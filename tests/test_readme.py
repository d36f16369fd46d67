"""The README shows what its code prints.

To rewrite its output and picture: ``python -m tests.test_readme``.
"""

import contextlib
import io
import re
import runpy
import shutil
import tempfile
import textwrap
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
README = ROOT / "README.rst"
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def block(language):
    """The README's first block in a language, as a match whose group 1 is the indented text."""
    pattern = rf"\.\. code:: {language}\n\n((?:\n*   .*\n)+)"
    return re.search(pattern, README.read_text(encoding="utf-8"))


def run_example(folder):
    plt.switch_backend("agg")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(textwrap.dedent(block("python")[1]), {})
    plt.close("all")
    return printed.getvalue()


def assert_shown(printed):
    """Allow one unit in the last digit, which may round differently on another platform."""
    shown, advice = block("text")[1], "Run python -m tests.test_readme"
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split(), advice
    for pair in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=True):
        new, old = (Decimal(number.replace(",", "")) for number in pair)
        assert abs(new - old) <= Decimal(1).scaleb(old.as_tuple().exponent), advice


def test_the_example_prints_what_is_shown_and_draws(tmp_path):
    assert_shown(run_example(tmp_path))
    assert plt.imread(tmp_path / "forest.png").std() > 0


def test_the_first_command_prints_the_same(capsys):
    runpy.run_module("statsmodels_surrogate", run_name="__main__")
    printed, errors = capsys.readouterr()
    assert_shown(printed)
    assert not errors


def test_every_page_is_listed_and_every_link_resolves():
    text = README.read_text(encoding="utf-8")
    links = re.findall(r"<([^>:]+)>`_", text) + re.findall(r"image:: (\S+)", text)
    linked = {ROOT / link for link in links}
    assert [path for path in linked if not path.exists()] == []
    pages = {*ROOT.glob("docs/*.rst"), *ROOT.glob("docs/howto/*.rst")}
    assert {page.name for page in pages - linked} == {"changelog.rst"}


def rewrite():
    with tempfile.TemporaryDirectory() as folder:
        output = textwrap.indent(run_example(folder), "   ")
        shutil.copy(Path(folder, "forest.png"), ROOT / "docs")
    old = block("text")
    text = old.string[: old.start(1)] + output + old.string[old.end(1) :]
    README.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    rewrite()
