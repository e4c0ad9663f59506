"""Finding the quads that no update may hold, because the server would take them for others."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from stillframe._sources.files.rdf.terms import QUOTED_TEXT, is_absolute_iri, spell_string
from stillframe._sources.live.interface import MAX_REFUSALS
from stillframe._sources.live.sparql.client import SparqlClient
from stillframe._sources.live.sparql.dataset import SCRATCH
from stillframe._sources.live.sparql.quad_lines import shown

_REMEMBERED_IRIS = 4096
_strings_and_iris = re.compile(rf'{QUOTED_TEXT}|<(?!<)([^<> "]*+)>').finditer
# Some parsers resolve even an absolute IRI, if it has a dot segment or lacks its host.
_may_be_resolved = re.compile(r"[:/]\.\.?(?:[/?#]|$)|^(?i:file:|https?:(?!//))").search


def refusals_of(lines: Iterable[str], client: SparqlClient) -> list[str]:
    """Describe the first such quads. The server is asked about doubtful IRIs."""

    @lru_cache(_REMEMBERED_IRIS)
    def is_kept(iri: str) -> bool:
        return client.matches(f"BIND(<{iri}> AS ?iri) FILTER(STR(?iri) = {spell_string(iri)})")

    def reasons(line: str) -> Iterator[str]:
        for found in _strings_and_iris(line.replace("<<( ", "")):
            if (iri := found[1]) is None:
                continue
            # A server would resolve it against its own address, or take an escape in it for syntax.
            if not is_absolute_iri(iri):
                yield f"SPARQL cannot name {found[0]:.100}, which is relative or invalid"
            elif _may_be_resolved(iri) and not is_kept(iri):
                yield f"this server would take {found[0]:.100} for another IRI"
        if line.endswith(f" {SCRATCH}"):
            yield "that graph is kept for temporary names"

    refusals = (f"{shown(line)}: {it}" for line in lines for it in islice(reasons(line), 1))
    return list(islice(refusals, MAX_REFUSALS))
