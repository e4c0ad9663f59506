"""Reading a memory."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._memory.model import Atom, atom_of
from stillframe._records.atoms import modality_of, namespace_segments
from stillframe._records.keys import key_of
from stillframe._records.reader import Records
from stillframe._records.record import ATOMS, Fields


class MemoryView:
    """Reads atoms. A look-up returns None if nothing is found, and scans stream in key order."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def atom(self, id: Any) -> Atom | None:
        key = key_of(id)
        value = self._records.get(ATOMS, key)
        return None if value is None else atom_of(key, value)

    def atoms(
        self,
        *,
        tag: str | Iterable[str] | None = (),
        min_weight: float | None = None,
        namespace: str | Sequence[str] | None = (),
        text: str | None = None,
        modality: str | None = None,
    ) -> Iterator[Atom]:
        """Yield the atoms that meet every condition given.

        They have each `tag`, with at least `min_weight`; lie in `namespace` or below it; and hold
        `text` in their text or URI, in any letter case.
        """
        tags = [tag] if isinstance(tag, str) else list(tag or ())
        if min_weight is not None and not tags:
            raise InvalidInput("min_weight needs a tag.")

        items = self._records.items(ATOMS)
        if tags:
            items = (it for it in items if _has_tags(it[1], tags, min_weight))
        if wanted := namespace_segments(namespace or ()):
            items = (it for it in items if it[1].get("namespace", [])[: len(wanted)] == wanted)
        if modality is not None:
            items = (it for it in items if modality_of(it[1]) == modality)
        if text is not None:
            part = _folded(text)
            items = (it for it in items if _contains_text(it[1], part))
        return starmap(atom_of, items)


def _has_tags(atom: Fields, tags: list[str], min_weight: float | None) -> bool:
    weights = atom.get("tags", {})
    return all(it in weights and (min_weight is None or weights[it] >= min_weight) for it in tags)


def _contains_text(atom: Fields, part: str) -> bool:
    text = atom.get("content", atom.get("uri"))
    return isinstance(text, str) and part in _folded(text)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
