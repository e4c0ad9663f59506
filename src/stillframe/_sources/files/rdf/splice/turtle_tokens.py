"""The tokens of Turtle, TriG, N-Triples and N-Quads, and the pass that finds their statements."""

import re
from array import array
from dataclasses import dataclass, field

from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import Buffer

COMMENT = rb"#[^\r\n]*+"
IRI = rb"<[^<>]*+>"
STRING = (
    rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""|"[^"\\]*+(?:\\.[^"\\]*+)*+"'
    rb"|'''(?:[^'\\]++|\\.|'(?!''))*+'''|'[^'\\]*+(?:\\.[^'\\]*+)*+'"
)
LABEL = rb"[\w\x80-\xff-]++(?:\.++[\w\x80-\xff-]++)*+"
_NAME_BYTE = rb"[\w\x80-\xff:%-]"
NAME = rb"[A-Za-z\x80-\xff:]%b*+(?:\.*+(?:\\.|%b)%b*+)*+" % ((_NAME_BYTE,) * 3)
_NUMBER = rb"[+-]?(?:(?:\d++\.\d*+|\.?\d++)[eE][+-]?\d++|\d*+\.\d++|\d++)"
_PUNCTUATION = rb"<<\(|\)>>|<<|>>|\{\||\|\}|\^\^|[\[\](),;~]"
_TOKEN = b"|".join((NAME, IRI, STRING, _PUNCTUATION, b"_:" + LABEL, rb"@[\w-]++", _NUMBER))
_SKIP = rb"\s*+(?:%b\s*+)*+" % COMMENT
_DIRECTIVE = (
    rb"(?P<at>@)?(?i:prefix(?=[\s#])%(skip)b(?P<prefix>[^\s:]*+):|(?P<base>base)|version)"
    rb"%(skip)b(?P<value>%(iri)b|%(string)b)(?(at)%(skip)b\.)"
) % {b"skip": _SKIP, b"iri": IRI, b"string": STRING}

find_tokens = re.compile(rb"%b(%b|[.{}])" % (_SKIP, _TOKEN), re.DOTALL).finditer
match_name = re.compile(b"%b|%b" % (IRI, NAME)).match
match_directive = re.compile(_DIRECTIVE, re.DOTALL).match
find_reifiers = re.compile(rb"~%b(%b|%b)" % (_SKIP, IRI, NAME)).finditer

# The groups are a directive, or else a statement's tokens and what ends them.
_match_block = re.compile(
    rb"%(skip)b(?:(?P<directive>%(directive)b)"
    rb"|(?P<body>(?:%(token)b)(?:%(skip)b(?:%(token)b))*+|)%(skip)b(?P<ending>[.{}]))"
    % {b"skip": _SKIP, b"directive": _DIRECTIVE, b"token": _TOKEN},
    re.DOTALL,
).match
_find_lines = re.compile(rb"#[^\r\n]*+|([^\s#][^\r\n]*+)").finditer
_ends_in_name = re.compile(rb"[\w\x80-\xff:-]\.?\Z").search
_continues_name = re.compile(rb"[\w\x80-\xff:-]|(?<!\.)\.[\w\x80-\xff:-]").match


@dataclass
class StatementSpans:
    """Where the statements, directives and graphs of a document, or of one graph, are.

    Inside a graph, a statement's span leaves out its full stop, since the last one needs none.
    """

    starts: "array[int]" = field(default_factory=lambda: array("q"))
    ends: "array[int]" = field(default_factory=lambda: array("q"))
    directives: list[re.Match[bytes]] = field(default_factory=list)
    # For each graph's start: where its statements begin, and those statements.
    graphs: dict[int, tuple[int, "StatementSpans"]] = field(default_factory=dict)


def line_spans(data: Buffer, start: int) -> StatementSpans:
    """Find the lines that are not blank or a comment. A span includes what ends its line."""
    spans = StatementSpans()
    for found in _find_lines(data, start):
        if found.lastindex:
            spans.starts.append(found.start())
            spans.ends.append(found.end())
    return spans


def statement_spans(data: Buffer, position: int) -> StatementSpans:
    """Find the statements up to the end, or up to damage, where the reader stops too."""
    top = spans = StatementSpans()
    while found := _match_block(data, position):
        position = found.end()
        ending = found["ending"]
        start, end = found.span("body" if ending else "directive")
        if ending == b"{":
            spans = StatementSpans()
            top.graphs[start] = position, spans
            top.starts.append(start)
            top.ends.append(len(data))
            continue

        if start < end:
            spans.starts.append(start)
            spans.ends.append(position if spans is top else end)
        if not ending:
            top.directives.append(found)
        elif ending == b"}" and spans is not top:
            top.ends[-1] = position
            spans = top
    return top


def with_names_apart(data: Buffer, edits: list[TextEdit]) -> list[TextEdit]:
    """Return ordered edits, with a blank wherever they would make two names run together."""
    merged: list[TextEdit] = []
    for edit in edits:
        if merged and merged[-1].end == edit.start:
            last = merged.pop()
            edit = TextEdit(last.start, edit.end, _spaced(last.text, edit.text))
        merged.append(edit)

    result = []
    for start, end, text in merged:
        before, after = data[max(0, start - 2) : start], data[end : end + 2]
        padded = _spaced(_spaced(before, text), after)
        result.append(TextEdit(start, end, padded[len(before) : len(padded) - len(after)]))
    return result


def _spaced(left: bytes, right: bytes) -> bytes:
    ending = left[-2:]
    runs_on = _ends_in_name(ending) and _continues_name(ending + right[:2], len(ending))
    return left + b" " + right if runs_on else left + right
