"""Values on one line, spelled so that two different values never look alike."""

import json
import unicodedata
from typing import Any

from stillframe._cli.terminal import visible
from stillframe._values.special import SPECIALS
from stillframe._values.types import Duration, Point, Vector

_MAX_CHARACTERS = 80
# How much of what two long texts share is shown on each side of where they differ.
_CONTEXT_CHARACTERS = 24
_VECTOR_NUMBERS = 3


def spelled(value: Any) -> str:
    """Return the whole value as text, except that a vector shows only its first numbers."""
    if isinstance(value, str):
        quote = "'" if '"' in value else '"'
        return f"{quote}{value}{quote}"
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name}: {spelled(item)}' for name, item in value.items())}}}"
    if isinstance(value, Vector):
        first = ", ".join(f"{number:.4g}" for number in value.tolist()[:_VECTOR_NUMBERS])
        more = ", …" if len(value) > _VECTOR_NUMBERS else ""
        return f"vector of {len(value):,} {value.dtype} [{first}{more}]"
    if isinstance(value, bytes | Duration | Point):
        return repr(value)
    if type(value) in SPECIALS:
        special = SPECIALS[type(value)]
        text = special.spell(value)
        return text if type(value) is int else f"{special.tag.removeprefix('$')}({text})"
    return json.dumps(value)


def shortened(text: str, limit: int = _MAX_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def spelled_pair(old: Any, new: Any, *, whole: bool = False) -> tuple[str, str]:
    """Return both values as text. Unless `whole`, long ones are cut to where they differ."""
    before, after = spelled(old), spelled(new)
    if _appearance(before) == _appearance(after):
        before, after = (ascii(it.tolist() if isinstance(it, Vector) else it) for it in (old, new))
    if whole or max(len(before), len(after)) <= _MAX_CHARACTERS:
        return before, after

    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(before, after)
    shared_end = Postfix.similarity(before[start:], after[start:])
    return _excerpt(before, start, shared_end), _excerpt(after, start, shared_end)


def _appearance(text: str) -> str:
    """Return the text as it looks, ignoring accents' encoding, kinds of space and unseen marks."""
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", visible(text))))


def _excerpt(text: str, start: int, shared_end: int) -> str:
    first = max(0, start - _CONTEXT_CHARACTERS)
    last = len(text) - shared_end + _CONTEXT_CHARACTERS
    excerpt = ("…" if first else "") + text[first:last] + ("…" if last < len(text) else "")
    return shortened(excerpt)
