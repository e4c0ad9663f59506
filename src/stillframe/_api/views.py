"""A state to read, and a state being edited."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any

from stillframe._core.access import performing, require
from stillframe._core.context import Context, holding_of
from stillframe._core.name_rules import check_name, check_text
from stillframe._core.refs import ResolvedRef
from stillframe._core.results import Version, version_of
from stillframe._core.transaction import require_kind, transaction
from stillframe._errors import InvalidInput
from stillframe._graph.editor import GraphEditor
from stillframe._graph.view import GraphView
from stillframe._memory.editor import MemoryEditor
from stillframe._memory.view import MemoryView
from stillframe._records.editor import RecordEditor
from stillframe._records.proof import Proof, prove
from stillframe._records.reader import Records, StateReader
from stillframe._records.record import ATOMS, STANDARD_COLLECTIONS
from stillframe._storage.staging import Staging


class RecordsView:
    """Any collection, as keys and plain values."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def get(self, collection: str, key: str) -> dict[str, Any] | None:
        return self._records.get(collection, key)

    def keys(self, collection: str) -> Iterator[str]:
        return self._records.keys(collection)

    def items(self, collection: str, *, start: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
        """Keys and values in key order, from the key `start` on."""
        return self._records.items(collection, start=start)


class RecordsEditor(RecordsView):
    """Collections of one's own. The standard ones are written through `graph` and `memory`."""

    def __init__(self, records: RecordEditor) -> None:
        super().__init__(records)
        self._editor = records

    def put(self, collection: str, key: str, value: dict[str, Any]) -> None:
        if check_name(collection, "collection's name") in STANDARD_COLLECTIONS:
            raise InvalidInput(f"Write {collection} through `graph` or `memory`.")
        if type(key) is not str or type(value) is not dict:
            raise InvalidInput("A record has text for its key and a dict for its value.")
        self._editor.put(collection, key, value)

    def delete(self, collection: str, key: str) -> bool:
        """Return whether the record was there."""
        return self._editor.delete(collection, key)


class View:
    """One state, which never changes. `version` is None at the head of an empty timeline."""

    def __init__(self, context: Context, reader: StateReader, target: ResolvedRef) -> None:
        self._context = context
        self._reader = reader
        self._target = target

    @property
    def graph(self) -> GraphView:
        return GraphView(self._reader)

    @property
    def memory(self) -> MemoryView:
        return MemoryView(self._reader)

    @property
    def records(self) -> RecordsView:
        return RecordsView(self._reader)

    @property
    def state(self) -> str:
        return self._reader.holding.state.hex()

    @property
    def counts(self) -> Mapping[str, int]:
        return MappingProxyType(self._reader.counts)

    @property
    def version(self) -> Version | None:
        return version_of(self._target.version) if self._target.version else None

    def prove(self, key: str, *, collection: str = ATOMS) -> Proof:
        """Evidence that a record is in this state, which can be checked without the repository."""
        with performing(self._context, "prove", key):
            return prove(self._reader, collection, key)


class Edit:
    """Changes that become one version. After the block, `version` is that, or None if none."""

    def __init__(self, records: RecordEditor) -> None:
        self.graph = GraphEditor(records)
        self.memory = MemoryEditor(records)
        self.records = RecordsEditor(records)
        self.version: Version | None = None


@contextmanager
def editing(context: Context, message: str | None) -> Iterator[Edit]:
    """Other writers wait while the block runs, so what it reads is what it changes."""
    message = check_text(message, "message") or ""
    require(context, "edit")
    timeline, store = context.timeline_for_new_content, context.store

    with transaction(context) as work:
        head = store.versions.head(timeline)
        require_kind(timeline, head, captured=False)
        records = RecordEditor(context.reader(holding_of(head)))
        edit = Edit(records)
        try:
            yield edit
        finally:
            records.close()

        with performing(context, "edit"):
            staging = Staging(store.blocks, locked=True)
            holding, tally = records.apply(staging)
            if not tally.changes:
                return
            staging.store(store.database)
            version = work.commit(
                "edit", holding, message, timeline=timeline, expected_head=head, tally=tally
            )
    edit.version = version_of(version)
