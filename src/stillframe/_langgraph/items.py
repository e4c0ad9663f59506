"""How the items of a LangGraph store are kept as atoms.

The item `prefs` in the namespace `("users", "ann")` is the atom `users/ann/prefs`, with its value,
vectors and any time to live in `metadata`. Its creation and update times are the atom's local id,
so they are not part of the state.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

from langgraph.store.base import PutOp

from stillframe import Edit, Vector, View
from stillframe._merge.embeddings import STALE_VECTORS
from stillframe._records.record import ATOMS
from stillframe._values.encoding import encode
from stillframe._values.times import from_micros, to_micros

_MODALITY = "item"
_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", "#": "%23"})


class StoredItem(NamedTuple):
    """`stale_paths` are indexed paths whose text a merge made, so that no vector is stored."""

    id: str
    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    vectors: dict[str, Vector]
    stale_paths: list[str]
    ttl: float | None


def item_id(namespace: tuple[str, ...], key: str) -> str:
    return "/".join(part.translate(_ESCAPES) for part in (*namespace, key))


def get(view: View, id: str) -> StoredItem | None:
    atom = view.records.get(ATOMS, id)
    return _item_of(id, atom) if atom else None


def in_namespace(view: View, namespace: tuple[str, ...]) -> Iterator[StoredItem]:
    """Yield the items in a namespace or below it, in the order of their ids."""
    prefix = item_id(namespace, "")
    atoms = takewhile(lambda it: it[0].startswith(prefix), view.records.items(ATOMS, start=prefix))
    return (item for id, atom in atoms if (item := _item_of(id, atom)))


def namespaces(view: View, is_shown: Callable[[StoredItem], bool]) -> set[tuple[str, ...]]:
    """Return the namespaces that hold a shown item. Each is read only up to the first."""
    found: set[str] = set()
    for id in view.records.keys(ATOMS):
        path = id.rpartition("/")[0]
        if path and path not in found and (item := get(view, id)) and is_shown(item):
            found.add(path)
    return {tuple(map(unquote, path.split("/"))) for path in found}


def times_of(view: View, items: Sequence[StoredItem]) -> list[list[datetime]]:
    """Return when each item was created and updated. An unknown time is 1970."""
    times = view.local_ids(ATOMS, [item.id for item in items])
    return [list(map(from_micros, times.get(item.id) or (0, 0))) for item in items]


def item_arguments(view: View, items: Sequence[StoredItem]) -> Iterator[dict[str, Any]]:
    """Yield the arguments of LangGraph's `Item` for each item."""
    for item, (created, updated) in zip(items, times_of(view, items), strict=True):
        address = {"namespace": item.namespace, "key": item.key}
        yield {**address, "value": item.value, "created_at": created, "updated_at": updated}


def delete(edit: Edit, id: str) -> None:
    edit.records.delete(ATOMS, id)


def write(edit: Edit, op: PutOp, vectors: dict[str, Vector]) -> None:
    """Put or delete an item. Putting the same value again leaves its times as they are."""
    id = item_id(op.namespace, op.key)
    if op.value is None:
        delete(edit, id)
        return

    metadata: dict[str, Any] = {"value": dict(op.value), "vectors": vectors}
    if op.ttl is not None:
        metadata["ttl"] = op.ttl
    edit.memory.add(
        op.key, id=id, replace=True, modality=_MODALITY, namespace=op.namespace, metadata=metadata
    )

    if encode(edit.records.get(ATOMS, id)) != encode(edit.before.records.get(ATOMS, id)):
        now = to_micros(edit.started_at)
        created, _ = edit.before.local_ids(ATOMS, [id]).get(id) or (now, now)
        edit.set_local_id(ATOMS, id, [created, now])


def _item_of(id: str, atom: dict[str, Any]) -> StoredItem | None:
    """Return the item that an atom holds, or None if some other program wrote the atom."""
    metadata = atom.get("metadata", {})
    if atom.get("modality") != _MODALITY or "value" not in metadata:
        return None

    *namespace, key = map(unquote, id.split("/"))
    vectors, stale_paths = metadata.get("vectors", {}), metadata.get(STALE_VECTORS, [])
    return StoredItem(
        id, tuple(namespace), key, metadata["value"], vectors, stale_paths, metadata.get("ttl")
    )
