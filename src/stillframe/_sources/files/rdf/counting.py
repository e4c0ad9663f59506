"""A diff of RDF states, counted in triples."""

from collections.abc import Iterable

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields
from stillframe._records.roots import Extras
from stillframe._sources.files.rdf.options import makes_relationships
from stillframe._sources.files.rdf.syntaxes import SYNTAXES
from stillframe._sources.files.rdf.terms import pairs_of

RDF_FORMAT_NAMES = frozenset(("sparql", *(syntax.name for syntax in SYNTAXES)))


def has_links_as_properties(extras: Extras) -> bool:
    """Return whether a state is RDF that was read without making relationships of its triples."""
    return extras.format in RDF_FORMAT_NAMES and not makes_relationships(extras.options)


def count_triples(changes: Iterable[tuple[str, Fields | None, Fields | None]]) -> tuple[int, int]:
    """Count the triples added and removed, given each record's collection, old and new value.

    This has a meaning when both states were read in one of `RDF_FORMAT_NAMES`.
    """
    added = removed = 0
    for collection, old, new in changes:
        before, after = _triples(collection, old), _triples(collection, new)
        added += len(after - before)
        removed += len(before - after)
    return added, removed


def _triples(collection: str, value: Fields | None) -> set[str]:
    if value is not None and collection == ENTITIES:
        return {repr(pair) for pair in pairs_of(value)}
    if value is not None and collection == RELATIONSHIPS:
        return {repr((value["source"], value.get("type"), value["target"]))}
    return set()
