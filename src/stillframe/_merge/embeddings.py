"""An embedding follows the text that it was made from.

Vectors are therefore left out while the rest of a record merges. Each is then taken from the side
that has the merged text. If no side has it, no stored vector is the right one.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._merge.rules import MergeRules
from stillframe._merge.values import same
from stillframe._records.field_lookup import FieldPath, value_at, with_fields_of
from stillframe._records.record import ATOMS, Fields
from stillframe._values.types import Vector

# In the metadata of a LangGraph item: the indexed paths that must be embedded again.
STALE_VECTORS = "stale_vectors"

_ITEM_VALUE, _ITEM_VECTORS = ("metadata", "value"), ("metadata", "vectors")
_ITEM_STALE = ("metadata", STALE_VECTORS)
_VECTOR_NAME = re.compile(r"(?:(.+?)_?)?(?:embedding|vector)", re.IGNORECASE)
_PLAIN_STEPS = re.compile(r"\w+(?:\.\w+)*(?=$|[.\[])")


class ValueSides(NamedTuple):
    """The values of one record in a merge.

    `wanted` is `theirs` as far as its fields were chosen, and else `base`.
    """

    base: Fields
    ours: Fields
    wanted: Fields
    theirs: Fields


class _Embedding(NamedTuple):
    paths: tuple[FieldPath, ...]
    text_of: Callable[[Fields], Any]

    def of(self, value: Fields) -> Any:
        return [value_at(value, path) for path in self.paths]


class Embeddings:
    """The vectors of one record whose texts differ between its versions."""

    def __init__(self, collection: str, versions: ValueSides, rules: MergeRules) -> None:
        self._are_needed = rules.needs_embeddings
        self._is_atom = collection == ATOMS
        self._versions = versions
        self._is_item = self._is_atom and all(map(is_item, versions))
        found = _atom_embeddings(versions) if self._is_atom else _property_embeddings(versions)
        known = (
            it for it in found if it.text_of is not _all_text or not rules.is_derived(it.paths[0])
        )
        self._embeddings = [it for it in known if self._must_follow(it)]

    def set_aside(self, value: Fields) -> Fields:
        """Return a version with our vectors in place of its own, so that they cannot clash."""
        paths = [path for embedding in self._embeddings for path in embedding.paths]
        paths += (_ITEM_VECTORS, _ITEM_STALE) if self._is_item else ()
        return with_fields_of(value, self._versions.ours, paths) if paths else value

    def put_back(self, merged: Fields, warn: Callable[[str], None]) -> Fields:
        """Return the merged record with the vectors that suit its texts."""
        for embedding in self._embeddings:
            if source := self._source(embedding.text_of, embedding.of, merged):
                merged = with_fields_of(merged, source, embedding.paths)
            elif self._is_atom and not self._are_needed:
                merged = with_fields_of(merged, {}, embedding.paths)
                warn("Embeddings that were removed, because none was made from the merged text")
            else:
                warn("Vectors that are now approximate, because their text was merged")
        return self._with_item_vectors(merged) if self._is_item and is_item(merged) else merged

    def _must_follow(self, embedding: _Embedding) -> bool:
        """Return whether a vector has changed, and must be chosen to suit the merged text."""
        base, ours, wanted, theirs = self._versions
        vector, text = embedding.of(base), embedding.text_of(base)
        is_ours_new = not same(vector, embedding.of(ours))
        if not is_ours_new and same(vector, embedding.of(theirs)):
            return False
        if not same(text, embedding.text_of(wanted)):
            return True
        return is_ours_new and not same(text, embedding.text_of(ours))

    def _source(
        self, text_of: Callable[[Fields], Any], vector_of: Callable[[Fields], Any], merged: Fields
    ) -> Fields | None:
        """Return the version whose vector was made from the merged text, if any was."""
        base, ours, wanted, theirs = self._versions
        is_ours_new = not same(vector_of(base), vector_of(ours))
        sides = (
            (ours, theirs, base) if is_ours_new or wanted is not theirs else (theirs, ours, base)
        )
        return next((side for side in sides if same(text_of(side), text_of(merged))), None)

    def _with_item_vectors(self, merged: Fields) -> Fields:
        vectors: Fields = {}
        stale = []
        for path in sorted({path for side in self._versions for path in _indexed_paths(side)}):
            source = self._source(_item_text(path), _item_vectors(path), merged)
            if source is None or path in value_at(source, _ITEM_STALE, ()):
                stale.append(path)
            else:
                vectors |= _item_vectors(path)(source)

        made = {"vectors": vectors} | ({STALE_VECTORS: stale} if stale else {})
        return with_fields_of(merged, {"metadata": made}, (_ITEM_VECTORS, _ITEM_STALE))


def without_outdated_vectors(
    collection: str, old: Fields, new: Fields, rules: MergeRules
) -> Fields:
    """Return an edited record without the vectors that were, or may be, made from what it lost.

    Where a store needs a vector, one that says nothing takes its place.
    """
    if collection == ATOMS:
        return _atom_without_outdated_vectors(old, new, rules)

    properties = new.get("properties")
    outdated = []
    for name, field in properties.items() if type(properties) is dict else ():
        parts, path = _VECTOR_NAME.fullmatch(name), ("properties", name)
        if type(field) is Vector or (parts and _is_vector(field)) or rules.is_derived(path):
            stem = parts[1] if parts else None
            has_own_text = stem and _field_text(stem)(old) != [None, None]
            if not (stem and has_own_text and same(*map(_field_text(stem), (old, new)))):
                outdated.append(path)
    return with_fields_of(new, {"properties": {}}, outdated) if outdated else new


def _atom_without_outdated_vectors(old: Fields, new: Fields, rules: MergeRules) -> Fields:
    if is_item(old) and is_item(new):
        paths = set(_indexed_paths(old))
        stale = {it for it in paths if not same(*map(_item_text(it), (old, new)))}
        vectors = value_at(new, _ITEM_VECTORS).items()
        kept = {name: it for name, it in vectors if name.rpartition(" ")[0] in paths - stale}
        stale.update(value_at(new, _ITEM_STALE, ()))
        made = {"vectors": kept} | ({STALE_VECTORS: sorted(stale)} if stale else {})
        new = with_fields_of(new, {"metadata": made}, (_ITEM_VECTORS, _ITEM_STALE))

    # A named vector, or that of an atom without text, may be made from any of its fields.
    contents = [(it.get("content"), it.get("uri")) for it in (old, new)]
    keeps_embedding = any(contents[0]) and contents[0] == contents[1]
    outdated = ("vectors",) if keeps_embedding else ("vectors", "embedding")
    if rules.needs_embeddings:
        return new | {name: _blank_vector(new[name]) for name in outdated if name in new}
    gone = outdated if keeps_embedding else (*outdated, "embedding_model")
    return {name: it for name, it in new.items() if name not in gone}


def _blank_vector(vector: Any) -> Any:
    """Return vectors of the same shape that point along the first axis. A sparse one is empty."""
    if type(vector) is Vector:
        return Vector.of([1, *[0] * (len(vector) - 1)], vector.dtype)
    if type(vector) is dict:
        return {name: _blank_vector(it) for name, it in vector.items()}
    return [_blank_vector(it) for it in vector[:1] if type(it) is Vector]


def _atom_embeddings(versions: ValueSides) -> Iterator[_Embedding]:
    def content_of(atom: Fields) -> Any:
        return [atom.get(name) for name in ("content", "uri", "sha256")]

    if any("embedding" in side or "vectors" in side for side in versions):
        yield _Embedding((("embedding",), ("embedding_model",), ("vectors",)), content_of)


def _property_embeddings(versions: ValueSides) -> Iterator[_Embedding]:
    """Yield the vectors among a record's properties, each with the text that it is made from.

    `name_embedding` is made from `name`. What a plain `embedding` is made from is not known.
    """
    base, ours, wanted, _ = versions
    properties = [it for side in versions if type(it := side.get("properties")) is dict]
    for name in sorted({name for it in properties for name in it if _is_vector(it[name])}):
        if parts := _VECTOR_NAME.fullmatch(name):
            path, stem = ("properties", name), parts[1]
            if stem and any(_field_text(stem)(side) != [None, None] for side in versions):
                yield _Embedding((path,), _field_text(stem))
            elif not any(same(value_at(base, path), value_at(it, path)) for it in (ours, wanted)):
                yield _Embedding((path,), _all_text)


def _is_vector(value: Any) -> bool:
    return type(value) is Vector or (type(value) is list and type(next(iter(value), 0)) is float)


def _field_text(name: str) -> Callable[[Fields], Any]:
    return lambda value: [value.get(name), value_at(value, ("properties", name))]


def _all_text(value: Fields) -> Any:
    texts = {name: it for name, it in value.get("properties", {}).items() if type(it) is str}
    return [value.get("name"), texts]


def is_item(atom: Fields) -> bool:
    """Return whether an atom is an item of the LangGraph store."""
    has_vectors = type(value_at(atom, _ITEM_VECTORS)) is dict
    return has_vectors and atom.get("modality") == "item" and "value" in atom["metadata"]


def _indexed_paths(item: Fields) -> list[str]:
    """Return the paths of an item that have a vector or need one.

    A vector's name is the indexed path, a space, and the number of the text at that path.
    """
    paths = [name.rpartition(" ")[0] for name in value_at(item, _ITEM_VECTORS)]
    return [*paths, *value_at(item, _ITEM_STALE, ())]


def _item_vectors(path: str) -> Callable[[Fields], Fields]:
    def vectors_of(item: Fields) -> Fields:
        vectors = value_at(item, _ITEM_VECTORS).items()
        return {name: it for name, it in vectors if name.rpartition(" ")[0] == path}

    return vectors_of


def _item_text(path: str) -> Callable[[Fields], Any]:
    """Return a function that gives a part of an item which holds all the texts at a path."""
    plain = _PLAIN_STEPS.match(path)
    steps = plain[0].split(".") if plain else ()
    return lambda item: value_at(item, (*_ITEM_VALUE, *steps), ABSENT)
