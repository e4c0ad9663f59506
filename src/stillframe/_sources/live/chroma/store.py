"""A Chroma folder, through Chroma's own engine. `VectorStore` documents the methods."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from chromadb.api.rust import RustBindingsAPI
from chromadb.config import DEFAULT_DATABASE, DEFAULT_TENANT

from stillframe._errors import SourceError
from stillframe._merge.values import same
from stillframe._records.record import Fields
from stillframe._sources.live.chroma import clients, values
from stillframe._sources.live.chroma.folder import DATABASE, chroma_entries, holds_chroma
from stillframe._sources.live.chroma.inputs import PointInput
from stillframe._sources.live.chroma.values import URI
from stillframe._sources.live.vectors.folders import private_copy, visible_in, without
from stillframe._sources.live.vectors.points import DOCUMENT, UNNAMED, StorePoint
from stillframe._sources.live.vectors.store import PointEdit, VectorStore
from stillframe._values.batches import batched
from stillframe._values.types import Vector

_PAGE_POINTS = 1000
_PUT_ATTEMPTS = 16
_DEFAULT_PLACE = (DEFAULT_TENANT, DEFAULT_DATABASE)


class ChromaStore(VectorStore):
    """A collection outside the default database is called TENANT:DATABASE:NAME."""

    _api: RustBindingsAPI

    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self._folder = folder
        # The tenant and name of each database, and Chroma's description of each collection.
        self._places = {_DEFAULT_PLACE}
        self._models: dict[str, Any] = {}

    def left_out(self) -> list[Path]:
        return without(visible_in(self._folder), chroma_entries(self._folder))

    @contextmanager
    def opened_to_read(self) -> Iterator[None]:
        with private_copy(self._folder, chroma_entries) as copy:
            if holds_chroma(copy):
                self._places = self._databases_in(copy)
            with clients.own_client(copy, "apply") as self._api:
                yield

    def _databases_in(self, copy: Path) -> set[tuple[str, str]]:
        """Ask SQLite, since the client cannot list tenants, and takes an empty file for a store."""
        try:
            with closing(sqlite3.connect(copy / DATABASE)) as database:
                return set(database.execute("SELECT tenant_id, name FROM databases"))
        except sqlite3.DatabaseError as error:
            raise SourceError(
                f"{self._folder / DATABASE} is damaged, or is not Chroma's: {error}."
            ) from error

    @contextmanager
    def opened_to_write(self) -> Iterator[None]:
        with clients.writing_client(self._folder) as self._api:
            yield

    def collections(self) -> dict[str, Fields]:
        self._models = {
            model.name if place == _DEFAULT_PLACE else ":".join((*place, model.name)): model
            for place in sorted(self._places)
            for model in self._api.list_collections(None, None, *place)
        }
        return {name: _settings(model) for name, model in self._models.items()}

    def count(self, collection: str) -> int:
        return self._api._count(**self._target(collection))

    def points(self, collection: str) -> Iterator[StorePoint]:
        # Paging by offset would take quadratic time.
        ids = self._api._get(include=[], **self._target(collection))["ids"]
        for page in batched(ids, _PAGE_POINTS):
            yield from self.get(collection, page)

    def get(self, collection: str, ids: Sequence[str]) -> list[StorePoint]:
        parts: Any = ["embeddings", "metadatas", "documents", "uris"]
        found: Any = self._api._get(ids=list(ids), include=parts, **self._target(collection))

        points = []
        for id, numbers, metadata, *texts in zip(*map(found.get, ["ids", *parts]), strict=True):
            own = zip((DOCUMENT, URI), texts, strict=True)
            payload = (metadata or {}) | {name: text for name, text in own if text is not None}
            vector = Vector("f32", np.asarray(numbers, "<f4").tobytes())
            points.append(StorePoint(collection, id, payload, {UNNAMED: vector}))
        return points

    def settings_refusal(self, settings: Fields) -> str | None:
        return None if values.index_config(settings) else "is not one of Chroma's"

    def point_refusal(self, point: StorePoint, settings: Fields) -> str | None:
        return values.refusal_of(point)

    def can_alter(self, collection: str, old: Fields, new: Fields, size: int | None) -> bool:
        # The first point fixes a collection's size for good.
        sizes = {self._models[collection].dimension, size} - {None}
        fixed = (values.fixed_part(it["schema"]) for it in (old, new))
        return len(sizes) <= 1 and same(*fixed)

    def create(self, collection: str, settings: Fields) -> None:
        *named, name = collection.rsplit(":", 2)
        tenant, database = named or _DEFAULT_PLACE
        if (tenant, database) not in self._places:
            if tenant not in {known for known, _ in self._places}:
                self._api.create_tenant(tenant)
            self._api.create_database(database, tenant)
            self._places.add((tenant, database))

        # The Python layer would build the embedding function that a schema names. Metadata is set
        # afterwards, since Chroma refuses a schema together with a field such as `hnsw:space`.
        schema = json.dumps(settings["schema"])
        self._api.bindings.create_collection(name, None, schema, None, False, tenant, database)
        self._models[collection] = self._api.get_collection(name, tenant, database)
        self.alter(collection, _settings(self._models[collection]), settings)

    def alter(self, collection: str, old: Fields, new: Fields) -> None:
        metadata = config = None
        if not same(old.get("metadata"), new.get("metadata")):
            # New metadata replaces the old, but cannot be empty.
            metadata = new.get("metadata") or dict.fromkeys(old["metadata"])
        if (index := values.index_config(new)) != values.index_config(old):
            tuning = {name: index.get("hnsw", {}).get(name) for name in values.TUNABLE}
            function = index.get("embedding_function")
            config = json.dumps({"hnsw": tuning, "embedding_function": function})

        model = self._models[collection]
        self._api.bindings.update_collection(str(model.id), None, metadata, config)
        self._models[collection] = self._api.get_collection(*_address(model))

    def drop(self, collection: str) -> None:
        self._api.delete_collection(*_address(self._models.pop(collection)))

    def put(self, collection: str, edits: Sequence[PointEdit]) -> None:
        # No update removes a document or a URI.
        if losing := [new.id for old, new in edits if _loses_text(old, new)]:
            self.delete(collection, losing)
            edits = [(None if new.id in losing else old, new) for old, new in edits]

        config = values.index_config(_settings(self._models[collection]))
        pending = [PointInput(*edit, is_cosine=config["space"] == "cosine") for edit in edits]
        for _ in range(_PUT_ATTEMPTS):
            self._send(collection, pending)
            found = {it.id: it for it in self.get(collection, [it.id for it in pending])}
            pending = [it for it in pending if it.tries_again_after(found[it.id])]
            if not pending:
                return

    def delete(self, collection: str, ids: Sequence[str]) -> None:
        self._api._delete(ids=list(ids), **self._target(collection))

    def _send(self, collection: str, inputs: Sequence[PointInput]) -> None:
        target = self._target(collection)
        if updates := [it for it in inputs if it.embedding is None]:
            self._api._update(**_fields(updates), **target)
        if upserts := [it for it in inputs if it.embedding is not None]:
            embeddings: Any = [it.embedding for it in upserts]
            self._api._upsert(embeddings=embeddings, **_fields(upserts), **target)

    def _target(self, collection: str) -> dict[str, Any]:
        model = self._models[collection]
        return {"collection_id": model.id, "tenant": model.tenant, "database": model.database}


def _settings(model: Any) -> Fields:
    return values.settings_of(model.metadata, model.serialized_schema)


def _address(model: Any) -> tuple[str, str, str]:
    return model.name, model.tenant, model.database


def _loses_text(old: StorePoint | None, new: StorePoint) -> bool:
    return bool(old and (old.payload.keys() - new.payload.keys()) & {DOCUMENT, URI})


def _fields(inputs: Sequence[PointInput]) -> dict[str, Any]:
    payloads = [dict(it.fields) for it in inputs]
    return {
        "ids": [it.id for it in inputs],
        "documents": [payload.pop(DOCUMENT, None) for payload in payloads],
        "uris": [payload.pop(URI, None) for payload in payloads],
        "metadatas": [payload or None for payload in payloads],
    }
