"""`StillframeStore`, which answers LangGraph's batches of reads and writes."""

import asyncio
import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from copy import copy
from functools import partial
from itertools import islice
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    IndexConfig,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
)

import stillframe
from stillframe import (
    Edit,
    InvalidInput,
    PermissionDenied,
    Repository,
    Restore,
    StillframeError,
    Vector,
)
from stillframe._api.server_support import fork_even_if_empty
from stillframe._langgraph import expiry, items, values, vectors
from stillframe._langgraph.callers import GraphCaller, ThreadReads, current_caller
from stillframe._langgraph.reading import BatchReader, Rank, Ranked

_Embedded = Mapping[str, Sequence[float]]

_log = logging.getLogger("stillframe")

_DEFAULT_SWEEP_MINUTES = 5
_TIMELINE = "langgraph"
_MAX_SHOWN_CHARACTERS = 200


class StillframeStore(BaseStore):
    """A LangGraph store in which each batch of writes is one version.

    `repository` is a location, as for `stillframe.open`, or an open repository, which stays the
    caller's to close. Snapshot, diff and roll back through the attribute of the same name. That
    never touches a graph's checkpoints.

    A version records the thread and node that wrote it and, unless `record_reads` is false, which
    items that thread had read. `index` and `ttl` are as for LangGraph's own stores.
    """

    supports_ttl = True

    def __init__(
        self,
        repository: str | os.PathLike[str] | Repository,
        *,
        index: IndexConfig | None = None,
        timeline: str | None = None,
        author: str | None = None,
        ttl: TTLConfig | None = None,
        record_reads: bool = True,
    ) -> None:
        self.ttl_config = ttl
        self._is_read_only = False
        self._sweeper: expiry.Sweeper | None = None
        self._reads = ThreadReads() if record_reads else None
        self._embeddings = ensure_embeddings(index.get("embed")) if index else None
        self._paths = (index and index.get("fields")) or [vectors.WHOLE_VALUE]
        self._merged_vectors: dict[str, Vector] = {}

        self._is_owner = not isinstance(repository, Repository)
        if not isinstance(repository, Repository):
            repository = stillframe.open(repository, timeline=timeline, author=author)
        if timeline is None:
            timeline = repository.timelines.chosen or _TIMELINE
        self.repository = repository.using(timeline=timeline, author=author)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop_ttl_sweeper()
        if self._is_owner:
            self.repository.close()

    def fork(self, name: str, *, author: str | None = None) -> Self:
        """Return a store on a new timeline, which starts with this one's items.

        It shares this store's index and open repository, so it needs no closing of its own.
        """
        forked = copy(self)
        forked._is_owner, forked._sweeper = False, None  # noqa: SLF001
        forked.repository = self.repository.using(timeline=name, author=author)
        fork_even_if_empty(self.repository.using(author=author), name)
        return forked

    def merge(self, other: "StillframeStore | str", **options: Any) -> Restore:
        """Bring in the writes of another store of this repository, or of a timeline or other REF.

        `options` are those of `Repository.merge`, such as `on_conflict` and `dry_run`.
        """
        if isinstance(other, StillframeStore):
            # An id, unlike a name, cannot be mistaken for something in another repository.
            head, name = other.repository.at().version, other.repository.timelines.current
            if head is None:
                raise InvalidInput(f"Timeline {name} has no version to merge.")
            options.setdefault("message", f"Merged {name}")
            return self.repository.merge(head, **options)
        return self.repository.merge(other, **options)

    async def afork(self, name: str, *, author: str | None = None) -> Self:
        return await asyncio.to_thread(self.fork, name, author=author)

    async def amerge(self, other: "StillframeStore | str", **options: Any) -> Restore:
        return await asyncio.to_thread(self.merge, other, **options)

    def sweep_ttl(self) -> int:
        """Delete the expired items as one version, and return how many there were."""
        with_ttl = [
            it.id for it in items.in_namespace(self.repository.at(), ()) if it.ttl is not None
        ]
        if not with_ttl:
            return 0

        count = 0
        with self.repository.edit("Deleted expired items") as edit:
            for item in filter(None, (items.get(edit.before, id) for id in with_ttl)):
                if expiry.has_expired(edit, item):
                    items.delete(edit, item.id)
                    expiry.stop(edit, item.id)
                    count += 1
                elif not expiry.is_running(edit, item.id):
                    expiry.restart(edit, item.id)
        return count

    async def asweep_ttl(self) -> int:
        return await asyncio.to_thread(self.sweep_ttl)

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        """Sweep at intervals on a thread, until the store closes or the future is cancelled."""
        if self._sweeper is None or self._sweeper.ended.done():
            configured = (self.ttl_config or {}).get("sweep_interval_minutes")
            minutes = sweep_interval_minutes or configured or _DEFAULT_SWEEP_MINUTES
            self._sweeper = expiry.Sweeper(self.sweep_ttl, minutes)
        return self._sweeper.ended

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Stop sweeping. Return False if a sweep is still running after `timeout` seconds."""
        return self._sweeper is None or self._sweeper.stop(timeout)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations, and store all of their writes or none.

        Reads see the store as it was before the batch.
        """
        ops = list(map(_prepared, ops))
        documents, queries = {}, {}
        if embeddings := self._embeddings:
            if texts := self._texts_to_embed(ops):
                documents = dict(zip(texts, embeddings.embed_documents(texts), strict=True))
            queries = {text: embeddings.embed_query(text) for text in _queries(ops)}
        return self._run(
            ops, documents, queries, embeddings.embed_documents if embeddings else None
        )

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(map(_prepared, ops))
        documents, queries = {}, {}
        if embeddings := self._embeddings:
            if texts := self._texts_to_embed(ops):
                documents = dict(zip(texts, await embeddings.aembed_documents(texts), strict=True))
            texts = _queries(ops)
            answers = await asyncio.gather(*map(embeddings.aembed_query, texts))
            queries = dict(zip(texts, answers, strict=True))
        loop = asyncio.get_running_loop()

        def embed(texts: list[str]) -> list[list[float]]:
            assert embeddings is not None
            return asyncio.run_coroutine_threadsafe(
                embeddings.aembed_documents(texts), loop
            ).result()

        return await asyncio.to_thread(self._run, ops, documents, queries, embed)

    def _texts_to_embed(self, ops: list[Op]) -> list[str]:
        named = (vectors.texts_to_embed(op, self._paths) for op in _last_puts(ops))
        return list(dict.fromkeys(text for texts in named for text in texts.values()))

    def _run(
        self, ops: list[Op], documents: _Embedded, queries: _Embedded, embed: vectors.Embed | None
    ) -> list[Result]:
        def rank(found: Iterable[items.StoredItem], query: str, count: int) -> Ranked:
            if embed is None or query not in queries:
                return [(None, item) for item in islice(found, count)]
            found = vectors.with_fresh_vectors(found, embed, self._merged_vectors)
            return vectors.most_similar(found, queries[query], count)

        reader = None
        results: list[Result] = [None] * len(ops)
        if not all(isinstance(op, PutOp) for op in ops):
            reader, results = self._read(ops, rank)
        self._write(_last_puts(ops), documents, reader)
        return results

    def _read(self, ops: list[Op], rank: Rank) -> tuple[BatchReader, list[Result]]:
        if not (self.ttl_config and self.ttl_config.get("omit_expired")):
            reader = BatchReader(self.repository.at(), rank)
            return reader, list(map(reader.read, ops))

        with self.repository.edit() as edit:
            reader = BatchReader(edit.before, rank, partial(expiry.has_expired, edit))
            return reader, list(map(reader.read, ops))

    def _write(self, puts: list[PutOp], documents: _Embedded, reader: BatchReader | None) -> None:
        """Store a batch's writes, and what is to be noted about its reads."""
        if self._is_read_only and not puts:
            return

        caller, reads = current_caller(), set()
        refreshed = reader.refreshed if reader else set()
        if caller.thread and self._reads:
            fingerprints = map(reader.view.fingerprint, reader.returned) if reader else ()
            reads = self._reads.add(caller.thread, filter(None, fingerprints))
        if not (puts or reads or refreshed):
            return

        try:
            message = _message(puts, caller) if puts else None
            with self.repository.edit(message, thread=caller.thread, node=caller.node) as edit:
                if reads:
                    edit.add_reads(reads)
                for id in refreshed:
                    expiry.restart(edit, id)
                for op in puts:
                    self._put(edit, op, documents)
        except StillframeError as error:
            if puts:
                raise
            # A read is answered even where nothing can be written. The thread's reads wait.
            self._is_read_only = isinstance(error, PermissionDenied)
            _log.info("A read was not noted in the repository. %s", error)
        else:
            if caller.thread and self._reads:
                self._reads.mark_stored(caller.thread, reads)

    def _put(self, edit: Edit, op: PutOp, documents: _Embedded) -> None:
        texts = vectors.texts_to_embed(op, self._paths) if documents else {}
        items.write(edit, op, {name: Vector.of(documents[it]) for name, it in texts.items()})

        id = items.item_id(op.namespace, op.key)
        if op.value is not None and op.ttl is not None:
            expiry.restart(edit, id)
        elif (old := items.get(edit.before, id)) and old.ttl is not None:
            expiry.stop(edit, id)


def _prepared(op: Op) -> Op:
    """Return an operation whose value and time to live are in the types that are stored."""
    if not isinstance(op, PutOp) or op.value is None:
        return op

    ttl = values.plain(op.ttl)
    if ttl is not None and not (type(ttl) in (int, float) and abs(ttl) < math.inf):
        raise InvalidInput(f"`ttl` is a number of minutes, not {ttl!r:.80}. Nothing was stored.")
    return op._replace(value=values.plain(dict(op.value)), ttl=ttl)


def _last_puts(ops: list[Op]) -> list[PutOp]:
    """Return the last write to each item, since it overrides the earlier ones."""
    puts = (op for op in ops if isinstance(op, PutOp))
    return list({(tuple(op.namespace), op.key): op for op in puts}.values())


def _queries(ops: list[Op]) -> list[str]:
    return list({op.query for op in ops if isinstance(op, SearchOp) and op.query})


def _message(puts: list[PutOp], caller: GraphCaller) -> str:
    """Return a version's message. Inside a graph, it names the node and thread that wrote."""
    first = puts[0]
    verb = "Deleted" if first.value is None else "Put"
    message = f"{verb} {items.item_id(first.namespace, first.key)[:_MAX_SHOWN_CHARACTERS]}"
    if len(puts) > 1:
        message += f", and changed {len(puts) - 1:,} more"

    parts = (("node", caller.node), ("thread", caller.thread))
    origin = ", ".join(f"{name} {it}" for name, it in parts if it)
    return f"{message} ({origin[:_MAX_SHOWN_CHARACTERS]})" if origin else message
