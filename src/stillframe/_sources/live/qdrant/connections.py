"""Opening Qdrant on a server, and in a folder."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import portalocker
from qdrant_client import QdrantClient
from qdrant_client.http.exceptions import UnexpectedResponse

from stillframe._errors import Conflict, SourceError, StorageError
from stillframe._records.record import Fields
from stillframe._sources.live.qdrant.folder import LOCK, lost_files, qdrant_entries
from stillframe._sources.live.qdrant.store import QdrantStore
from stillframe._sources.live.qdrant.values import plain
from stillframe._sources.live.vectors.folders import file_states, private_copy, visible_in, without
from stillframe._sources.live.vectors.store import PointEdit

_TIMEOUT_SECONDS = 120
_REFUSED_STATUSES = (401, 403)


def _client(**arguments: Any) -> closing[QdrantClient]:
    with warnings.catch_warnings(action="ignore"):
        return closing(QdrantClient(**arguments))


class QdrantServer(QdrantStore):
    _page_points = 256

    def __init__(self, location: str, api_key: str | None) -> None:
        self.location = location
        self._api_key = api_key and api_key.strip()

    def opened_to_read(self) -> AbstractContextManager[None]:
        return self.opened_to_write()

    @contextmanager
    def opened_to_write(self) -> Iterator[None]:
        if self._api_key and not (self._api_key.isascii() and self._api_key.isprintable()):
            # The HTTP client's own error would quote the key.
            raise StorageError("QDRANT_API_KEY has a character that no key can have.")

        with _client(
            url=self.location.removeprefix("qdrant+"),
            api_key=self._api_key or None,
            timeout=_TIMEOUT_SECONDS,
            check_compatibility=False,
        ) as self._client:
            try:
                yield
            except UnexpectedResponse as error:
                if error.status_code not in _REFUSED_STATUSES:
                    raise
                raise StorageError(
                    f"{self.location} refused the request. Nothing was changed.",
                    hint="Set QDRANT_API_KEY to a key that it accepts.",
                ) from None


class QdrantFolder(QdrantStore):
    # All points are in memory anyway, and each page sorts them.
    _page_points = 5000

    def __init__(self, folder: Path, *, reads_locked: bool) -> None:
        self.location = str(folder)
        self._folder, self._reads_locked = folder, reads_locked

    def left_out(self) -> list[Path]:
        return without(visible_in(self._folder), qdrant_entries(self._folder))

    @contextmanager
    def opened_to_read(self) -> Iterator[None]:
        if not self._reads_locked:
            self._require_unlocked(
                'To capture it while it is open, use `options={"locked": "read"}`.'
            )
        with private_copy(self._folder, qdrant_entries) as copy:
            # The client would take a collection that has lost its file for an empty one.
            if lost := lost_files(copy):
                raise SourceError(f"{self._folder} is damaged: {lost[0]} is missing or empty.")
            with _client(path=str(copy)) as self._client:
                yield

    @contextmanager
    def opened_to_write(self) -> Iterator[None]:
        self._require_unlocked("")
        before = file_states(self._folder, qdrant_entries)
        with _client(path=self.location) as self._client:
            # The client loads the folder first, and only then locks it.
            if before and file_states(self._folder, qdrant_entries) != before:
                raise Conflict(
                    f"{self.location} changed while it was being opened. Nothing was written.",
                    hint="Run the same command again.",
                )
            yield

    def put(self, collection: str, edits: Sequence[PointEdit]) -> None:
        # Unlike the server, a local collection normalises a vector that is normal already, which
        # changes its last bits. No public call stores a vector as it is.
        self._local(collection)._to_stored_vector = lambda vector, _: np.array(vector, np.float32)
        super().put(collection, edits)

    def _settings(self, collection: str) -> Fields:
        """Return the few settings that a folder keeps. Its client makes up the others."""
        local = self._local(collection)
        config = plain(local.config)
        kept = {name: config.get(name) for name in ("vectors", "sparse_vectors", "metadata")}
        return kept | {"indexes": {name: plain(it) for name, it in local.text_indexes.items()}}

    def _local(self, collection: str) -> Any:
        local: Any = self._client._client
        return local.collections[collection]

    def _require_unlocked(self, other_way: str) -> None:
        if not (self._folder / LOCK).is_file():
            return
        with (self._folder / LOCK).open("rb") as lock:
            try:
                portalocker.lock(lock, portalocker.LOCK_SH | portalocker.LOCK_NB)
            except portalocker.LockException:
                hint = "Stop that program or close its client, and try again."
                raise StorageError(
                    f"{self.location} is locked by a Qdrant client that has it open, in another"
                    " process or in this one. Nothing was changed.",
                    hint=f"{hint} {other_way}".strip(),
                ) from None
            portalocker.unlock(lock)
