"""The ways to write the name of a type, a field or an RDF resource."""

from collections.abc import Iterable

from stillframe._records.reader import StateReader

RDF_TYPE_IRI = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"

# N-Triples declares no prefixes, so these stand in for any that the source does not declare.
_USUAL_PREFIXES = {
    "rdf": {"http://www.w3.org/1999/02/22-rdf-syntax-ns#"},
    "rdfs": {"http://www.w3.org/2000/01/rdf-schema#"},
    "xsd": {"http://www.w3.org/2001/XMLSchema#"},
    "owl": {"http://www.w3.org/2002/07/owl#"},
    "skos": {"http://www.w3.org/2004/02/skos/core#"},
    "dc": {"http://purl.org/dc/elements/1.1/"},
    "dcterms": {"http://purl.org/dc/terms/"},
    "foaf": {"http://xmlns.com/foaf/0.1/"},
    "obo": {"http://purl.obolibrary.org/obo/"},
    "schema": {"http://schema.org/", "https://schema.org/"},
}


def local_name(name: str) -> str:
    """Return the last part of a web IRI, as a diff prints it. Other text is returned whole."""
    if not name.startswith(("http://", "https://")):
        return name
    return name.replace("#", "/").rpartition("/")[2] or name


class Vocabulary:
    """Matches what a user typed to stored names, using the prefixes that some states declare."""

    def __init__(self, states: Iterable[StateReader]) -> None:
        self._states = tuple(states)
        self._full_names: dict[str, frozenset[str]] = {}

    def full_names(self, text: str) -> frozenset[str]:
        """Return the text itself, and the IRIs that it stands for as `<iri>` or `prefix:name`."""
        if text not in self._full_names:
            self._full_names[text] = frozenset([text, *self._iris(text)])
        return self._full_names[text]

    def means(self, text: str, name: str) -> bool:
        """Return whether the text is a stored name in full, with a prefix, or by its last part."""
        return name in self.full_names(text) or local_name(name) == text

    def _iris(self, text: str) -> list[str]:
        if text.startswith("<") and text.endswith(">"):
            return [text[1:-1]]

        prefix, has_prefix, rest = text.partition(":")
        if not has_prefix:
            return []
        declared = (state.extras.layout.get("prefixes", {}).get(prefix) for state in self._states)
        namespaces = set(filter(None, declared)) or _USUAL_PREFIXES.get(prefix, set())
        return [namespace + rest for namespace in namespaces]
