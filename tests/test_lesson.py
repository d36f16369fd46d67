"""The manual's notebook is built from its page, and runs."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("sphinx")
nbformat = pytest.importorskip("nbformat")

DOCS = Path(__file__).parents[1] / "docs"
PAGE = """
Title
=====

.. notebook:: Take it away

A *few* **words**, ``a_name``, and $5 * 2.

Part
----

.. run::

   shown = 1

.. run::
   :hide:

   assert shown == 1

.. answer::

   .. run::

      shown + 41
"""


def build(folder, text, run_pages="index"):
    """Build one page in a process of its own, since the extension changes global settings."""
    (folder / "index.rst").write_text(text, encoding="utf-8")
    (folder / "conf.py").write_text(
        f"import sys; sys.path.insert(0, {str(DOCS / '_ext')!r}); extensions = ['to_notebook']"
    )
    command = [sys.executable, "-m", "sphinx", "-q", "-D", f"run_pages={run_pages}", ".", "out"]
    subprocess.run(command, cwd=folder, check=True)
    book = nbformat.read(folder / "out" / "index.ipynb", as_version=4)
    nbformat.validate(book)
    return book.cells


def test_a_page_becomes_a_notebook(tmp_path):
    cells = build(tmp_path, PAGE)
    assert [(cell.cell_type, cell.source) for cell in cells] == [
        ("markdown", "# Title\n\nA *few* **words**, `a_name`, and \\$5 \\* 2.\n\n## Part"),
        ("code", "shown = 1"),
        (
            "markdown",
            "<details><summary>Answer</summary>\n\n```python\nshown + 41\n```\n\n</details>",
        ),
    ]
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert 'href="index.ipynb"' in page
    assert "</span>42\n" in page
    assert "assert" not in page


def test_the_lesson_runs_without_its_hidden_blocks(tmp_path):
    cells = build(tmp_path, (DOCS / "lesson.rst").read_text(encoding="utf-8"), run_pages="none")
    script = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    headless = "import matplotlib.pyplot as plt; plt.switch_backend('agg'); plt.show = plt.close\n"
    command = [sys.executable, "-X", "utf8", "-W", "error", "-"]
    done = subprocess.run(command, input=headless + script, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert "corrected odds ratio" in done.stdout
    assert "variance removed" in done.stdout
