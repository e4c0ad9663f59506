"""The options of the RDF formats, which a SPARQL endpoint has too."""

from collections.abc import Mapping

from stillframe._errors import InvalidInput
from stillframe._sources.files.rdf.terms import is_absolute_iri

DEFAULT_BASE = "urn:stillframe:graph/"


def base_in(options: Mapping[str, str]) -> str:
    """Return the IRI that plain names are put under."""
    base = options.get("base", DEFAULT_BASE)
    if not is_absolute_iri(base):
        raise InvalidInput(f"The option base is an absolute IRI, and {base!r} is not.")
    return base


def makes_relationships(options: Mapping[str, str]) -> bool:
    """Return whether triples between resources are read as relationships, not as properties."""
    links = options.get("links", "properties").lower()
    if links not in ("properties", "relationships"):
        raise InvalidInput(f"The option links is `properties` or `relationships`, not {links!r}.")
    return links == "relationships"
