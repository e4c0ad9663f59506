"""Quads in the spelling that records use, and the quads that some record changes amount to."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from stillframe._records.keys import id_of
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.rdf.options import base_in
from stillframe._sources.files.rdf.terms import QUOTED_TEXT, RDF, split_tail
from stillframe._sources.files.rdf.triples import triples_of
from stillframe._sources.files.splicing import CannotSplice

FIRST, REST, NIL, REIFIES = (f"<{RDF}{name}>" for name in ("first", "rest", "nil", "reifies"))

_escape = re.compile(r"\\u([0-9A-F]{4})")
_match_literal = re.compile(r'(".*")(?:@([a-z0-9-]+)|\^\^(<.*>))?').fullmatch
_blank_or_other = re.compile(rf"{QUOTED_TEXT}|<[^<>]*+>|(_:\S+)")


class Quad(NamedTuple):
    """A triple and the name of its graph, which is empty for the default graph."""

    subject: str
    predicate: str
    object: str
    graph: str

    @property
    def slot(self) -> tuple[str, str, str]:
        """All but the object. A quad can take the place of another with the same slot."""
        return self.subject, self.predicate, self.graph

    @property
    def triple_term(self) -> str:
        return f"<<( {self.subject} {self.predicate} {self.object} )>>"

    @property
    def blanks(self) -> list[str]:
        """The blank nodes, in the order in which they are written, with repeats."""
        return [*blanks_in(self.subject), *blanks_in(self.object), *blanks_in(self.graph)]

    def with_blanks(self, rename: Callable[[str], str]) -> "Quad":
        subject, predicate, object, graph = self
        return Quad(
            renamed(subject, rename), predicate, renamed(object, rename), renamed(graph, rename)
        )

    def relabelled(self, labels: Mapping[str, str]) -> "Quad":
        return self.with_blanks(lambda label: labels.get(label, label))

    @property
    def masked(self) -> "Quad":
        """The quad with all blank nodes alike, which can be compared between two files."""
        return self.with_blanks(lambda _: "_:")


def is_blank(term: str) -> bool:
    return term.startswith("_:")


def is_iri(term: str) -> bool:
    return term.startswith("<") and not term.startswith("<<")


def iri_of(term: str) -> str:
    """Return the IRI that a term in angle brackets spells."""
    return _escape.sub(lambda found: chr(int(found[1], 16)), term[1:-1])


def split_literal(term: str) -> tuple[str, str, str]:
    """Return a literal's text, language and datatype."""
    found = _match_literal(term)
    if found is None:
        raise CannotSplice("this syntax cannot be given a triple term in place")
    return json.loads(found[1]), found[2] or "", iri_of(found[3]) if found[3] else ""


def is_anonymous(term: str) -> bool:
    """Return whether a term is a blank node that has no label in the text."""
    return is_blank(term) and label_of(term) is None


def label_of(blank: str) -> str | None:
    """Return the label that a document's blank node has in its text, if it has one."""
    _, is_labelled, label = blank.partition("=")
    return unquote(label) if is_labelled else None


def blanks_in(term: str) -> list[str]:
    if term.startswith("<<("):
        return [label for label in _blank_or_other.findall(term) if label]
    return [term] if is_blank(term) else []


def renamed(term: str, rename: Callable[[str], str]) -> str:
    """Return the term with its blank nodes renamed, also those inside a triple term."""
    if term.startswith("<<("):
        return _blank_or_other.sub(lambda found: rename(found[1]) if found[1] else found[0], term)
    return rename(term) if is_blank(term) else term


@dataclass
class QuadChanges:
    """The quads of the changed records, before and after, with the labels that records have.

    `pairs` maps a blank node's old label to its new one, where a change says so. `homes` names the
    files that a new quad belongs in, where its record says so.
    """

    old: set[Quad] = field(default_factory=set)
    new: set[Quad] = field(default_factory=set)
    pairs: dict[str, str] = field(default_factory=dict)
    homes: dict[Quad, Sequence[str]] = field(default_factory=dict)


def quad_changes(changes: Sequence[RecordChange], options: Mapping[str, str]) -> QuadChanges:
    base = base_in(options)
    result = QuadChanges()
    for old, new in changes:
        if old:
            result.old.update(_quads_of(old, base))
        if new:
            homes = _quads_of(new, base)
            result.new.update(homes)
            result.homes.update((quad, names) for quad, names in homes.items() if names)
        if old and new and old.collection == ENTITIES:
            result.pairs[str(id_of(old.key))] = str(id_of(new.key))
    return result


def _quads_of(record: Record, base: str) -> dict[Quad, Sequence[str]]:
    """Return the record's quads, each with the names of the files that it was read from."""
    homes = record.local_id if type(record.local_id) is dict else {}
    quads = {}
    for subject, predicate, tail in triples_of(record, base):
        parts = split_tail(tail)
        if parts is None:
            raise CannotSplice("a value is not an RDF term")
        quad = Quad(subject, predicate, parts["object"], parts["graph"] or "")
        quads[quad] = homes.get(f"{predicate} {tail}", ())
    return quads
