"""Reports as LaTeX that needs only booktabs and longtable."""

from collections.abc import Iterable, Sequence

from .layout import INDENT, REMARK, heading_width, panels, prose
from .table import Facts, Grid
from .tex_escape import escape

#: Digits, half an em each, across the text of an article in footnote size.
PAGE = 80
#: Digits that a text column is given at the least.
NARROWEST = 13
#: Digits between columns, with some to spare for minus signs and capitals.
GAP = 1.5

_OPEN = r"""% Needs \usepackage{booktabs,longtable}; compile twice to align the columns
\begingroup\footnotesize
\setlength{\tabcolsep}{.3em}\setlength{\LTleft}{0pt}\setlength{\LTright}{0pt}"""


def render(blocks: Sequence[Facts | Grid], notes: Sequence[str] = ()) -> str:
    lines = [_OPEN]
    for block in blocks:
        if isinstance(block, Facts):
            columns = [[fact[j] for fact in block.printed] for j in range(2)]
            block = Grid(block.title, ["", ""], columns, ["text", "text"], 1)
        lines += _grid(block)
    lines += [rf"{{\raggedright\noindent {escape(prose(n), PAGE)}\par}}\smallskip" for n in notes]
    return "\n".join([*lines, r"\endgroup"])


def _grid(grid: Grid) -> list[str]:
    widths = list(map(heading_width, grid.headings, grid.cells, strict=True))
    for j, kind in enumerate(grid.kinds):
        if kind == "text":
            widths[j] = max(map(_digits, [grid.headings[j], *grid.cells[j]]))
        else:
            # An exponent's sign, or the capitals of a heading that sets the width, need more.
            cells = grid.cells[j]
            widths[j] += any("e+" in c for c in cells) or all(len(c) < widths[j] for c in cells)
    costs = [
        GAP + (min(size, NARROWEST) if kind == "text" else size)
        for size, kind in zip(widths, grid.kinds, strict=True)
    ]
    # On a crowded page the outer row names become headings instead of columns.
    first = grid.stubs - 1 if sum(widths) + GAP * (len(widths) - 1) > PAGE else 0
    stubs = range(first, grid.stubs)
    budget = PAGE + GAP - sum(costs[j] for j in stubs)
    groups = panels(range(grid.stubs, len(widths)), costs, budget)
    return [line for group in groups for line in _panel(grid, [*stubs, *group], widths)]


def _digits(text: str) -> int:
    """Bound the printed width of text; a character may be spelt out as its code point."""
    return len(text) + sum(c in "mw%&@+=<>#" or c.isupper() or 8 * (c > "~") for c in text)


def _rooms(texts: dict[int, int], spare: int) -> dict[int, int]:
    """Share the spare width among text columns; narrow ones get all that they need."""
    rooms = {}
    for i, j in enumerate(sorted(texts, key=texts.__getitem__)):
        rooms[j] = min(texts[j], spare // (len(texts) - i))
        spare -= rooms[j]
    return rooms


def _panel(grid: Grid, columns: list[int], widths: list[int]) -> list[str]:
    texts = {j: widths[j] for j in columns if grid.kinds[j] == "text"}
    spare = PAGE - GAP * (len(columns) - 1) - sum(widths[j] for j in columns if j not in texts)
    wrapped = {j: room for j, room in _rooms(texts, int(spare)).items() if room < texts[j]}

    def spec(j: int) -> str:
        if j in wrapped:
            return rf"p{{{wrapped[j] / PAGE:.3f}\linewidth}}"
        return "l" if j in texts else "r"

    def cell(j: int, text: str) -> str:
        if j in texts and text.startswith(INDENT):
            if j in wrapped:
                return r"\raggedright\leftskip1em " + escape(text.lstrip(), wrapped[j] - 2)
            return r"\quad " + escape(text.lstrip())
        if j in wrapped:
            return r"\raggedright " + escape(text, wrapped[j])
        if j not in texts and text.startswith("-"):
            return "$-$" + escape(text[1:])
        return escape(text)

    def heading(j: int) -> str:
        text = grid.headings[j]
        if j in texts or not crowded or _digits(text) <= widths[j]:
            return cell(j, text)
        lines = r"\par ".join(escape(part, widths[j]) for part in REMARK.split(text))
        return rf"\parbox[b]{{{widths[j] / 2}em}}{{\raggedleft {lines}}}"

    crowded = sum(max(widths[j], _digits(grid.headings[j])) + GAP for j in columns) > PAGE
    head = [r"\toprule"]
    if any(grid.headings):
        head += [_row(map(heading, columns)), r"\midrule"]
    body = []
    for row in grid.rows(page=True):
        body += [_banner(name, r"\raggedright\bfseries") for name in row[: columns[0]] if name]
        body.append(_row(cell(j, row[j]) for j in columns))
    return [
        rf"\begin{{longtable}}{{@{{\extracolsep{{\fill}}}}{''.join(map(spec, columns))}@{{}}}}",
        *([_banner(prose(grid.title), r"\centering\bfseries")] if grid.title else []),
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        *([r"\bottomrule"] if body or any(grid.headings) else []),
        r"\endfoot",
        *body,
        r"\end{longtable}",
    ]


def _banner(text: str, style: str) -> str:
    """Set text across the table, kept with the next row and without widening any column."""
    box = rf"\parbox[b]{{\linewidth}}{{{style}\strut {escape(text, PAGE)}\strut}}"
    return rf"\multicolumn{{1}}{{@{{}}l}}{{\rlap{{{box}}}}} \tabularnewline*"


def _row(cells: Iterable[str]) -> str:
    # \raggedright takes over the usual \\.
    return " & ".join(cells) + r" \tabularnewline"
