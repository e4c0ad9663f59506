"""`StillframeStore`, which answers LangGraph's batches of reads and writes."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any, Self

from langgraph.config import get_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
)

import stillframe
from stillframe import InvalidInput, Repository, Restore, Vector, View
from stillframe._api.server_support import fork_even_if_empty
from stillframe._core.name_rules import check_name
from stillframe._langgraph import filters, items, vectors

_Embedded = Mapping[str, Sequence[float]]
_Ranked = list[tuple[float | None, items.StoredItem]]
# Given items, a query and a count, it returns the best ones with their scores.
_Rank = Callable[[Iterable[items.StoredItem], str, int], _Ranked]

_TIMELINE = "langgraph"
_MAX_SHOWN_CHARACTERS = 200


class StillframeStore(BaseStore):
    """A LangGraph store in which each batch of writes is one version.

    `repository` is a location, as for `stillframe.open`, or an open repository, which stays the
    caller's to close. Snapshot, diff and roll back through the attribute of the same name.
    """

    def __init__(
        self,
        repository: str | os.PathLike[str] | Repository,
        *,
        index: IndexConfig | None = None,
        timeline: str | None = None,
        author: str | None = None,
    ) -> None:
        self._embeddings = ensure_embeddings(index.get("embed")) if index else None
        self._paths = (index and index.get("fields")) or [vectors.WHOLE_VALUE]
        self._merged_vectors: dict[str, Vector] = {}
        if timeline is not None:
            check_name(timeline, "timeline's name")

        self._is_owner = not isinstance(repository, Repository)
        if not isinstance(repository, Repository):
            repository = stillframe.open(repository)
        timeline = timeline or repository.timelines.chosen or _TIMELINE
        self.repository = repository.using(timeline=timeline, author=author)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._is_owner:
            self.repository.close()

    def fork(self, name: str, *, author: str | None = None) -> Self:
        """Return a store on a new timeline, which starts with this one's items.

        It shares this store's index and open repository, so it needs no closing of its own.
        """
        forked = copy(self)
        forked._is_owner = False  # noqa: SLF001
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

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations, and store all of their writes or none.

        Reads see the store as it was before the batch.
        """
        ops = list(ops)
        documents, queries = {}, {}
        if embeddings := self._embeddings:
            if texts := self._texts_to_embed(ops):
                documents = dict(zip(texts, embeddings.embed_documents(texts), strict=True))
            queries = {text: embeddings.embed_query(text) for text in _queries(ops)}
        return self._run(
            ops, documents, queries, embeddings.embed_documents if embeddings else None
        )

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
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
        def rank(found: Iterable[items.StoredItem], query: str, count: int) -> _Ranked:
            if embed is None or query not in queries:
                return [(None, item) for item in islice(found, count)]
            found = vectors.with_fresh_vectors(found, embed, self._merged_vectors)
            return vectors.most_similar(found, queries[query], count)

        results: list[Result] = [None] * len(ops)
        if not all(isinstance(op, PutOp) for op in ops):
            view = self.repository.at()
            results = [_read(view, op, rank) for op in ops]

        if puts := _last_puts(ops):
            with self.repository.edit(_message(puts)) as edit:
                for op in puts:
                    texts = vectors.texts_to_embed(op, self._paths) if documents else {}
                    embedded = {name: Vector.of(documents[it]) for name, it in texts.items()}
                    items.write(edit, op, embedded)
        return results


def _last_puts(ops: list[Op]) -> list[PutOp]:
    """Return the last write to each item, since it overrides the earlier ones."""
    puts = (op for op in ops if isinstance(op, PutOp))
    return list({(tuple(op.namespace), op.key): op for op in puts}.values())


def _queries(ops: list[Op]) -> list[str]:
    return list({op.query for op in ops if isinstance(op, SearchOp) and op.query})


def _read(view: View, op: Op, rank: _Rank) -> Result:
    if isinstance(op, PutOp):
        return None
    if isinstance(op, GetOp):
        item = items.get(view, items.item_id(op.namespace, op.key))
        return Item(**next(items.item_arguments(view, [item]))) if item else None

    if op.offset < 0 or op.limit < 0:
        raise InvalidInput("limit and offset cannot be negative.")
    return _search(view, op, rank) if isinstance(op, SearchOp) else _namespaces(view, op)


def _search(view: View, op: SearchOp, rank: _Rank) -> list[SearchItem]:
    candidates = items.in_namespace(view, op.namespace_prefix)
    found = (item for item in candidates if filters.matches_filter(item.value, op.filter))
    ranked = rank(found, op.query or "", op.offset + op.limit)[op.offset :]

    arguments = items.item_arguments(view, [item for _, item in ranked])
    return [SearchItem(**it, score=score) for it, (score, _) in zip(arguments, ranked, strict=True)]


def _namespaces(view: View, op: ListNamespacesOp) -> list[tuple[str, ...]]:
    found = {
        namespace[: op.max_depth]
        for namespace in items.namespaces(view)
        if all(filters.matches_namespace(namespace, it) for it in op.match_conditions or ())
    }
    return sorted(found)[op.offset : op.offset + op.limit]


def _message(puts: list[PutOp]) -> str:
    """Return a version's message. Inside a graph, it names the node and thread that wrote."""
    first = puts[0]
    verb = "Deleted" if first.value is None else "Put"
    message = f"{verb} {items.item_id(first.namespace, first.key)[:_MAX_SHOWN_CHARACTERS]}"
    if len(puts) > 1:
        message += f", and changed {len(puts) - 1:,} more"

    try:
        config = get_config()
    except RuntimeError:
        return message

    node = config.get("metadata", {}).get("langgraph_node")
    thread = config.get("configurable", {}).get("thread_id")
    origin = ", ".join(f"{name} {it}" for name, it in (("node", node), ("thread", thread)) if it)
    return f"{message} ({origin[:_MAX_SHOWN_CHARACTERS]})" if origin else message
