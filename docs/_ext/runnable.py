"""Directives for code that is run as the manual is built, and for answers to exercises."""

import ast
import base64
import contextlib
import io
import tempfile
import time
import warnings
from numbers import Number
from typing import ClassVar

import matplotlib.pyplot as plt
import pandas as pd
from docutils import nodes
from docutils.parsers.rst import directives
from matplotlib.figure import Figure
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.matching import patmatch

DPI = 144
SCRATCH = tempfile.TemporaryDirectory()
plt.switch_backend("agg")
pd.set_option("display.width", 80, "display.max_columns", 20)


class example(nodes.container):
    """A block and its output. Its ``code`` is what the reader sees, so blank if it is hidden."""


class answer(nodes.container):
    """The answer to an exercise."""


def html(text):
    return nodes.raw("", text, format="html")


def evaluate(code, namespace, filename):
    """Run a block and, as a notebook does, return the value of its last expression."""
    tree = ast.parse(code, filename)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(tree, filename, "exec"), namespace)
    expression = ast.fix_missing_locations(ast.Expression(last))
    return eval(compile(expression, filename, "eval"), namespace)


class Run(SphinxDirective):
    """Show a block with its output. A page's blocks share their names and a scratch folder."""

    has_content = True
    option_spec: ClassVar = {
        "hide": directives.flag,
        "raises": directives.flag,
        "alt": directives.unchanged_required,
    }

    def run(self):
        code = "\n".join(self.content)
        block = example(code="" if "hide" in self.options else code)
        if block["code"]:
            block += nodes.literal_block(code, code, language="py")
        if any(patmatch(self.env.docname, pattern) for pattern in self.config.run_pages):
            start = time.process_time()
            block += self.output(code)
            seconds = time.process_time() - start
            logging.getLogger(__name__).verbose("%s ran in %.2f s", self.get_location(), seconds)
        return [block]

    def output(self, code):
        page = self.env.current_document
        if "run_folder" not in page:
            page["run_folder"] = tempfile.mkdtemp(dir=SCRATCH.name)
            page["run_names"] = {"__name__": "__main__"}
        value, printed = None, io.StringIO()
        with (
            contextlib.chdir(page["run_folder"]),
            contextlib.redirect_stdout(printed),
            warnings.catch_warnings(action="error"),
        ):
            # An example may end in plt.show(), as a reader's script would.
            warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
            try:
                value = evaluate(code, page["run_names"], self.get_location())
            except Exception as error:
                message = f"{type(error).__name__}: {error}"
                if "raises" not in self.options or not isinstance(error, ValueError):
                    raise self.error(message) from error
                print(message)
            else:
                if "raises" in self.options:
                    raise self.error("The block did not raise a ValueError.")
                if isinstance(value, Number | pd.Series):
                    print(value)
            pictures = [self.picture(plt.figure(number)) for number in plt.get_fignums()]

        shown = []
        if text := printed.getvalue().rstrip():
            kind = "refusal" if "raises" in self.options else "printed"
            shown.append(nodes.literal_block(text, text, language="text", classes=["output", kind]))
        if hasattr(value, "_repr_html_") and not isinstance(value, Figure):
            shown.append(html(f'<div class="rendered">{value._repr_html_()}</div>'))
        return shown + pictures

    def picture(self, figure):
        figure.savefig(file := io.BytesIO(), format="png", dpi=DPI)
        plt.close(figure)
        uri = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
        width = f"{figure.get_figwidth() * 96:.0f}px"
        alt = self.options.get("alt", "The figure drawn by this example")
        return nodes.image(uri=uri, alt=alt, width=width, align="center")


class Answer(SphinxDirective):
    """Content that stays folded until the reader opens it."""

    has_content = True

    def run(self):
        opening = html('<details class="answer"><summary>Answer</summary>')
        return [answer("", opening, *self.parse_content_to_nodes(), html("</details>"))]


def setup(app):
    # To work on a few pages, run only theirs: -D run_pages=lesson,howto/*
    app.add_config_value("run_pages", ["**"], "env")
    app.add_directive("run", Run)
    app.add_directive("answer", Answer)
    # Output depends on the package and not just on the page, so no page is ever up to date.
    app.connect("env-get-outdated", lambda app, env, *changes: env.found_docs)
    app.connect("build-finished", lambda app, error: SCRATCH.cleanup())
    return {"parallel_read_safe": False}
