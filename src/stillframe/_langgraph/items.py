"""A store's items as atoms.

The item `prefs` in `("users", "ann")` is the atom `users/ann/prefs` in that namespace, with its
value and vectors in `metadata`. Its two times are its local id, outside the state's hash.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

from langgraph.store.base import PutOp

from stillframe._api.views import Edit
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, Fields
from stillframe._values.encoding import encode
from stillframe._values.times import from_micros
from stillframe._values.types import Vector

_MODALITY = "item"
_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", "#": "%23"})
_UNKNOWN_TIME = datetime.fromtimestamp(0, UTC)


class Stored(NamedTuple):
    id: str
    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    vectors: dict[str, Vector]


def item_id(namespace: tuple[str, ...], key: str) -> str:
    return "/".join(part.translate(_ESCAPES) for part in (*namespace, key))


def get(state: StateReader, id: str) -> Stored | None:
    atom = state.get(ATOMS, id)
    return _stored(id, atom) if atom else None


def below(state: StateReader, namespace: tuple[str, ...]) -> Iterator[Stored]:
    """The items in a namespace and under it, in the order of their ids. No others are read."""
    prefix = item_id(namespace, "")
    atoms = takewhile(lambda it: it[0].startswith(prefix), state.items(ATOMS, start=prefix))
    return (item for id, atom in atoms if (item := _stored(id, atom)))


def namespaces(state: StateReader) -> set[tuple[str, ...]]:
    """Ids tell the namespaces, so only one atom of each is opened."""
    found: set[str] = set()
    for id in state.keys(ATOMS):
        path = id.rpartition("/")[0]
        if path and path not in found and get(state, id):
            found.add(path)
    return {tuple(map(unquote, path.split("/"))) for path in found}


def described(state: StateReader, item: Stored) -> dict[str, Any]:
    """The arguments of LangGraph's `Item`."""
    times = state.local_id(ATOMS, item.id)
    created, updated = map(from_micros, times) if times else (_UNKNOWN_TIME, _UNKNOWN_TIME)
    place = {"namespace": item.namespace, "key": item.key}
    return {**place, "value": item.value, "created_at": created, "updated_at": updated}


def write(edit: Edit, op: PutOp, vectors: dict[str, Vector], now: int) -> None:
    """Putting what is there already changes nothing, not even the item's times."""
    editor = edit.records._editor
    id = item_id(op.namespace, op.key)
    if op.value is None:
        editor.delete(ATOMS, id)
        return

    metadata = {"value": dict(op.value), "vectors": vectors}
    fields: Fields = {"modality": _MODALITY, "namespace": op.namespace, "metadata": metadata}
    edit.memory.add(op.key, id=id, replace=True, **fields)

    if encode(editor.get(ATOMS, id)) != encode(editor.base.get(ATOMS, id)):
        created, _ = editor.base.local_id(ATOMS, id) or (now, now)
        editor.put_local_id(ATOMS, id, [created, now])


def _stored(id: str, atom: Fields) -> Stored | None:
    """None for an atom that something else put on the timeline."""
    metadata = atom.get("metadata", {})
    if atom.get("modality") != _MODALITY or "value" not in metadata:
        return None

    *namespace, key = map(unquote, id.split("/"))
    return Stored(id, tuple(namespace), key, metadata["value"], metadata.get("vectors", {}))
