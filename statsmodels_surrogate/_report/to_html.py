"""Reports as HTML for notebooks."""

import html
from collections.abc import Sequence

from .layout import prose, side_by_side
from .table import Facts, Grid
from .to_text import HALF

# Only inherited colours and translucent greys, so that it suits light and dark themes alike.
# The doubled class outranks the table styles that notebooks bring.
_STYLE = """<style>
& {width:fit-content; max-width:min(100%,64em)}
& .box {max-height:40em; overflow:auto; margin-bottom:1em; border:solid #888; border-width:2px 0}
& table {width:100%; margin:0; border:0; border-collapse:collapse; table-layout:auto;
  color:inherit; font-size:inherit}
& th, & td {padding:.25em .6em; border:0; text-align:right; vertical-align:top; max-width:none}
& td {white-space:nowrap; font-variant-numeric:tabular-nums}
& .text {text-align:left; white-space:pre-wrap; overflow-wrap:break-word; max-width:20em}
& tbody th {font-weight:normal}
& thead th {position:sticky; top:0; vertical-align:bottom; background:#8884;
  backdrop-filter:blur(20px)}
& tbody tr {background:none}
& tbody tr:nth-child(even) {background:#8881}
& p {margin:.4em 0; text-align:left; overflow-wrap:anywhere}
& .title {font-weight:bold; text-align:center}
</style>""".replace("&", ".sm-surrogate.sm-surrogate")


def render(blocks: Sequence[Facts | Grid], notes: Sequence[str] = ()) -> str:
    parts = ['<div class="sm-surrogate tex2jax_ignore mathjax_ignore">', _STYLE]
    for block in blocks:
        if block.title:
            parts.append(f'<p class="title">{_escape(prose(block.title))}</p>')
        if table := _facts(block) if isinstance(block, Facts) else _grid(block):
            parts.append(f'<div class="box"><table>\n{table}\n</table></div>')
    parts += [f"<p>{_escape(prose(note))}</p>" for note in notes]
    return "\n".join([*parts, "</div>"])


def page(title: str, fragment: str) -> str:
    """A file of its own, in which a long table is printed whole."""
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f"<title>{html.escape(prose(title))}</title>\n"
        "<style>.box {max-height:none !important}</style>\n"
        f"</head>\n<body>\n{fragment}\n</body>\n</html>\n"
    )


def _escape(text: str) -> str:
    # Not every notebook honours the ignore classes, but no maths delimiter works across tags.
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _facts(facts: Facts) -> str:
    rows = []
    for row in side_by_side(facts.printed, HALF):
        span = ' colspan="3"' * (len(row) == 1)
        cells = (
            f'<th scope="row" class="text">{_escape(label)}</th>'
            f'<td class="text"{span}>{_escape(value)}</td>'
            for label, value in row
        )
        rows.append(f"<tr>{''.join(cells)}</tr>")
    return "\n".join(rows)


def _grid(grid: Grid) -> str:
    styles = [' class="text"' * (kind == "text") for kind in grid.kinds]
    head = "".join(f'<th scope="col"{style}>{{}}</th>' for style in styles)
    body = "".join(
        f'<th scope="row"{style}>{{}}</th>' if j < grid.stubs else f"<td{style}>{{}}</td>"
        for j, style in enumerate(styles)
    )
    rows = (f"<tr>{body.format(*map(_escape, row))}</tr>" for row in grid.rows(page=True))
    header = f"<thead><tr>{head.format(*map(_escape, grid.headings))}</tr></thead>"
    return "\n".join([header * any(grid.headings), "<tbody>", *rows, "</tbody>"])
