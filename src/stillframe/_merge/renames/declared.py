"""Finding the replacements that the data itself declares, such as with `replacedBy`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from stillframe._merge.renames.profiles import iri_in, plain_name
from stillframe._merge.renames.turnover import NEW, OLD, Turnover
from stillframe._records.keys import key_of, relationship_parts
from stillframe._records.record import Fields, labels_of
from stillframe._records.value_matching import literal_text
from stillframe._records.vocabulary import Vocabulary, local_name
from stillframe._values.encoding import encode

# Fields and types of relationship, as `plain_name` spells them. These lead from old to new.
_FORWARD = frozenset(
    {
        *("replacedby", "isreplacedby", "termreplacedby", "iao0100001", "useinstead"),
        *("supersededby", "issupersededby", "renamedto", "mergedinto", "splitinto"),
    }
)
# These lead from new to old, and count only if the old one is retired.
_BACKWARD = frozenset(
    {
        *("replaces", "supersedes", "renamedfrom", "mergedfrom", "splitfrom", "altid"),
        *("hasalternativeid", "formerid", "formername", "formernames", "formerly"),
        *("previousid", "previousname", "previousnames", "oldid", "oldname", "alias", "aliases"),
    }
)
# These lead either way, from or to one that is retired.
_MUTUAL = frozenset(
    {"sameas", "equivalentclass", "equivalentproperty", "equivalentto", "exactmatch", "duplicateof"}
)
_LINKS = _FORWARD | _BACKWARD | _MUTUAL
_RETIRING_FIELDS = frozenset({"deprecated", "isdeprecated", "obsolete", "isobsolete"})
_RETIRING_TYPES = frozenset({"deprecatedclass", "deprecatedproperty", "deprecated", "obsolete"})
# A stored record has one of these, unless it has none of the fields above.
_STEMS = (
    *(b"replace", b"supersede", b"iao0100001", b"useinstead", b"renamed", b"merged", b"split"),
    *(b"altid", b"alternativeid", b"former", b"previous", b"oldid", b"oldname", b"alias"),
    *(b"sameas", b"equivalent", b"exactmatch", b"duplicateof", b"deprecated", b"obsolete"),
)
_EMPTY_ENTITY = encode({"properties": {}})
_OBO = "http://purl.obolibrary.org/obo/"
_is_obo_id = re.compile(r"[A-Za-z]\w*:\w+").fullmatch


class Declaration(NamedTuple):
    old: str
    new: str
    field: str


class _Statement(NamedTuple):
    subject: str
    field: str
    object: str


class Declared:
    """The replacements that are declared among the changes.

    `links` are the declared replacements. `retired` stay, but were newly marked deprecated.
    """

    def __init__(self, turnover: Turnover) -> None:
        self._turnover = turnover
        self._vocabulary = Vocabulary(turnover.states)
        # Where links are relationships, a term that is only mentioned stays as an empty entity.
        edited = turnover.edited.items() if turnover.is_rdf else ()
        self.retired = {key for key, (_, after) in edited if after == _EMPTY_ENTITY}

        found: dict[tuple[str, str], Declaration] = {}
        for statement, is_new in [*self._in_fields(), *self._in_relationships()]:
            for it in self._meanings(statement, is_new):
                if it.old != it.new and turnover.has(OLD, it.old) and turnover.has(NEW, it.new):
                    found.setdefault((it.old, it.new), it)
        self.links = [it for it in found.values() if (it.new, it.old) not in found]

    def _meanings(self, statement: _Statement, is_new: bool) -> Iterator[Declaration]:
        subject, field, object = statement
        name = plain_name(field)
        subject_left, object_left = self._is_retired(subject), self._is_retired(object)
        if name in _FORWARD:
            if is_new or subject_left:
                yield Declaration(subject, object, local_name(field))
        elif object_left and not subject_left:
            yield Declaration(object, subject, local_name(field))
        elif name in _MUTUAL and subject_left and not object_left:
            yield Declaration(subject, object, local_name(field))

    def _is_retired(self, key: str) -> bool:
        return key in self._turnover.only[OLD] or key in self.retired

    def _in_fields(self) -> Iterator[tuple[_Statement, bool]]:
        """Yield what changed entities declare, and whether they did not before."""
        turnover = self._turnover
        after = {key: pair[NEW] for key, pair in turnover.edited.items()}
        for key in _with_stems(after):
            old, new = map(turnover.value, turnover.edited[key])
            if _is_deprecated(new) and not _is_deprecated(old):
                self.retired.add(key)
            known = set(self._statements(key, old))
            yield from ((it, it not in known) for it in self._statements(key, new))

        # A new entity can only speak of one that is retired.
        for side in (OLD, NEW) if turnover.only[OLD] or self.retired else ():
            for key in _with_stems(turnover.only[side]):
                value = turnover.value(turnover.only[side][key])
                yield from ((it, side == NEW) for it in self._statements(key, value))

    def _in_relationships(self) -> Iterator[tuple[_Statement, bool]]:
        for side in (OLD, NEW):
            keys = [it.key for it in self._turnover.lone_relationships(side)]
            types = set(re.findall(r" -\[([^\]]*)\]", "\n".join(keys)))
            marks = [f" -[{it}]" for it in types if plain_name(it) in _LINKS]
            for key in (key for mark in marks for key in keys if mark in key):
                yield _Statement(*relationship_parts(key)[:3]), side == NEW

    def _statements(self, key: str, entity: Fields) -> Iterator[_Statement]:
        for field, content in entity["properties"].items():
            if plain_name(field) in _LINKS:
                items = content if type(content) is list else [content]
                for item in items:
                    yield from (_Statement(key, field, it) for it in self._keys_meant_by(item))

    def _keys_meant_by(self, item: Any) -> Iterable[str]:
        if type(item) is int:
            return key_of(item), str(item)
        if type(item) is not str:
            return ()
        if not self._turnover.is_rdf:
            return (key_of(item),)

        text = iri_in(item) or literal_text(item) or ""
        in_obo = [_OBO + text.replace(":", "_")] if _is_obo_id(text) else []
        return *sorted(self._vocabulary.full_names(text)), *in_obo


def _with_stems(stored: dict[str, bytes]) -> list[str]:
    """Return the keys of the records that are worth decoding. Most diffs have none."""

    def plain(data: bytes) -> bytes:
        return data.translate(None, b"_- ").lower()

    everything = plain(b"".join(stored.values()))
    stems = [it for it in _STEMS if it in everything]
    # A very large record is stored out of line, with the names of its fields.
    if not stems:
        return [key for key, data in stored.items() if b"properties" not in data]
    has_stem = re.compile(b"|".join(stems)).search
    return [key for key, it in stored.items() if b"properties" not in it or has_stem(plain(it))]


def _is_deprecated(entity: Fields) -> bool:
    for field, content in entity["properties"].items():
        if plain_name(field) in _RETIRING_FIELDS:
            item = content[0] if type(content) is list and content else content
            if str(literal_text(item) or item).lower() in ("true", "1", "yes"):
                return True
    return not _RETIRING_TYPES.isdisjoint(map(plain_name, labels_of(entity)))
