"""JSON in a cell: its value, and the spelling that gives back the cell's very bytes.

A spelling is the text with 0 for each string, number and truth value, such as `{"b":0,"a":[0]}`.
It holds no value, so an edit seldom changes it and masking has nothing to hide in it. Flags before
a `|` say that the text is a BLOB, and how its strings are escaped.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

from stillframe._sources.files.json_stream import unique_fields
from stillframe._values.encoding import encode

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# What comes before a scalar. A number's exponent counts as spelling, and so begins the next gap.
_GAP = rf"((?:[eE][-+]?\d+)?(?:[][{{}},\s]++|{_STRING}\s*+:)*+)"
_gaps_in = re.compile(rf"{_GAP}(?:{_STRING}|-?[\d.]++|-?[a-zA-Z]++|\Z)").findall
# A scalar that needs no flag and has no exponent.
_PLAIN_SCALAR = r'(?:"[^"\\]*+(?:\\[^u/][^"\\]*+)*+"|(?!-0[^.])-?[0-9.]++|true|false|null)'
_MAX_SHORT_TEXT, _MAX_SHORT_SKELETON = 4096, 256
_EXPONENT = re.compile(r"[eE]([-+]?\d+)")
_FLAGS = re.compile(r"(?:([a-z0-9 ]+)\|)?(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_BLOB, _ASCII, _UPPER, _SLASH = "blob", "ascii", "upper", "slash"
_FAILURES = (ValueError, ArithmeticError, RecursionError, StopIteration)


def _number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text else Decimal(text)


_decoder = json.JSONDecoder(parse_float=_number)
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def parsed(cell: str | bytes, *, is_spelled: bool = True) -> tuple[Any, str] | None:
    """Return the map or list in a cell, and its spelling.

    None says that the cell holds none, or one that its spelling would not give back, as when an
    object repeats a key.
    """
    try:
        text = cell if isinstance(cell, str) else cell.decode()
        value = _decoder.decode(text)
        if type(value) not in (dict, list):
            return None
        if not is_spelled:
            encode([[[value]]])
            return value, ""

        skeleton = _checked("0".join(_gaps_in(text)[:-1]))
        flags = [] if text is cell else [_BLOB]
        is_unusual = "\\" in text and ("\\u" in text or "\\/" in text)
        if is_unusual or ("-0" in text and re.search(r"[\s:,[]-0[]\s,}]", text)):
            flags += _escape_flags(text)
            encode(value)
            if _filled(skeleton, value, flags) != text:
                return None
    except _FAILURES:
        return None
    return value, f"{' '.join(flags)}|{skeleton}" if flags else skeleton


def parsed_alike(cells: Sequence[Any]) -> Iterator[tuple[Any, str] | None]:
    """Yield what `parsed` gives for each cell that is spelled as the first is, and else None.

    A column's cells often are, and these are read in one call, which takes a third of the time.
    """
    first = cells[0]
    found = parsed(first) if type(first) in (str, bytes) and len(first) < _MAX_SHORT_TEXT else None
    skeleton = found[1].removeprefix(f"{_BLOB}|") if found else ""
    if not found or "|" in skeleton or len(skeleton) > _MAX_SHORT_SKELETON:
        return repeat(None)

    kind, pattern = type(first), _PLAIN_SCALAR.join(map(re.escape, _gaps_in(skeleton)[:-1]))
    fits = re.compile(pattern if kind is str else pattern.encode()).fullmatch
    fitting = [type(cell) is kind and fits(cell) is not None for cell in cells]
    try:
        chosen = compress(cells, fitting)
        text = ",".join(chosen) if kind is str else b",".join(chosen).decode()
        values = iter(_decoder.decode(f"[{text}]"))
    except _FAILURES:
        return repeat(None)
    return ((next(values), found[1]) if is_fit else None for is_fit in fitting)


def spelled(value: Any, spelling: Any) -> str | bytes:
    """Return the cell for a value. If the spelling is another value's, follow its style."""
    parts = _FLAGS.fullmatch(spelling if isinstance(spelling, str) else "")
    assert parts
    flags, skeleton = (parts[1] or "").split(), parts[2]

    text, model = None, None
    with suppress(*_FAILURES):
        model = json.loads(skeleton)
        filled = _filled(skeleton, value, flags)
        text = filled if encode(_decoder.decode(filled)) == encode(value) else None
    if text is None:
        text = _restyled(_in_order(value, model), skeleton, flags)
    return text.encode() if _BLOB in flags else text


@lru_cache(maxsize=256)
def _checked(skeleton: str) -> str:
    """Return a skeleton, or raise `ValueError` if it repeats a key or is too deep for a record."""
    encode([[[json.loads(skeleton, object_pairs_hook=unique_fields)]]])
    return skeleton


def _escape_flags(text: str) -> list[str]:
    """Return the flags for a text's escapes. A number is a character that need not be escaped."""
    escapes = set(_ESCAPE.findall(text))
    digits = {it[1:] for it in escapes if it[0] == "u"}
    codes = {int(it, 16) for it in digits}
    flags = [_SLASH] * ("/" in escapes) + [_UPPER] * any(it != it.lower() for it in digits)
    if text.isascii() and any(code > ord("~") for code in codes):
        flags.append(_ASCII)
        codes = {code for code in codes if code <= ord("~")}
    return flags + [str(code) for code in sorted(codes) if code >= ord(" ")]


def _filled(skeleton: str, value: Any, flags: list[str]) -> str:
    gaps: list[str] = _gaps_in(skeleton)[:-1]
    scalars = _scalars(_in_order(value, json.loads(skeleton)))
    pairs = zip(scalars, gaps[1:], strict=True)
    return gaps[0] + "".join(_literal(it, flags, gap) + gap for it, gap in pairs)


def _restyled(value: Any, skeleton: str, flags: list[str]) -> str:
    """Return a value's text, with the separators and the indent of another's skeleton."""
    indent = re.match(r"[{[]\n([ \t]+)", skeleton)
    colon = ": " if '": ' in skeleton or ", " in skeleton else ":"
    comma = ", " if colon == ": " and not indent else ","

    def text_of(item: Any, margin: str) -> str:
        inner = margin + indent[1] if indent else ""
        if type(item) is dict:
            names = (_literal(name, flags, "") + colon for name in item)
            parts = [
                name + text_of(it, inner) for name, it in zip(names, item.values(), strict=True)
            ]
        elif type(item) is list:
            parts = [text_of(it, inner) for it in item]
        else:
            return _literal(item, flags, None)
        body = f"{inner}{(comma + inner).join(parts)}{margin}" if parts else ""
        return f"{{{body}}}" if type(item) is dict else f"[{body}]"

    return text_of(value, "\n" if indent else "")


def _in_order(value: Any, model: Any) -> Any:
    """Return a value whose maps have the order of the model's. Further keys come last."""
    if type(value) is dict:
        known = model if type(model) is dict else {}
        names = [name for name in known if name in value] + sorted(value.keys() - known.keys())
        return {name: _in_order(value[name], known.get(name)) for name in names}
    if type(value) is list:
        models = model if type(model) is list and model else [None]
        return [_in_order(it, models[min(at, len(models) - 1)]) for at, it in enumerate(value)]
    return value


def _scalars(value: Any) -> Iterator[Any]:
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from _scalars(item)
    else:
        yield value


def _literal(scalar: Any, flags: list[str], gap: str | None) -> str:
    """Return a scalar's text. The gap that follows it, if there is one, has any exponent."""
    if type(scalar) is str:
        return _escaped(scalar, flags)

    text = str(scalar) if type(scalar) is Decimal else json.dumps(scalar, default=str)
    if gap is None or type(scalar) not in (float, Decimal) or not Decimal(text).is_finite():
        return text
    sign, digits, exponent = Decimal(text).as_tuple()
    written = _EXPONENT.match(gap)
    return format(Decimal((sign, digits, int(exponent) - int(written[1] if written else 0))), "f")


def _escaped(string: str, flags: list[str]) -> str:
    text = json.dumps(string) if _ASCII in flags else _quoted(string)
    if not set(flags) - {_BLOB, _ASCII}:
        return text

    further = {chr(int(it)): f"\\u{int(it):04x}" for it in flags if it.isdigit()}
    further |= {"/": "\\/"} if _SLASH in flags else {}

    def respelled(found: re.Match[str]) -> str:
        part = further.get('"' if found[0] == '\\"' else found[0], found[0])
        return f"\\u{part[2:].upper()}" if _UPPER in flags and part.startswith("\\u") else part

    return '"' + re.sub(r"\\u....|\\.|[^\w ]", respelled, text[1:-1]) + '"'
