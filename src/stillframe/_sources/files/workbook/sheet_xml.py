"""Editing cells and rows in the XML of one sheet.

Saving with openpyxl would drop charts, images and the results of formulas, so it only reads. Rows
move up and down only if nothing refers to their positions. Otherwise a row that goes is cleared,
and one that comes takes a blank row at its place, or else follows the last.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter
from openpyxl.utils.datetime import to_excel

from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.syntax.xml_spans import XmlSpan
from stillframe._sources.files.syntax.xml_text import escape
from stillframe._sources.files.workbook.grids import BLANK, DATE_TYPES, Grid, GridCell

# Elements that tie something to a cell's position. `legacyDrawing` holds the notes.
_ANCHORS = {
    *("hyperlinks", "drawing", "legacyDrawing", "tableParts"),
    *("conditionalFormatting", "dataValidations"),
}
_row_numbers = re.compile(rb"""(<(?:\w+:)?(?:row|c)(?:\s[^<>]*?)?\sr=["'][A-Z]*)\d+""")
_merged_last_rows = re.compile(rb":[A-Z]+(\d+)").findall
_shared_formula = re.compile(
    rb"""<((?:\w+:)?f)\s[^<>]*?t=["']shared[^<>]*?(?:/>|>.*?</\1>)""", re.S
)
_find_array_formula = re.compile(rb"""\st=["'](?:array|dataTable)""").search


class NewCell(NamedTuple):
    """A cell to write. `origin` is its row number and column index in another version, if any."""

    cell: GridCell
    origin: tuple[int, int] | None = None


_Row = dict[int, NewCell]


@dataclass(frozen=True)
class SheetChanges:
    """The changes to one sheet, by row number. The table's data is below the row `top`.

    `inserted` has the new rows that follow each present one.
    """

    grid: Grid
    top: int
    edited: dict[int, _Row]
    removed: set[int]
    inserted: dict[int, list[_Row]]


class SheetXmlEditor:
    def __init__(self, data: bytes, changes: SheetChanges, *, may_shift: bool) -> None:
        self._data = data
        self._changes = changes
        self._grid = changes.grid
        self._parts = {it.local_name: it for it in XmlSpan.root(data).children}
        self._body = self._parts["sheetData"]
        self._prefix = self._body.name.removesuffix("sheetData")

        self._rows: dict[int, XmlSpan] = {}
        number = 0
        for row in self._body.children:
            number = int(row.attribute_text("r") or number + 1)
            self._rows[number] = row

        merged = (
            _merged_last_rows(self._parts["mergeCells"].text) if "mergeCells" in self._parts else []
        )
        is_anchored = any(int(it) > changes.top for it in merged) or _ANCHORS & self._parts.keys()
        self._shifts = may_shift and not is_anchored

    def edited(self) -> bytes:
        if self._changes.top in self._changes.edited and "tableParts" in self._parts:
            raise CannotSplice(
                f"the columns of the Excel table in {self._grid.title!r} would change"
            )

        rows = dict(self._shifted() if self._shifts else self._in_place())
        edits = [self._body.set_content(b"".join(rows[number] for number in sorted(rows)))]
        if (size := self._parts.get("dimension")) is not None:
            # It is optional, and readers that trust a stale one would miss cells.
            edits.append(TextEdit(size.start, size.end, b""))
        return edited(self._data, edits)

    def _shifted(self) -> Iterator[tuple[int, bytes]]:
        changes, shift = self._changes, 0
        for number in sorted({*self._rows, *changes.inserted}):
            if number in changes.removed:
                shift -= 1
            elif number in changes.edited:
                yield number + shift, self._row(number, number + shift, changes.edited[number])
            elif number in self._rows:
                text = self._rows[number].text
                moved = _row_numbers.sub(rb"\g<1>%d" % (number + shift), text) if shift else text
                yield number + shift, moved

            for cells in changes.inserted.get(number, ()):
                shift += 1
                yield number + shift, self._row(None, number + shift, cells, near=number)

    def _in_place(self) -> Iterator[tuple[int, bytes]]:
        changes, grid = self._changes, self._grid
        rows = {
            it: dict.fromkeys(range(len(grid.rows[it])), NewCell(BLANK)) for it in changes.removed
        }
        rows |= changes.edited
        taken, nears = grid.rows.keys() - changes.removed, {}
        at_end = (it for it in count(max(taken, default=changes.top) + 1) if it not in taken)

        for near, new_rows in sorted(changes.inserted.items()):
            number = near
            for cells in new_rows:
                number = next(at_end) if number + 1 in taken else number + 1
                taken.add(number)
                rows[number], nears[number] = rows.get(number, {}) | cells, near

        for number in self._rows.keys() | rows.keys():
            if number in rows or _shared_formula.search(self._rows[number].text):
                yield number, self._row(number, number, rows.get(number, {}), nears.get(number))
            else:
                yield number, self._rows[number].text

    def _row(self, old: int | None, number: int, cells: _Row, near: int | None = None) -> bytes:
        """Return row `old` as row `number`, with some new cells. A new row looks like `near`."""
        own = self._cells_of(old)
        models = [old or 0] if near is None else [old or 0, self._data_row(near)]

        texts = []
        for at in sorted({*own, *cells}):
            reference = f"{get_column_letter(at + 1)}{number}"
            if at not in cells:
                texts.append(self._kept_cell(own[at], reference, self._grid.cell(old or 0, at)))
            elif at in own and _find_array_formula(own[at].content):
                raise CannotSplice(f"{reference} in {self._grid.title!r} holds an array formula")
            else:
                texts.append(self._new_cell(cells[at], reference, at, models).encode())

        model = next((self._rows[it] for it in models if it in self._rows), None)
        # A new row is not hidden just because its neighbour is.
        dropped = {"r", "spans"} if old in self._rows else {"r", "spans", "hidden"}
        attributes = (
            (it for it in model.attributes.values() if it.name not in dropped) if model else ()
        )
        kept = b"".join(b" " + self._data[it.start : it.end] for it in attributes)
        name = f"{self._prefix}row".encode()
        return b'<%b r="%d"%b>%b</%b>' % (name, number, kept, b"".join(texts), name)

    def _data_row(self, near: int) -> int:
        """Return `near`, or the first row of data if it is the header."""
        top = self._changes.top
        return near if near > top else next((it for it in self._grid.rows if it > top), 0)

    def _cells_of(self, number: int | None) -> dict[int, XmlSpan]:
        cells, at = {}, -1
        for cell in self._rows[number].children if number in self._rows else ():
            reference = cell.attribute_text("r")
            at = coordinate_to_tuple(reference.decode())[1] - 1 if reference else at + 1
            cells[at] = cell
        return cells

    def _kept_cell(self, span: XmlSpan, reference: str, cell: GridCell) -> bytes:
        """Return an unchanged cell at a new reference.

        A shared formula is spelled out, since the cell that holds its text may be gone.
        """
        text = edited(
            self._data, [span.set_attribute("r", reference.encode())], span.start, span.end
        )
        formula = self._element("f", (cell.formula or "=")[1:]).encode()
        return _shared_formula.sub(lambda _: formula, text)

    def _new_cell(self, new: NewCell, reference: str, at: int, models: list[int]) -> str:
        value, formula = new.cell.value, new.cell.formula
        is_date = isinstance(value, DATE_TYPES)
        rows = chain(models, (it for it in self._grid.rows if is_date and it > self._changes.top))
        is_any = value is None or type(value) is str
        like = (it for it in rows if is_any or self._grid.cell(it, at).is_date == is_date)
        spans = (self._cells_of(it).get(at) for it in like)
        model = next((it for it in spans if it is not None), None)

        style = model and model.attribute_text("s")
        if is_date:
            # With no cell to take a date's format from, it is written as text.
            value = to_excel(value, self._grid.epoch) if style else new.cell.text

        attributes = f' r="{reference}"' + (f' s="{style.decode()}"' if style else "")
        content = self._element("f", _moved(formula, new.origin, reference)[1:]) if formula else ""
        if type(value) is str and not formula:
            text = self._element("t", value, ' xml:space="preserve"')
            attributes += ' t="inlineStr"'
            content = f"<{self._prefix}is>{text}</{self._prefix}is>"
        elif value is not None:
            attributes += {str: ' t="str"', bool: ' t="b"'}.get(type(value), "")
            content += self._element("v", str(int(value) if type(value) is bool else value))
        return f"<{self._prefix}c{attributes}>{content}</{self._prefix}c>"

    def _element(self, name: str, text: str, attributes: str = "") -> str:
        return f"<{self._prefix}{name}{attributes}>{escape(text)}</{self._prefix}{name}>"


def _moved(formula: str, origin: tuple[int, int] | None, reference: str) -> str:
    """Return a formula as it reads after it is copied from one cell to another."""
    if origin is None:
        return formula
    with suppress(TranslatorError):
        start = f"{get_column_letter(origin[1] + 1)}{origin[0]}"
        return str(Translator(formula, start).translate_formula(reference))
    raise CannotSplice(f"the formula {formula!r:.80} cannot be moved to {reference}")
