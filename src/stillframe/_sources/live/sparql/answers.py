"""SPARQL's JSON results, read row by row, and their terms spelled as records hold them.

Of the standard formats, only JSON and XML show that they were cut short. pyoxigraph's parser is not
used, since it refuses a whole answer for one of the invalid IRIs that real stores hold.
"""

import io
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.json_stream import JsonStream
from stillframe._sources.files.rdf.blank_nodes import SLOT
from stillframe._sources.files.rdf.terms import (
    PLAIN_DATATYPE,
    spell_iri,
    spell_string,
    split_tail,
)

Binding = dict[str, Any]

_REMEMBERED_IRIS = 4096
_iri = lru_cache(_REMEMBERED_IRIS)(spell_iri)


def bindings(text: io.TextIOBase) -> Iterator[Binding]:
    """Yield each row. Raise `SourceError` unless the text is one whole JSON object."""
    stream = JsonStream(InputFile("the results", Path()), text)
    for name in stream.names():
        if name != "results":
            stream.skip()
            continue

        for inner_name in stream.names():
            if inner_name != "bindings":
                stream.skip()
                continue
            for row in stream.items():
                if type(row) is not dict:
                    raise stream.error("a row is not an object")
                yield row
    stream.expect_end()


def count_in(row: Binding) -> int | None:
    """Return the value of a row's variable `count`, or None if it has no such number."""
    try:
        return int(row["count"]["value"])
    except (KeyError, TypeError, ValueError):
        return None


def spelled(term: Binding, labels: list[str]) -> str:
    """Return a term with a slot for each blank node, and add the labels of those to `labels`."""
    kind, value = term["type"], term["value"]
    if kind == "uri":
        return _iri(value)
    if kind == "bnode":
        labels.append(str(value))
        return SLOT
    if kind == "triple":
        parts = (spelled(value[role], labels) for role in ("subject", "predicate", "object"))
        return f"<<( {' '.join(parts)} )>>"
    if kind not in ("literal", "typed-literal") or type(value) is not str:
        raise ValueError("not an RDF term")

    text = spell_string(value)
    if language := term.get("xml:lang"):
        direction = f"--{term['its:dir']}" if "its:dir" in term else ""
        tag = f"@{language.lower()}{direction}"
        if not (parts_of_tail := split_tail(f'""{tag}')) or parts_of_tail["graph"]:
            raise ValueError("not a language tag")
        return text + tag
    datatype = term.get("datatype", PLAIN_DATATYPE)
    return text if datatype == PLAIN_DATATYPE else f"{text}^^{_iri(datatype)}"
