"""A vector store as a live source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from stillframe._records.record import ATOMS, Fields, Record, RecordChange
from stillframe._sources.files.interface import Content, Reading
from stillframe._sources.live.interface import (
    LiveSource,
    Translation,
    WriteProgress,
    report_change_while_reading,
)
from stillframe._sources.live.vectors.points import (
    COLLECTIONS,
    TEXT_FIELDS,
    point_record,
    settings_record,
)
from stillframe._sources.live.vectors.store import VectorStore, explained
from stillframe._sources.live.vectors.writing import VectorWrite

TEXT_OPTION = {"text": "The field of a point that holds its text, if it is not a usual one."}

_MAX_NAMED_FILES = 5
_MEM0_FIELDS = {"data", "hash", "created_at"}
_WITHOUT_HISTORY = (
    "These vectors are mem0's. Its history and recent messages are left out, so they will not go"
    " back with the memories. They are in history.db, by default in ~/.mem0 or MEM0_DIR. Name that"
    " file too, or give it a timeline of its own if the vectors are on a server."
)


class VectorSource(LiveSource):
    """A source that reads mem0's history too sets `has_history`, and amends `left_out`."""

    def __init__(self, store: VectorStore, options: Mapping[str, str]) -> None:
        self.has_history = False
        self.left_out = store.left_out()
        self._store = store
        self._text_fields = (options["text"], *TEXT_FIELDS) if "text" in options else TEXT_FIELDS
        self._settings: dict[str, Fields] = {}
        self._counts: dict[str, int] = {}

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        store = self._store
        if self.left_out:
            more = ", and more" if len(self.left_out) > _MAX_NAMED_FILES else ""
            names = ", ".join(path.name for path in self.left_out[:_MAX_NAMED_FILES])
            reading.warn(f"Left out, as no part of the store: {names}{more}.")

        with explained(store, "read"), store.opened_to_read():
            self._settings = store.collections()
            self._counts = dict.fromkeys(self._settings, 0)
            for name, settings in self._settings.items():
                yield settings_record(name, settings)
                for point in store.points(name):
                    self._counts[name] += 1
                    if not self.has_history and point.payload.keys() >= _MEM0_FIELDS:
                        reading.warn(_WITHOUT_HISTORY)
                    yield point_record(point, self._text_fields)

            if self._counts != {name: store.count(name) for name in store.collections()}:
                report_change_while_reading(store.location, reading)

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        """Accept a vector store's records that went through a file. `refusals` checks each."""
        if COLLECTIONS not in content.counts or content.counts.keys() - {ATOMS, COLLECTIONS}:
            return super().translate(content, notes, is_capture=is_capture)
        return (record for name in content.counts for record in content.records(name))

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        return VectorWrite(self._store, self._settings, self._counts, changes).refusals

    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        with self.prepared(changes) as write:
            return write.run(progress)

    @contextmanager
    def prepared(self, changes: Iterable[RecordChange]) -> Iterator[VectorWrite]:
        """Open the store, check that the changes still start from what it holds, and give them."""
        write = VectorWrite(self._store, self._settings, self._counts, changes)
        with explained(self._store, "written"), self._store.opened_to_write():
            write.require_unchanged()
            yield write
