"""The ``notebook`` directive, which offers its page as a Jupyter notebook."""

import re
from pathlib import Path, PurePosixPath

import nbformat
from docutils import nodes
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from runnable import answer, example
from sphinx.errors import ExtensionError
from sphinx.util.docutils import SphinxDirective

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
MARKS = {nodes.emphasis: "*", nodes.strong: "**"}


class Notebook(SphinxDirective):
    """A link, with the given text, to a notebook of this page's prose and code."""

    required_arguments = 1
    final_argument_whitespace = True

    def run(self):
        name = PurePosixPath(self.env.docname).name
        link = nodes.reference("", self.arguments[0], refuri=f"{name}.ipynb")
        return [nodes.paragraph("", "", link, classes=["notebook"])]


def inline(node):
    """Markdown for running text. A link to another page keeps only its text."""
    if isinstance(node, nodes.Text):
        return re.sub(r"[\\`*_<$\[]", r"\\\g<0>", node.astext()).replace("\n", " ")
    if isinstance(node, nodes.literal):
        return f"`{node.astext()}`"
    mark = MARKS.get(type(node), "")
    return mark + "".join(map(inline, node.children)) + mark


def markdown(node, depth):
    """Markdown for one block. An answer stays folded, so its code is shown but is not a cell."""
    if isinstance(node, nodes.title):
        return f"{'#' * depth} {inline(node)}"
    if isinstance(node, nodes.paragraph):
        return inline(node)
    if isinstance(node, nodes.block_quote):
        return "\n>\n".join(f"> {markdown(part, depth)}" for part in node)
    if isinstance(node, nodes.bullet_list):
        return "\n".join(f"- {' '.join(markdown(part, depth) for part in item)}" for item in node)
    if isinstance(node, example):
        return f"```python\n{node['code']}\n```" if node["code"] else ""
    if isinstance(node, answer):
        parts = [markdown(part, depth) for part in node if not isinstance(part, nodes.raw)]
        return "\n\n".join(["<details><summary>Answer</summary>", *parts, "</details>"])
    raise ExtensionError(f"{node.source}:{node.line}: a notebook cannot hold a {node.tagname}.")


def cells(parent, depth=0):
    for node in parent:
        if isinstance(node, nodes.section):
            yield from cells(node, depth + 1)
        elif isinstance(node, example):
            if node["code"]:
                yield new_code_cell(node["code"])
        elif not (isinstance(node, nodes.Invisible | nodes.system_message) or is_offer(node)):
            yield new_markdown_cell(markdown(node, depth))


def is_offer(node):
    return isinstance(node, nodes.paragraph) and "notebook" in node["classes"]


def write(app, doctree):
    """Put the notebook beside its page."""
    if not any(doctree.findall(is_offer)):
        return
    book = new_notebook(metadata={"kernelspec": KERNEL})
    for cell in cells(doctree):
        if book.cells and book.cells[-1].cell_type == cell.cell_type == "markdown":
            book.cells[-1].source += "\n\n" + cell.source
        else:
            book.cells.append(cell)
    file = Path(app.outdir, f"{app.env.docname}.ipynb")
    file.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(book, file)


def setup(app):
    app.setup_extension("runnable")
    app.add_directive("notebook", Notebook)
    app.connect("doctree-read", write)
    return {"parallel_read_safe": True}
