"""A table's header and rows under its wanted columns. Unchanged cells keep their text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from heapq import merge
from typing import Any

from stillframe._records.record import Record
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.fresh_ids import FreshIds
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite
from stillframe._sources.files.in_place.respelling import ends_like, is_same_record
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import as_one_edit
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.record_maker import RecordMaker
from stillframe._sources.files.tables.reshaping import (
    WantedColumn,
    changes_meaning,
    matching_columns,
)
from stillframe._sources.files.tables.row_list import RowList, row_cells, row_record
from stillframe._sources.files.tables.row_maker import ENDS, RowMaker, structure_of
from stillframe._sources.files.tables.rows import Cells, RowJoiner, quoted_cell
from stillframe._sources.files.tables.table import Role

# A cell as it is written. None is a cell that a short row does not reach.
_Written = bytes | None


class RowEditor:
    """Makes the edits in one table. `earlier` is the table that returning columns come from."""

    def __init__(
        self,
        rows: RowList,
        wanted: Sequence[WantedColumn],
        earlier: RowList | None,
        conventions: Conventions,
        former_ids: Mapping[str, Any],
    ) -> None:
        self._former_ids = former_ids
        self._rows = rows
        self._wanted = wanted
        self._earlier = earlier
        self._conventions = conventions
        self._origins = [each.present for each in wanted]
        self.changes_columns = self._origins != list(range(len(rows.table.columns)))

        dialect = rows.table.dialect
        if len(rows.table.columns) == 1 and earlier is not None and self.changes_columns:
            # A table of one column does not show its separator.
            then = earlier.table.dialect
            dialect = replace(dialect, separator=then.separator, padded=then.padded)
        self._table = table = replace(
            rows.table, columns=tuple(it.column for it in wanted), dialect=dialect
        )
        self._row_maker = RowMaker(table, conventions)
        self._record_maker = RecordMaker(table, conventions, rows.prefixes, notes_file=False)
        self._joiner = RowJoiner(dialect)
        self._separator = dialect.separator.encode()
        self._padding = b" " * dialect.padded
        self._matches: dict[RowList, list[int | None]] = {}

    def header(self) -> bytes:
        assert self._rows.header is not None
        present, cells = self._rows.header.cells, list[_Written]()
        for each in self._wanted:
            if each.present is not None:
                cells.append(self._kept(present, each.present, len(cells)))
            elif (
                each.earlier is not None
                and self._earlier is not None
                and self._earlier.header
                and self._is_like(self._earlier)
            ):
                cells.append(self._moved(self._earlier.header.cells[each.earlier], len(cells)))
            else:
                text = self._spelled(each.column.header or None, self._table.dialect.quotes_all)
                cells.append(self._moved(text, len(cells)))
        return self._joined(cells)

    def edits(self, plan: ListPlan[RowList]) -> list[TextEdit]:
        siblings = self._rows.siblings
        self._plan = plan
        inserted = {
            gap: [self._new_row(rewrite, gap) for rewrite in rewrites]
            for gap, rewrites in plan.inserted.items()
        }
        indexes = range(len(siblings)) if self.changes_columns else sorted(plan.changed)
        rows = (
            TextEdit(siblings.starts[index], siblings.ends[index], text)
            for index in indexes
            if index not in plan.removed
            and (text := self._present_row(index)) != siblings.text(index)
        )

        between = [*siblings.edits(plan.removed, inserted), *self._final_line_ending(inserted)]
        edits = merge(between, rows, key=lambda edit: edit[:2])
        return as_one_edit(siblings.data, edits) if self.changes_columns else list(edits)

    def _final_line_ending(self, inserted: Mapping[int, list[NewItem]]) -> Iterator[TextEdit]:
        """End the last row if it is the only short one, since it would else count as torn."""
        siblings, count = self._rows.siblings, len(self._rows)
        if siblings.gap(count):
            return

        def backwards() -> Iterator[bytes]:
            for gap in range(count, -1, -1):
                yield from (item.text for item in reversed(inserted.get(gap, ())))
                if gap and gap - 1 not in self._plan.removed:
                    yield self._present_row(gap - 1)

        texts, is_short = backwards(), partial(self._rows.is_short, width=len(self._wanted))
        last = next(texts, b"")
        is_torn = count and last == siblings.text(count - 1) and not self._rows.record(count - 1)
        if is_short(last) and not is_torn and not any(map(is_short, texts)):
            yield TextEdit(siblings.end, siblings.end, siblings.usual_gap)

    def _present_row(self, index: int) -> bytes:
        if rewrite := self._plan.changed.get(index):
            return self._rewritten(rewrite, index)

        rows = self._rows
        record, written = rows.record(index), rows.written_cells(index)
        if record and self._changes_meaning:
            return self._rewritten(Rewrite(record, Item(rows, index, record), None), index)

        width = len(rows.table.columns)
        is_blank = len(written) == width > 1 and not any(cell.strip(b' "') for cell in written)
        if not (record or is_blank):
            return rows.siblings.text(index)

        cells = [
            self._filler(written, at) if origin is None else self._kept(written, origin, at)
            for at, origin in enumerate(self._origins)
        ]
        return self._joined(cells + written[width:])

    def _new_row(self, rewrite: Rewrite[RowList], gap: int) -> NewItem:
        earlier = rewrite.earlier
        text = self._rewritten(rewrite, max(gap - 1, 0))
        if earlier and earlier.home.table.dialect.newline == self._table.dialect.newline:
            return NewItem(text, earlier.home.siblings.gaps_around(earlier.index))
        return NewItem(text)

    def _rewritten(self, rewrite: Rewrite[RowList], near: int) -> bytes:
        """Return a row for `rewrite.new`. `near` is the present row whose quoting it follows."""
        model = self._rows.written_cells(near) if len(self._rows) else []
        cells, texts = list[_Written](), list[str | None]()
        for at, (cell, text) in enumerate(self._cells(rewrite, model)):
            if cell is _TO_SPELL:
                cell = self._moved(
                    self._spelled(text, self._is_quoted(model, self._origins[at])), at
                )
            cells.append(cell)
            texts.append(text)

        if rewrite.present:
            cells += model[len(self._rows.table.columns) :]
        # A short row counts as torn if it ends the file, and a quoted empty cell may be absent.
        rows = self._joined(cells), self._joiner.line(texts).rstrip("\r\n").encode()
        is_ended = self._rows.may_be_short(near)
        for row in rows:
            found = row_cells(row + b"\n" * is_ended, self._table)
            record = row_record(found, self._record_maker, holds_edges=self._row_maker.holds_edges)
            if is_same_record(record, rewrite.new):
                return row
        raise CannotSplice(f"{self._table.name} cannot hold {rewrite.new.key!r:.200}")

    def _cells(
        self, rewrite: Rewrite[RowList], model: list[bytes]
    ) -> Iterator[tuple[_Written, str | None]]:
        """Yield each cell as it is written, and its text.

        A cell stays if the old and the new record agree on it. Otherwise it is the earlier row's,
        if that row's record agrees with the new one.
        """
        present, earlier = rewrite.present, rewrite.earlier
        now, then = (
            item.home.cells(item.index) or [] if item else [] for item in (present, earlier)
        )
        was = self._as_written(present.home.row_maker, present.record, now) if present else []
        had = self._as_written(earlier.home.row_maker, earlier.record, then) if earlier else []
        matches = self._matching(earlier.home) if earlier else [None] * len(self._wanted)
        written = earlier.home.written_cells(earlier.index) if earlier else []

        likes = [
            [None if at is None else like[at] for at in places]
            for item, like, places in ((earlier, then, matches), (present, now, self._origins))
            if item
        ]
        wanted = self._as_written(self._row_maker, rewrite.new, *likes)

        for at, (text, origin, match) in enumerate(
            zip(wanted, self._origins, matches, strict=True)
        ):
            if not present and self._table.columns[at].role is Role.LOCAL_ID:
                own = None if match is None else then[match]
                text = self._local_id(rewrite.new, own, is_blank=match is not None and own is None)
                match = match if text == own else None
            elif present and origin is not None and text == was[origin]:
                yield self._kept(model, origin, at), now[origin]
                continue
            elif match is not None and text != had[match]:
                match = None

            if match is None or earlier is None:
                yield _TO_SPELL, text
            elif not self._is_like(earlier.home):
                yield _TO_SPELL, then[match]
            else:
                yield self._moved(written[match], at) if match < len(written) else None, then[match]

    def _as_written(self, row_maker: RowMaker, record: Record, *likes: Cells) -> Cells:
        """Return the writer's cells for a record.

        Undirected ends go in the order of the last of `likes` that shows one.
        """
        structure = structure_of(record, self._conventions)
        cells = row_maker.cells(structure, row_maker.held(record.value["properties"]))
        for like in likes if record.value.get("directed") is False else ():
            source, target = map(row_maker.index_of, ENDS)
            ends = {"source": cells[source], "target": cells[target], "directed": False}
            cells[source], cells[target] = ends_like(
                ends, like[source], like[target], self._former_ids
            )
        return cells

    def _local_id(self, record: Record, earlier: str | None, *, is_blank: bool) -> str | None:
        own = own_id(record)
        return own if own is not None or is_blank else self._fresh_ids.like(earlier or "")

    @cached_property
    def _fresh_ids(self) -> FreshIds:
        rows, origin = self._rows, self._origins[self._row_maker.index_of(Role.LOCAL_ID)]
        ids = bytearray()
        for index in range(len(rows)) if origin is not None else ():
            ids += b"".join(rows.written_cells(index)[origin:][:1]).strip(b' "') + b"\n"

        fresh = FreshIds(bytes(ids), rb"(?m)^%b$")
        for rewrite in self._plan.rewrites():
            fresh.reserve(own_id(rewrite.new))
        return fresh

    @cached_property
    def _changes_meaning(self) -> bool:
        return changes_meaning(self._wanted, self._rows.table)

    def _matching(self, earlier: RowList) -> list[int | None]:
        if earlier not in self._matches:
            columns = self._table.columns, earlier.table.columns
            self._matches[earlier] = matching_columns(*columns, self._conventions)
        return self._matches[earlier]

    def _is_like(self, earlier: RowList) -> bool:
        """Return whether cells of an earlier table can be copied as they are written."""
        now, then = self._table.dialect, earlier.table.dialect
        return (now.separator, now.quotes_all, now.padded) == (
            then.separator,
            then.quotes_all,
            then.padded,
        )

    def _is_quoted(self, model: list[bytes], origin: int | None) -> bool:
        """Return whether a file with a quoted header also quotes the cells of a column."""
        cells = model if origin is None or origin >= len(model) else [model[origin]]
        return self._table.dialect.quotes_all and all(it.lstrip().startswith(b'"') for it in cells)

    def _spelled(self, text: str | None, is_quoted: bool) -> bytes:
        return (quoted_cell(text or "") if is_quoted else self._joiner.spelled(text)).encode()

    def _filler(self, written: list[bytes], at: int) -> _Written:
        if len(written) < len(self._rows.table.columns):
            return None
        return self._moved(self._spelled(None, self._is_quoted(written, None)), at)

    def _kept(self, written: list[bytes], origin: int, at: int) -> _Written:
        if origin >= len(written):
            return None
        return written[origin] if (origin == 0) == (at == 0) else self._moved(written[origin], at)

    def _moved(self, cell: bytes, at: int) -> bytes:
        """Return a cell with the padding for its place: the first has none."""
        if not self._padding:
            return cell
        return (cell if cell.startswith(b" ") else b" " + cell) if at else cell.lstrip(b" ")

    def _joined(self, cells: Sequence[_Written]) -> bytes:
        end = max((at for at, cell in enumerate(cells) if cell is not None), default=0)
        return self._separator.join(cell or b"" for cell in cells[: end + 1])


_TO_SPELL = b"a cell that must be spelled anew"


def own_id(record: Record) -> str | None:
    """Return a row's own id. Past the first table of a kind, a local id also names its file."""
    id = record.local_id[-1] if type(record.local_id) is list else record.local_id
    return id if type(id) is str else None
