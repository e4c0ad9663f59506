"""The tables of one database, as a `LiveSource`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from stillframe._diff.fields import SPELLING
from stillframe._errors import Conflict
from stillframe._records.keys import key_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange
from stillframe._sources.files.interface import Content, Reading
from stillframe._sources.live.interface import LiveSource, Translation, WriteProgress
from stillframe._sources.live.sql import MEM0_HISTORY_COLUMNS
from stillframe._sources.live.sql.engine import Engine, Write, refusal
from stillframe._sources.live.sql.merge_rules import TABLES
from stillframe._sources.live.sql.options import chosen_tables, unmatched_names
from stillframe._sources.live.sql.tables import Schema, Table
from stillframe._sources.live.sql.writing import RowWriter

# The key of the record for what belongs to no table. SQLite allows no table to have this name.
_OTHERS = "sqlite_schema"
_NOT_CHOSEN = "the options leave it out"
_WITHOUT_VECTORS = (
    "This is mem0's history. Its memories are left out, so they will not go back with it. They are"
    " in a vector store, by default /tmp/qdrant. Name that folder too, or give it a timeline of its"
    " own if it is a server."
)


class SqlDatabase(LiveSource):
    """A source that reads mem0's vectors too sets `has_vectors`."""

    def __init__(self, engine: Engine, options: Mapping[str, str]) -> None:
        self.has_vectors = False
        self._engine = engine
        self._options = options
        self._schema = Schema()
        self._tables: dict[str, Table] = {}
        self._is_whole = False
        self._side_effects: list[RecordChange] = []

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        reading.keyed_by = "primary_key"
        return chain.from_iterable(self._batches(reading))

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        """Take back records that were exported whole, as those in a safety file are."""
        if TABLES not in content.counts:
            return super().translate(content, notes, is_capture=is_capture)
        return chain.from_iterable(map(content.records, content.counts))

    def expect(self, *, is_whole: bool) -> None:
        self._is_whole = is_whole

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        """Raise for a changed schema, since the way on from there needs a hint."""
        columns_by_table: dict[str, set[str]] = defaultdict(set)
        reasons, created = [], set()
        for change in changes:
            old, new = change
            record = new or change.record
            name = str(record.value.get("type"))
            if record.collection == ENTITIES and name in self._tables:
                columns_by_table[name].update(new.value["properties"] if new else ())
            elif record.collection == ENTITIES:
                columns_by_table[name] = set()
            elif record.collection != TABLES:
                return [f"a table cannot hold {record.collection}"]
            elif record.key != _OTHERS:
                created.add(name)
                reasons += self._schema_refusals(name, old and old.value, new and new.value)

        for name, columns in columns_by_table.items():
            if name not in self._tables:
                reasons += [] if name in created else [f"{name}: no such table is captured now"]
            elif gone := columns - {SPELLING, *self._tables[name].names}:
                reasons.append(f"{name}: it no longer has the columns {', '.join(sorted(gone))}")
        if reasons:
            raise refusal(
                *reasons,
                hint="Change the schema back first, or choose the other tables with `type=...`."
                " `only='entities'` writes rows and leaves the schema as it is.",
            )
        return []

    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        rows: dict[str, list[RecordChange]] = defaultdict(list)
        definitions, kept = [], []
        for change in changes:
            record = change.new or change.record
            if record.collection == ENTITIES:
                rows[record.value["type"]].append(change)
            elif change.old is None and (record.key != _OTHERS or not self._schema.tables):
                definitions.append(record.value["sql"])
            else:
                kept.append(RecordChange(change.new, change.old))

        self._side_effects = kept
        warnings = (
            ["Indexes, foreign keys, triggers and views were left as they are now."] if kept else []
        )
        if not rows and not definitions:
            return warnings

        with self._engine.transaction(writes=True):
            self._engine.hold([self._tables[it] for it in rows if it in self._tables], writes=True)
            self._require_same_schema()
            with self._engine.creating(definitions):
                tables = self._tables
                if definitions:
                    tables = chosen_tables(self._engine.schema(), self._options)
                if created := tables.keys() - self._tables.keys():
                    warnings.append(
                        f"Tables created: {', '.join(sorted(created))}. No restore drops a table,"
                        " so undoing this needs `only='entities'`."
                    )
                write = Write(tables, {}, self._is_whole, warnings)
                writer = RowWriter(self._engine, write, progress)
                for name, table_changes in rows.items():
                    if name not in tables:
                        raise refusal(f"{name}: no such table is captured now")
                    writer.add(tables[name], table_changes)
                with self._engine.checking(write):
                    self._side_effects += writer.run()
        return warnings

    def side_effects(self) -> list[RecordChange]:
        return self._side_effects

    def _batches(self, reading: Reading) -> Iterator[Iterable[Record]]:
        with self._engine.transaction(writes=False):
            self._schema = self._engine.schema()
            self._tables = chosen_tables(self._schema, self._options)
            self._engine.hold(list(self._tables.values()), writes=False)
            self._report(reading)

            if self._schema.others:
                yield [Record(TABLES, _OTHERS, {"sql": self._schema.others})]
            for table in self._tables.values():
                yield [Record(TABLES, key_of(table.name), table.shape)]
                yield from map(table.records, self._engine.scan(table))

    def _schema_refusals(self, name: str, old: Fields | None, new: Fields | None) -> list[str]:
        if new is None:
            return [f"{name}: the table would have to be dropped"]
        if old is None and (name in self._schema.tables or name in self._schema.unread):
            return [f"{name}: {self._schema.unread.get(name, _NOT_CHOSEN)}"]
        if old is None:
            return [] if "sql" in new else [f"{name}: the table no longer exists"]

        if old["primary_key"] != new["primary_key"]:
            return [f"{name}: its primary key has changed"]
        sides = (("has", old, new), ("lacks", new, old))
        found = [
            (verb, [it for it in a["columns"] if it not in b["columns"]]) for verb, a, b in sides
        ]
        changes = " and ".join(f"{verb} {', '.join(names)}" for verb, names in found if names)
        return [f"{name}: its columns have changed; it now {changes}"] if changes else []

    def _require_same_schema(self) -> None:
        if chosen_tables(self._engine.schema(), self._options) != self._tables:
            raise Conflict(
                "The database's schema changed after it was read. Nothing was changed.",
                hint="Run the same command again.",
            )

    def _report(self, reading: Reading) -> None:
        """Name the tables and columns that are left out, and the tables that have no key."""
        schema, by_reason = self._schema, defaultdict(list)
        unchosen = dict.fromkeys(schema.tables.keys() - self._tables.keys(), _NOT_CHOSEN)
        for name, reason in sorted((schema.unread | unchosen).items()):
            by_reason[reason].append(name)
        for table in self._tables.values():
            for column in table.generated:
                by_reason["it is a generated column"].append(f"{table.name}.{column}")

        for reason, names in by_reason.items():
            reading.warn(f"Left out, as {reason}: {', '.join(names)}.")
        if unmatched := unmatched_names(schema, self._options):
            reading.warn(f"The options name tables that are not there: {', '.join(unmatched)}.")

        history = self._tables.get("history")
        if history and not self.has_vectors and set(history.names) >= MEM0_HISTORY_COLUMNS:
            reading.warn(_WITHOUT_VECTORS)

        keyless = [it.name for it in self._tables.values() if not it.is_index and it.lacks_key]
        if keyless:
            means = "content" if self._engine.row_address else "rowid, which VACUUM can change"
            listed = ", ".join(keyless)
            reading.warn(f"Without a primary key, rows are told apart by {means}: {listed}.")
