"""Reports as 80-column text."""

from collections.abc import Sequence
from itertools import zip_longest

from .layout import heading_width, panels, prose, side_by_side, width, wrap, wrap_heading
from .table import Facts, Grid

PAGE = 80
HALF = 38
#: Rows between repeats of the header; groups of two, three or four rows stay whole.
STRETCH = 48
#: Neither text columns nor row names are squeezed below this.
NARROWEST = 12
GAP = 2


def render(blocks: Sequence[Facts | Grid], notes: Sequence[str] = ()) -> str:
    lines: list[str] = []
    for block in blocks:
        if block.title:
            lines += [""] * bool(lines)
            lines += [" " * ((PAGE - width(s)) // 2) + s for s in wrap(prose(block.title), PAGE)]
        if block.title or not lines:
            lines.append("=" * PAGE)
        lines += _facts(block) if isinstance(block, Facts) else _grid(block)
    lines += [""] * bool(notes)
    for note in notes:
        first, *rest = wrap(prose(note), PAGE - 2)
        lines += [first, *("  " + line for line in rest)]
    return "\n".join(line.rstrip() for line in lines)


def _pad(text: str, room: int, right: bool = False) -> str:
    space = " " * (room - width(text))
    return space + text if right else text + space


def _facts(facts: Facts) -> list[str]:
    lines = []
    for row in side_by_side(facts.printed, HALF):
        if width(text := " ".join(row[0])) > HALF:
            first, *rest = wrap(text, PAGE - 2)
            lines += [first, *("  " + line for line in rest)]
        else:
            halves = (label + _pad(value, HALF - width(label), True) for label, value in row)
            lines.append((" " * (PAGE - 2 * HALF)).join(halves))
    return lines + ["=" * PAGE] * bool(lines)


def _grid(grid: Grid) -> list[str]:
    widths = list(map(heading_width, grid.headings, grid.cells, strict=True))
    for j in range(grid.stubs):
        widths[j] = max(widths[j], width(grid.headings[j]))
    least = [
        GAP + min(size, NARROWEST if kind == "text" else PAGE - GAP)
        for size, kind in zip(widths, grid.kinds, strict=True)
    ]
    # A table that must be split anyway leaves room for the names in each panel.
    names = min(sum(widths[: grid.stubs]), 2 * NARROWEST) * (sum(least[grid.stubs :]) > PAGE)
    groups = panels(range(grid.stubs, len(widths)), least, PAGE - names)
    return [line for group in groups for line in _panel(grid, group, widths)]


def _fit(grid: Grid, columns: list[int], widths: list[int], names: int) -> tuple[list[int], int]:
    """Choose the width of each column and the gap before it, given the row names' width."""
    sizes = {j: min(widths[j], PAGE - GAP) for j in columns}

    def spare(gap: int) -> int:
        return PAGE - sum(sizes.values()) - gap * len(sizes)

    while spare(GAP) < min(names, 2 * NARROWEST) and (
        loose := [j for j in columns if grid.kinds[j] == "text" and sizes[j] > NARROWEST]
    ):
        sizes[max(loose, key=sizes.__getitem__)] -= 1
    whole = {j: max(sizes[j], width(grid.headings[j])) for j in columns}
    if sum(whole.values()) + GAP * len(whole) + names <= PAGE:
        sizes = whole
    # The columns never close up for a long name, which takes a line of its own.
    return list(sizes.values()), max(GAP, (spare(0) - names) // max(len(sizes), 1))


def _panel(grid: Grid, columns: list[int], widths: list[int]) -> list[str]:
    stubs = widths[: grid.stubs]
    names = sum(stubs) + 2 * (len(stubs) - 1)
    sizes, gap = _fit(grid, columns, widths, names)
    room = PAGE - sum(sizes) - gap * len(sizes)
    right = [grid.kinds[j] != "text" for j in columns]
    space = " " * gap

    def lay(row: list[str], header: bool = False) -> list[str]:
        fold = wrap_heading if header else wrap
        cells = [fold(row[j], size) for j, size in zip(columns, sizes, strict=True)]
        depth = max(map(len, cells), default=1)
        if header:
            cells = [[""] * (depth - len(cell)) + cell for cell in cells]
        body = [
            space + space.join(map(_pad, parts, sizes, right, strict=True))
            for parts in zip_longest(*cells, fillvalue="")
        ] or [""]
        if names <= room:
            above = ["  ".join(map(_pad, row, stubs, strict=False))]
        else:
            # Outer names become headings, with the inner ones indented beneath them.
            above = [
                "  " * j + line
                for j, name in enumerate(row[: grid.stubs])
                if name or j == grid.stubs - 1
                for line in wrap(name, PAGE - 2 * j)
            ]
        if not any(row[j] for j in columns):
            return above
        labels = [""] * depth
        if not above[-1].strip() or width(above[-1]) <= room:
            labels[-1 if header else 0] = above.pop().rstrip()
        return above + [_pad(label, room) + line for label, line in zip(labels, body, strict=True)]

    head = [*lay(grid.headings, header=True), "-" * PAGE] if any(grid.headings) else []
    total = len(grid.cells[0])
    step = STRETCH if total > 1.25 * STRETCH else 2 * STRETCH
    lines = list(head)
    for start in range(0, total, step):
        lines += ["-" * PAGE, *head] if start else []
        for row in grid.rows(start, start + step):
            lines += lay(row)
    return [*lines, "=" * PAGE]
