"""Changing a memory."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, TypedDict, Unpack

from stillframe._errors import Conflict, InvalidInput, NotFound
from stillframe._memory.model import Atom, Reference, atom_of, content_fields
from stillframe._memory.view import MemoryView
from stillframe._records.atoms import REFERENCE_FIELDS, atom_value
from stillframe._records.editor import RecordEditor
from stillframe._records.keys import key_of
from stillframe._records.record import ATOMS, Fields
from stillframe._records.stored import encode_record
from stillframe._values.encoding import encode
from stillframe._values.types import Vector

_ID_PREFIX = "atom_"
_ID_BYTES = 12
_CONTENT_FIELDS = ("content", *REFERENCE_FIELDS)


class AtomFields(TypedDict, total=False):
    """The optional fields of an atom. A tag that is given without a weight has the weight 1."""

    modality: str | None
    media_type: str | None
    tags: Mapping[str, float] | Iterable[str] | None
    embedding: Vector | Sequence[float] | None
    embedding_model: str | None
    namespace: str | Sequence[str] | None
    provenance: Mapping[str, Any] | None
    metadata: Mapping[str, Any] | None


class MemoryEditor(MemoryView):
    """The memory of an edit. Reads see the changes."""

    def __init__(self, records: RecordEditor) -> None:
        super().__init__(records)
        self._editor = records

    def add(
        self,
        content: str | bytes | Reference,
        *,
        id: Any = None,
        replace: bool = False,
        **fields: Unpack[AtomFields],
    ) -> Atom:
        """Add an atom. Adding the very same one again changes nothing.

        Without an `id`, one is derived from the atom itself. If another atom has the given id,
        that is a `Conflict` unless `replace` is set.
        """
        value = _checked(id, content_fields(content) | fields)
        key = self._derived_key(value) if id is None else key_of(id)
        if not replace and self._has_different_atom(key, value):
            raise Conflict(
                f"Another atom has the id {id!r}.",
                conflicts=[key],
                hint="Change it with `update`, or pass replace=True.",
            )

        self._editor.put(ATOMS, key, value)
        return atom_of(key, value)

    def update(
        self, id: Any, content: str | bytes | Reference | None = None, **fields: Unpack[AtomFields]
    ) -> Atom:
        """Replace the fields that are given, and keep the rest. None clears a field."""
        key = key_of(id)
        kept = self._editor.get(ATOMS, key)
        if kept is None:
            raise _missing(id)

        if content is not None:
            kept |= dict.fromkeys(_CONTENT_FIELDS) | content_fields(content)
        if "embedding" in fields and fields["embedding"] is None:
            kept.pop("embedding_model", None)

        value = _checked(id, kept | fields)
        self._editor.put(ATOMS, key, value)
        return atom_of(key, value)

    def remove(self, id: Any) -> None:
        if not self._editor.delete(ATOMS, key_of(id)):
            raise _missing(id)

    def _derived_key(self, value: Fields) -> str:
        """Derive an id from an atom's hash. If an updated atom still has that id, hash again."""
        digest = encode_record(ATOMS, "without an id", value)
        while True:
            digest = sha256(digest).digest()
            key = _ID_PREFIX + digest[:_ID_BYTES].hex()
            if not self._has_different_atom(key, value):
                return key

    def _has_different_atom(self, key: str, value: Fields) -> bool:
        present = self._editor.get(ATOMS, key)
        return present is not None and encode(present) != encode(value)


def _checked(id: Any, fields: Mapping[str, Any]) -> Fields:
    try:
        return atom_value(fields)
    except InvalidInput as error:
        subject = "The new atom" if id is None else f"Atom {id!r:.80}"
        raise InvalidInput(f"{subject}: {error}.", hint=error.hint) from None


def _missing(id: Any) -> NotFound:
    return NotFound(f"There is no atom {id!r}.")
