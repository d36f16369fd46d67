"""Directives for code that is run as the manual is built, and for answers to exercises."""

import ast
import base64
import contextlib
import io
import tempfile
import warnings
from typing import ClassVar

import matplotlib.pyplot as plt
import pandas as pd
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

DPI = 144
SCRATCH = tempfile.TemporaryDirectory()
plt.switch_backend("agg")
pd.set_option("display.width", 80, "display.max_columns", 20)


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
        page, code = self.env.current_document, "\n".join(self.content)
        if "run_folder" not in page:
            page["run_folder"] = tempfile.mkdtemp(dir=SCRATCH.name)
            page["run_names"] = {"__name__": "__main__"}
        value, printed = None, io.StringIO()
        with (
            contextlib.chdir(page["run_folder"]),
            contextlib.redirect_stdout(printed),
            warnings.catch_warnings(action="error"),
        ):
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
            pictures = [self.picture(plt.figure(number)) for number in plt.get_fignums()]

        shown = [] if "hide" in self.options else [nodes.literal_block(code, code, language="py")]
        if text := printed.getvalue().rstrip():
            kind = "refusal" if "raises" in self.options else "printed"
            shown.append(nodes.literal_block(text, text, language="text", classes=["output", kind]))
        if isinstance(value, pd.DataFrame) or hasattr(value, "as_html"):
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
        return [opening, *self.parse_content_to_nodes(), html("</details>")]


def setup(app):
    app.add_directive("run", Run)
    app.add_directive("answer", Answer)
    # Output depends on the package and not just on the page, so no page is ever up to date.
    app.connect("env-get-outdated", lambda app, env, *changes: env.found_docs)
    app.connect("build-finished", lambda app, error: SCRATCH.cleanup())
    return {"parallel_read_safe": False}
