"""Bringing rows to their wanted values, inside one transaction.

Triggers fire, as for any other writer. Afterwards each cell that was asked for has its wanted
value, even if a trigger gave it another. What else the triggers did stays, except that:

- a whole restore puts back all of it, in the tables that are captured;
- where the write itself adds rows, those that triggers added are duplicates, and go;
- a write that would cost other rows is refused.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from stillframe._records.keys import key_of
from stillframe._records.record import Record, RecordChange
from stillframe._sources.live.interface import WriteProgress, written_since_read
from stillframe._sources.live.sql.engine import Engine, Step, Write, refusal
from stillframe._sources.live.sql.merge_rules import is_time_of_writing
from stillframe._sources.live.sql.steps import StepRunner, parents_first, row_name
from stillframe._sources.live.sql.tables import Cells, Row, Table, differing, same_cell

# By key: what finds a row, and its cells.
_Rows = dict[str, tuple[Row, Row]]

_DIGEST_CHARACTERS = 32


class RowWriter:
    """Makes one write. Give it each table's changes with `add`, and then call `run`."""

    def __init__(self, engine: Engine, write: Write, progress: WriteProgress | None) -> None:
        self._engine = engine
        self._write = write
        self._progress = progress
        self._addresses: dict[str, Row] = {}
        self._wanted: dict[str, Record] = {}
        self._growing: set[str] = set()
        self._respelled: list[RecordChange] = []
        self._made = 0

    def add(self, table: Table, changes: Sequence[RecordChange]) -> None:
        """Take a table's changes. Raise `Conflict` if a row is no longer as they found it."""
        old_rows = [table.row_of(old.value) for old, _ in changes if old]
        new_records = [new for _, new in changes if new]
        new_rows = [table.row_of(new.value) for new in new_records]
        if not table.key:
            self._add_unkeyed(table, old_rows, new_rows)
            return
        if any(row.get(name) is None for row in (*old_rows, *new_rows) for name in table.key):
            raise refusal(f"{table.name}: a row that has NULL in its key cannot be written")

        before = {table.key_of(row): row for row in old_rows}
        after = {table.key_of(row): row for row in new_rows}
        if len(after) < len(new_rows):
            raise refusal(f"{table.name}: two rows would have the same key")
        self._wanted.update(zip(after, new_records, strict=True))
        self._addresses.update((key, _address(table, it)) for key, it in (before | after).items())
        if after.keys() - before.keys():
            self._growing.add(table.name)

        goals = self._write.goals[table.name] = dict.fromkeys(before)
        for key, row in after.items():
            is_edit = key in before and not self._write.is_whole
            goals[key] = differing(row, before[key]) if is_edit else row

        present = self._present(table, goals)
        for key in goals:
            if (key in present) != (key in before) or (
                key in present and differing(before[key], present[key][1])
            ):
                raise written_since_read(row_name(key))

    def run(self) -> list[RecordChange]:
        """Write, check, and return how the rows differ in the end from what was asked for."""
        exposed = self._engine.exposed_tables(self._write)
        before = {table.name: self._scan(table) for table in exposed}
        self._make(self._pending())

        effects = [it for table in exposed for it in self._effects(table, before.pop(table.name))]
        if exposed and (pending := self._pending()):
            with self._engine.without_triggers([table for table, _ in pending]):
                self._make(pending)

        surprises = [*effects, *self._checked_results()]
        if surprises:
            self._write.warnings.append(
                f"Rows that the database filled in or changed by itself: {len(surprises):,},"
                f" such as {row_name(surprises[0].record.key)}."
            )
        return [*surprises, *self._respelled]

    def _add_unkeyed(self, table: Table, old_rows: list[Row], new_rows: list[Row]) -> None:
        """Take the changes of a table with no key. Its rows go by content, and equal ones count."""
        wanted = {_content(table, row): row for row in new_rows}
        growth = Counter(_content(table, row) for row in new_rows)
        growth.subtract(_content(table, row) for row in old_rows)
        held = Counter(key.rpartition("#")[0] for key in self._present(table, ()))

        goals = self._write.goals.setdefault(table.name, {})
        for content, count in growth.items():
            if held[content] + count < 0:
                raise written_since_read(f"A row of {table.name}")
            for copy in range(*sorted((held[content], held[content] + count))):
                goals[f"{content}#{copy}"] = wanted[content] if count > 0 else None
            if count > 0:
                self._growing.add(table.name)

    def _present(self, table: Table, keys: Iterable[str]) -> _Rows:
        """Return the rows under some keys. A table without a key is read whole."""
        if table.key:
            found = self._engine.fetch(table, [self._addresses[key] for key in keys])
            return {
                table.key_of(it): (_address(table, it), it) for it in map(table.row_from, found)
            }

        rows: _Rows = {}
        names, copies = self._engine.row_address, Counter[str]()
        for batch in self._engine.scan(table, names):
            for cells in batch:
                content = _content(table, row := table.row_from(cells))
                address = dict(zip(names, cells[-len(names) :], strict=True))
                rows[f"{content}#{copies[content]}"] = address, row
                copies[content] += 1
        return rows

    def _scan(self, table: Table) -> dict[str, Cells]:
        if not table.key:
            return {key: list(row.values()) for key, (_, row) in self._present(table, ()).items()}
        batches = self._engine.scan(table)
        return {
            key: it for batch in batches for key, it in zip(table.keys(batch), batch, strict=True)
        }

    def _steps(self, table: Table, keys: Iterable[str]) -> list[Step]:
        keys, goals, steps = list(keys), self._write.goals[table.name], []
        present = self._present(table, keys)
        generated = {column.name for column in table.columns if column.is_generated}
        for key in keys:
            goal, (address, row) = goals[key], present.get(key, (None, {}))
            cells = None if goal is None else differing(goal, row)
            if goal is not None and address is None and table.key:
                # A trigger may have removed a row of which only some cells were to change.
                whole = self._wanted.get(key)
                cells = table.row_of(whole.value) if whole else goal
            if cells or (address and cells is None):
                cells = cells and {name: it for name, it in cells.items() if name not in generated}
                steps.append(Step(table, key, address, cells))
        return steps

    def _pending(self) -> list[tuple[Table, list[str]]]:
        goals = self._write.goals
        tables = parents_first(self._write.tables[name] for name in goals)
        found = [(it, [step.key for step in self._steps(it, goals[it.name])]) for it in tables]
        return [(table, keys) for table, keys in found if keys]

    def _make(self, pending: list[tuple[Table, list[str]]]) -> None:
        total = self._made + sum(len(keys) for _, keys in pending)

        def count(steps: int) -> None:
            self._made += steps
            if self._progress:
                self._progress(min(self._made, total), total)

        StepRunner(self._engine, self._steps, count).run(pending)
        self._engine.run_deferred()

    def _effects(self, table: Table, before: dict[str, Cells]) -> Iterator[RecordChange]:
        """Yield what happened to rows that have no goal, or give them the goal of undoing it."""
        goals, after = self._write.goals.setdefault(table.name, {}), self._scan(table)
        for key in sorted(_changed_keys(before, after) - goals.keys()):
            old, new = (table.row_from(it[key]) if key in it else None for it in (before, after))
            if self._write.is_whole or (old is None and table.name in self._growing):
                goals[key] = old
                self._addresses[key] = _address(table, old or new or {})
            elif new is None and not table.is_index:
                raise refusal(
                    f"{row_name(key)}: a trigger would delete it, though it is not to change",
                    hint="Choose that row too, or leave the row that it depends on.",
                )
            elif table.key:
                yield RecordChange(*(table.record(it) if it else None for it in (old, new)))

    def _checked_results(self) -> Iterator[RecordChange]:
        """Refuse if a goal was missed. Yield the rows that got further changes."""
        for name, goals in self._write.goals.items():
            table = self._write.tables[name]
            present = self._present(table, goals)
            for key, goal in goals.items():
                row = present[key][1] if key in present else None
                missed = [
                    it for it in differing(goal or {}, row or {}) if not is_time_of_writing(it)
                ]
                if missed or (goal is None) != (row is None):
                    what = f"with another {', '.join(missed)}" if goal and row else "otherwise"
                    raise refusal(f"{row_name(key)}: the database would store it {what}")

                if row and (wanted := self._wanted.get(key)):
                    change = RecordChange(wanted, table.record(row))
                    if differing(row, table.row_of(wanted.value)):
                        yield change
                    elif change.new != wanted:
                        self._respelled.append(change)


def _address(table: Table, row: Row) -> Row:
    return {name: row[name] for name in table.key}


def _content(table: Table, row: Row) -> str:
    """Return a key that is made of all of a row's cells."""
    cells = repr([row.get(name) for name in table.names])
    return key_of([table.name, hashlib.sha256(cells.encode()).hexdigest()[:_DIGEST_CHARACTERS]])


def _changed_keys(before: dict[str, Cells], after: dict[str, Cells]) -> set[str]:
    kept = (key for key, cells in before.items() if cells != after.get(key, cells))
    edited = {key for key in kept if not all(map(same_cell, before[key], after[key]))}
    return edited | (before.keys() ^ after.keys())
