"""Small random changes to bytes, of which many leave a text readable."""

import re

_SPLINTERS = [
    *(bytes([byte]) for byte in b"{}[]()<>\"'&,;:.=|*@!-+/\\#% \t\n\r\x00\xff"),
    *b'null 0 -1 1e999 nan true [] {} "" [[1]] \\ud800 \\u0041 &#1; &amp; <a/> <!----> _:b'.split(),
    *(it.encode() for it in ("\r\n", "\n\n", "é", "İ", "\ufeff", "\u2028", "😀", "9" * 30)),
]
# A word, a line, a quoted text, a tag, an element, its text, a map, a list, a field and a pair.
_PIECES = [
    re.compile(it)
    for it in (
        *(rb"\w+", rb"\w+", rb"[^\n]*\n", rb"[^\n]*\n", rb'"[^"\n]*"', rb"<[^<>]*>"),
        *(rb"(?s)<([\w:]+)[ >].*?</\1>", rb"\{[^{}]*\},?", rb"\[[^\[\]]*\]"),
        *[rb"(?<=>)[^<>\n]+(?=</)"] * 2,
        *(rb'"\w+": ?[^,{}\[\]]+,', rb' [\w:.]+=(?:"[^"]*"|\w+)'),
    )
]


def mutation(data, chance):
    """Return a start, an end, and the bytes to put between them."""
    pieces = list(chance.choice(_PIECES).finditer(data))
    if pieces and chance.random() < 0.7:
        (start, end), other = chance.choice(pieces).span(), chance.choice(pieces)[0]
        end = chance.choice([start, end, end])
        return start, end, chance.choice([b"", other, other, chance.choice(_SPLINTERS)])

    start, other = chance.randint(0, len(data)), chance.randint(0, len(data))
    inserts = [b"", b"7", chance.randbytes(1), chance.choice(_SPLINTERS), data[other : other + 12]]
    return start, start + chance.choice([0, 0, 1, 1, 9]), chance.choice(inserts)


def with_edits(data, *edits):
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text + data[end:]
    return data


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        data = with_edits(data, mutation(data, chance))
    return data
