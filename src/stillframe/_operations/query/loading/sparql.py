"""A state as N-Quads, with the same triples that an export gives."""

import json
from pathlib import Path

from stillframe._operations.query.content import Content
from stillframe._operations.query.running.sparql import PREFIXES, QUADS
from stillframe._records.record import Record
from stillframe._records.vocabulary import USUAL_PREFIXES
from stillframe._sources.files.rdf.options import DEFAULT_BASE
from stillframe._sources.files.rdf.triples import triples_of

_GRAPH_PREFIXES = {
    kind: f"{DEFAULT_BASE}{kind}/" for kind in ("entity", "type", "property", "claim", "atoms")
} | {"": f"{DEFAULT_BASE}property/"}


def write(content: Content, folder: Path) -> list[str]:
    prefixes = {name: min(iris) for name, iris in USUAL_PREFIXES.items()}
    # A prefix with several usual namespaces stands for the one that the data uses.
    others = [(name, max(iris)) for name, iris in USUAL_PREFIXES.items() if len(iris) > 1]

    with (folder / QUADS).open("w", encoding="utf-8", newline="") as stream:
        for collection in content.counts:
            for key, value in content.items(collection):
                triples = triples_of(Record(collection, key, value), DEFAULT_BASE)
                text = "".join([f"{it[0]} {it[1]} {it[2]} .\n" for it in triples])
                stream.write(text)
                prefixes.update((name, iri) for name, iri in others if f"<{iri}" in text)

    prefixes |= content.prefixes if content.is_rdf else _GRAPH_PREFIXES
    (folder / PREFIXES).write_text(json.dumps(prefixes), encoding="utf-8")
    return []
