"""A table as a Word or an Excel file, with a journal's three rules and no other lines."""

import io
import math
from collections.abc import Sequence
from importlib import import_module
from itertools import product
from typing import Any

from .layout import INDENT, REMARK, heading_width, prose, width, wrap_heading
from .table import Grid

FONT = "Times New Roman"
POINTS = 10
#: Between margins of an inch, in points: on A4 upright and on US Letter on its side.
UPRIGHT, SIDEWAYS = 451, 648
DIGIT = 0.56  # of an em: the mean character, even in the wider font of a reader who lacks FONT
PADDING = 18  # points: Word's margins within a cell, and some to spare
#: The characters that the column of names gets, at the least and at the most.
NAMES = 18, 44


def _require(module: str, kind: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{kind} files need the office extra: pip install "statsmodels-surrogate[office]"'
        ) from error


def _widths(grid: Grid) -> list[int]:
    """In characters. Numbers never wrap; long names and headings do."""
    names, *numbers = map(heading_width, grid.headings, grid.cells, strict=True)
    return [min(max(names, NAMES[0]), NAMES[1]), *numbers]


def _points(grid: Grid, size: int) -> tuple[float, float, list[float]]:
    """At a font size: the least and the ideal width of the names, and those of the numbers."""
    least, names, *numbers = (PADDING + DIGIT * size * n for n in [NAMES[0], *_widths(grid)])
    return least, names, numbers


def _page(grid: Grid) -> tuple[int, int]:
    """The width of the text and the font size: upright if possible, and then as large."""
    for room, size in product([UPRIGHT, SIDEWAYS], [POINTS, POINTS - 1, POINTS - 2]):
        least, _, numbers = _points(grid, size)
        if least + sum(numbers) <= room:
            break
    return room, size


def _heading(text: str, room: int) -> str:
    return text if width(text) <= room else REMARK.sub("\n", text)


def _rows(grid: Grid) -> list[list[str]]:
    return [list(map(_heading, grid.headings, _widths(grid), strict=True)), *grid.rows()]


def _bytes(document: Any) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def word(grid: Grid, notes: Sequence[str]) -> bytes:
    _require("docx", "Word")
    from docx import Document
    from docx.enum.section import WD_ORIENT
    from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Inches, Pt

    room, points = _page(grid)
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = FONT, Pt(points)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(2)
    normal.paragraph_format.line_spacing = 1

    page = document.sections[0]
    page.left_margin = page.right_margin = Inches(1)
    if room == SIDEWAYS:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    least, names, numbers = _points(grid, points)
    names = max(min(names, room - sum(numbers)), least)
    sizes = [Pt(size * room / (names + sum(numbers))) for size in [names, *numbers]]

    title = document.add_paragraph()
    title.add_run(grid.title).bold = True
    title.paragraph_format.keep_with_next = True
    table = document.add_table(0, len(sizes))
    table.autofit = False
    for column, size in zip(table.columns, sizes, strict=True):
        column.width = size
    rows = _rows(grid)
    for i, texts in enumerate(rows):
        row = table.add_row()
        _add(row._tr.get_or_add_trPr(), "cantSplit")
        if i == 0:  # repeated on every page
            _add(row._tr.get_or_add_trPr(), "tblHeader")
        for j, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            (paragraph,) = cell.paragraphs
            paragraph.add_run(text.strip()).bold = i == 0 or None
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if j else WD_ALIGN_PARAGRAPH.LEFT
            if text.startswith(INDENT):
                paragraph.paragraph_format.left_indent = Pt(POINTS)
            if not any(texts[1:]):  # a heading stays with its first level
                paragraph.paragraph_format.keep_with_next = True
            if edges := _edges(i, len(rows)):
                borders = _add(cell._tc.get_or_add_tcPr(), "tcBorders")
                for edge in edges:
                    _add(borders, edge, val="single", sz="6", color="000000")
            if i == 0:
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    for note in notes:
        document.add_paragraph().add_run(prose(note)).font.size = Pt(points - 1)
    return _bytes(document)


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    """Append an element for which python-docx has no property."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): v for k, v in attributes.items()})
    parent.append(element)
    return element


def _edges(row: int, rows: int) -> list[str]:
    return ["top", "bottom"] if row == 0 else ["bottom"] * (row == rows - 1)


def excel(grid: Grid, notes: Sequence[str]) -> bytes:
    _require("openpyxl", "Excel")
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    book = Workbook()
    book.properties.creator = ""
    sheet = book.active
    sheet.title = "Table"
    sheet.sheet_view.showGridLines = False
    sizes = [max(size, 12) + 3 for size in _widths(grid)]
    for j, size in enumerate(sizes, 1):
        sheet.column_dimensions[get_column_letter(j)].width = size

    def write(row: int, column: int, text: str, bold: bool = False, **alignment: Any) -> Any:
        cell = sheet.cell(row, column, text.strip() or None)
        if cell.value:
            cell.data_type = "s"  # or openpyxl would store "=..." as a formula
        cell.number_format = "@"  # and Excel would make it one when the cell is edited
        cell.font = Font(name="Calibri", size=11, bold=bold)
        cell.alignment = Alignment(wrap_text=True, **alignment)
        return cell

    def across(row: int, text: str, bold: bool = False) -> None:
        write(row, 1, text, bold, vertical="top")
        sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=len(sizes))
        # Excel does not fit a row's height to merged cells.
        sheet.row_dimensions[row].height = 15 * math.ceil(width(text) / sum(sizes) + 0.1) + 3

    across(1, grid.title, bold=True)
    rows = _rows(grid)
    for i, texts in enumerate(rows):
        border = Border(**{edge: Side("thin") for edge in _edges(i, len(rows))})
        for j, text in enumerate(texts):
            side, indent = "center" if j else "left", int(text.startswith(INDENT))
            write(i + 2, j + 1, text, i == 0, horizontal=side, indent=indent).border = border
    for i, note in enumerate(notes, len(rows) + 2):
        across(i, prose(note))
    depth = max(len(wrap_heading(h, n - 3)) for h, n in zip(grid.headings, sizes, strict=True))
    sheet.row_dimensions[2].height = 15 * max(depth, 2) + 3
    sheet.freeze_panes = "A3"
    sheet.print_title_rows = "2:2"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.fitToHeight = 0
    sheet.page_setup.orientation = "landscape" if _page(grid)[0] == SIDEWAYS else "portrait"
    return _bytes(book)
