"""The async forms of views, edits and diffs, all of which read lazily."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

from stillframe._aio.forms import AsyncForm, call, stream
from stillframe._aio.threads import Threads
from stillframe._graph.editor import GraphEditor
from stillframe._graph.view import GraphView
from stillframe._memory.editor import MemoryEditor
from stillframe._memory.view import MemoryView
from stillframe._repository.diffs import Change, Diff, FileChange
from stillframe._repository.intent import Restore
from stillframe._repository.results import ChangeCounts, Version
from stillframe._repository.views import Edit, RecordsEditor, RecordsView, View


class AsyncGraphView(AsyncForm[GraphView]):
    entity = call(GraphView.entity)
    entities = stream(GraphView.entities)
    relationship = call(GraphView.relationship)
    relationships = stream(GraphView.relationships)
    neighbours = stream(GraphView.neighbours)
    claim = call(GraphView.claim)
    claims = stream(GraphView.claims)
    to_networkx = call(GraphView.to_networkx)


class AsyncGraphEditor(AsyncGraphView):
    put_entity = call(GraphEditor.put_entity)
    delete_entity = call(GraphEditor.delete_entity)
    put_relationship = call(GraphEditor.put_relationship)
    delete_relationship = call(GraphEditor.delete_relationship)
    put_claim = call(GraphEditor.put_claim)
    delete_claim = call(GraphEditor.delete_claim)
    from_networkx = call(GraphEditor.from_networkx)


class AsyncMemoryView(AsyncForm[MemoryView]):
    atom = call(MemoryView.atom)
    atoms = stream(MemoryView.atoms)


class AsyncMemoryEditor(AsyncMemoryView):
    add = call(MemoryEditor.add)
    update = call(MemoryEditor.update)
    remove = call(MemoryEditor.remove)


class AsyncRecordsView(AsyncForm[RecordsView]):
    get = call(RecordsView.get)
    keys = stream(RecordsView.keys)
    items = stream(RecordsView.items)


class AsyncRecordsEditor(AsyncRecordsView):
    put = call(RecordsEditor.put)
    delete = call(RecordsEditor.delete)


class AsyncView(AsyncForm[View], of=View):
    def __init__(self, view: View, threads: Threads) -> None:
        super().__init__(view, threads)
        self.graph = AsyncGraphView(view.graph, threads)
        self.memory = AsyncMemoryView(view.memory, threads)
        self.records = AsyncRecordsView(view.records, threads)
        self.state, self.counts, self.version = view.state, view.counts, view.version

    prove = call(View.prove)


class AsyncEdit(AsyncForm[Edit]):
    def __init__(self, edit: Edit, threads: Threads) -> None:
        super().__init__(edit, threads)
        self.graph = AsyncGraphEditor(edit.graph, threads)
        self.memory = AsyncMemoryEditor(edit.memory, threads)
        self.records = AsyncRecordsEditor(edit.records, threads)

    @property
    def version(self) -> Version | None:
        return self._blocking.version


class AsyncDiff(AsyncForm[Diff], of=Diff):
    """`async for` gives the changes. What a `Diff` works out on demand is awaited here."""

    changes = stream(Diff.changes)
    common = stream(Diff.common)
    one_line = call(Diff.__str__)
    differs = call(Diff.__bool__)

    @property
    def seconds_between(self) -> float | None:
        return self._blocking.seconds_between

    async def summary(self) -> Mapping[str, ChangeCounts]:
        return await self._threads.run(lambda: self._blocking.summary)

    async def files(self) -> tuple[FileChange, ...]:
        return await self._threads.run(lambda: self._blocking.files)

    async def warnings(self) -> tuple[str, ...]:
        return await self._threads.run(lambda: self._blocking.warnings)

    async def triples(self) -> ChangeCounts | None:
        return await self._threads.run(lambda: self._blocking.triples)

    def __aiter__(self) -> AsyncIterator[Change]:
        return self.changes()

    def __bool__(self) -> bool:
        raise TypeError("Use `await diff.differs()`: finding out reads the repository.")


@dataclass(frozen=True, kw_only=True)
class AsyncRestore(Restore):
    changes: AsyncDiff | None = None  # type: ignore[assignment]


def _async_restore(restore: Restore, threads: Threads) -> AsyncRestore:
    changes = None if restore.changes is None else AsyncDiff(restore.changes, threads)
    fields: dict[str, Any] = vars(restore) | {"changes": changes}
    return AsyncRestore(**fields)


AsyncForm.makers[Restore] = _async_restore
