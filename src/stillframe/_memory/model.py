"""An atom, as callers see it."""

import hashlib
from dataclasses import KW_ONLY, dataclass
from typing import Any

from stillframe._records.atoms import media_type_of, modality_of
from stillframe._records.keys import id_of
from stillframe._records.record import Fields
from stillframe._values.types import Vector


@dataclass(frozen=True, slots=True)
class Reference:
    """Content that is kept elsewhere. It is never fetched: its size and hash are as given."""

    uri: str
    _: KW_ONLY
    size_bytes: int | None = None
    sha256: str | None = None


@dataclass(frozen=True, slots=True)
class Atom:
    """One item of memory. Its dicts are copies, so changing them stores nothing."""

    id: Any
    content: str | bytes | Reference
    modality: str
    media_type: str
    tags: dict[str, float]
    embedding: Vector | None
    embedding_model: str | None
    namespace: tuple[str, ...]
    provenance: dict[str, Any]
    metadata: dict[str, Any]

    @property
    def size_bytes(self) -> int | None:
        """The size of the content. Text counts as UTF-8."""
        content = self.content
        return content.size_bytes if isinstance(content, Reference) else len(_bytes(content))

    @property
    def sha256(self) -> str | None:
        if isinstance(self.content, Reference):
            return self.content.sha256
        return hashlib.sha256(_bytes(self.content)).hexdigest()


def atom_of(key: str, value: Fields) -> Atom:
    content = value.get("content")
    if content is None:
        size_bytes, sha256 = value.get("size_bytes"), value.get("sha256")
        content = Reference(value["uri"], size_bytes=size_bytes, sha256=sha256)

    return Atom(
        id_of(key),
        content,
        modality_of(value),
        media_type_of(value),
        value.get("tags", {}),
        value.get("embedding"),
        value.get("embedding_model"),
        tuple(value.get("namespace", ())),
        value.get("provenance", {}),
        value.get("metadata", {}),
    )


def content_fields(content: str | bytes | Reference) -> Fields:
    if isinstance(content, Reference):
        return {"uri": content.uri, "size_bytes": content.size_bytes, "sha256": content.sha256}
    return {"content": content}


def _bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
