"""N-Triples and N-Quads by line: a subject's record is the set of the triples on its lines."""

import re
from collections.abc import Mapping, Sequence

from stillframe._records.keys import id_of
from stillframe._records.record import Fields, entity_value, labels_of
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.line_rules import LineRules, NeedsFullRead
from stillframe._sources.files.rdf.reader import records_of
from stillframe._sources.files.rdf.syntaxes import oxigraph
from stillframe._sources.files.rdf.terms import pairs_of, term_named

# To exclude one character is several times quicker than to exclude two, so these let a line feed
# through. `_are_whole_statements` counts the lines instead.
_IRI = rb"<[^>]*+>"
_STRING = rb'(?>"[^"]*+(?<!\\)"|"[^"\\]*+(?:\\.[^"\\]*+)*+")'
_LITERAL = rb"%b(?:@[A-Za-z0-9-]++|\^\^%b)?" % (_STRING, _IRI)
# No blank node fits, since the label that it gets depends on the other lines.
_STATEMENT = rb"[ \t]*+".join(
    [_IRI, _IRI, b"(?:%b|%b)" % (_IRI, _LITERAL), b"(?:%b)?" % _IRI, rb"\."]
)
_LINE = rb"[ \t]*+(?:%b[ \t]*+)?(?:#[^\r\n]*+)?\r?\n" % _STATEMENT


def line_rules(files: Sequence[InputFile], options: Mapping[str, str]) -> LineRules | None:
    if len(files) > 1 or options.get("links", "properties").lower() != "properties":
        return None
    return LineRules(
        checks=[_are_whole_statements],
        accepts=lambda layout, warnings: not warnings,
        combine=_combine,
        join=_join,
        parser=oxigraph().__version__,
    )


def _are_whole_statements(lines: bytes) -> bool:
    match, position, count = re.compile(_LINE).match, 0, 0
    while found := match(lines, position):
        position, count = found.end(), count + 1
    return position == len(lines) and count == lines.count(b"\n")


def _join(values: list[Fields]) -> tuple[Fields, bool]:
    labels: list[str] = []
    properties: dict[str, list[str]] = {}
    for value in values:
        labels += labels_of(value)
        for name, tails in value["properties"].items():
            properties.setdefault(name, []).extend(tails)

    has_repeat = len(set(labels)) < len(labels)
    for name, tails in properties.items():
        if len(tails) > 1:
            properties[name] = sorted(set(tails))
            has_repeat |= len(properties[name]) < len(tails)
    return entity_value(None, labels, None, properties), has_repeat


def _combine(key: str, had: Fields | None, old: Fields | None, new: Fields | None) -> Fields | None:
    present, removed, added = (set(pairs_of(it or {})) for it in (had, old, new))
    kept = present - removed
    # A triple that is written twice would outlast the removal of one of its lines.
    if not removed <= present or kept & added:
        raise NeedsFullRead
    if not (kept or added):
        return None

    subject = _term(id_of(key))
    rows = sorted((subject, _term(name), tail, "") for name, tail in kept | added)
    (record,) = records_of(subject, rows, has_edges=False, notes_files=False)
    return record.value


def _term(name: str) -> str:
    if (term := term_named(name)) is None:
        raise NeedsFullRead
    return term
