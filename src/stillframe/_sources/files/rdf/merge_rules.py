"""RDF as the merge sees it: statements, blank nodes and lists."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from stillframe._errors import LimitExceeded
from stillframe._merge.rules import Statement
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record
from stillframe._records.roots import Extras
from stillframe._sources.files.rdf.blank_nodes import SLOT, digest_and_order, stored_label
from stillframe._sources.files.rdf.canonical import Ordering, TooSymmetric
from stillframe._sources.files.rdf.options import makes_relationships
from stillframe._sources.files.rdf.reader import records_of
from stillframe._sources.files.rdf.terms import (
    OWL,
    QUOTED_TEXT,
    RDF,
    RDF_TYPE,
    name_of,
    pairs_of,
    split_tail,
    term_named,
)

# Strings and IRIs are matched only to pass over them, since they may hold `_:` too.
_TOKEN = re.compile(rf'{QUOTED_TEXT}|<[^<> "]*+>|(_:\w++)')
_leading_string = re.compile(QUOTED_TEXT).match
_LINK_FIELDS = {"source", "type", "target", "properties"}


class RdfRules:
    """The `StatementRules` of RDF. A statement's part of a local id is the files that it is in."""

    class_predicate = RDF_TYPE
    first_predicate = f"<{RDF}first>"
    rest_predicate = f"<{RDF}rest>"
    # OWL's annotated axioms, and RDF's two ways to speak of a statement.
    anchor_predicates: Sequence[str] = (
        f"<{OWL}annotatedSource>",
        f"<{OWL}annotatedProperty>",
        f"<{RDF}subject>",
        f"<{RDF}predicate>",
        f"<{RDF}reifies>",
    )

    def __init__(self) -> None:
        self._ordering = Ordering()

    def statements(self, record: Record) -> dict[Statement, Any] | None:
        collection, key, value, local_id = record
        if collection == ENTITIES and "name" not in value:
            subject = term_named(key)
            pairs = [(term_named(name), tail) for name, tail in pairs_of(value)]
            is_rdf = all(type(tails) is list and tails for tails in value["properties"].values())
        elif collection == RELATIONSHIPS and value.keys() == _LINK_FIELDS:
            subject = term_named(value["source"])
            pairs = [(term_named(value["type"]), term_named(value["target"]))]
            is_rdf = not value["properties"]
        else:
            return None

        homes = local_id if type(local_id) is dict else {}
        found = {}
        for predicate, tail in pairs:
            if not (subject and predicate and type(tail) is str and self.is_object(tail)):
                return None
            found[Statement(subject, predicate, tail)] = homes.get(f"{predicate} {tail}")
        return found if subject and is_rdf else None

    def records(
        self, subject: str, statements: Mapping[Statement, Any], extras: Extras
    ) -> list[Record]:
        files = extras.layout.get("members") or [""]
        usual = next(filter(None, statements.values()), files)[:1]
        rows = sorted((*it, name) for it, homes in statements.items() for name in homes or usual)
        has_edges = makes_relationships(extras.options)
        return list(records_of(subject, rows, has_edges=has_edges, notes_files=len(files) > 1))

    def key_of(self, term: str) -> str:
        return name_of(term)

    def term_of(self, key: str) -> str:
        return term_named(key) or key

    def blanks_in(self, term: str) -> list[str]:
        return list(filter(None, _TOKEN.findall(term))) if "_:" in term else []

    def relabelled(self, term: str, new_label: Callable[[str], str]) -> str:
        if "_:" not in term:
            return term
        return _TOKEN.sub(lambda token: new_label(token[1]) if token[1] else token[0], term)

    def canonical_order(self, structure: Iterable[Statement]) -> tuple[str, list[str]]:
        texts = map("	".join, structure)
        lines = [(self.relabelled(it, lambda _: SLOT), self.blanks_in(it)) for it in texts]
        try:
            return digest_and_order(lines, self._ordering)
        except TooSymmetric:
            raise LimitExceeded(
                f"After the merge, {len(lines):,} triples would join blank nodes that are too much"
                " alike to be told apart in bounded time. Nothing was changed.",
                hint="Give some of those nodes an IRI or a distinguishing value.",
            ) from None

    def label(self, digest: str, copy: int, rank: int) -> str:
        return stored_label(digest, copy, rank)

    def label_parts(self, label: str) -> tuple[str, int, int] | None:
        parts = re.fullmatch(r"_:b([0-9a-f]+)_([0-9]{1,18})_([0-9]{1,18})", label)
        return (parts[1], int(parts[2]), int(parts[3])) if parts else None

    def is_object(self, term: str) -> bool:
        return split_tail(term) is not None

    def value_of(self, term: str) -> str:
        text = _leading_string(term)
        return str(json.loads(text[0])) if text else term
