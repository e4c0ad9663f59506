"""Validating names, tags and messages."""

import re
import unicodedata
from collections.abc import Iterable

from stillframe._errors import InvalidInput, LimitExceeded
from stillframe._limits import MAX_NAME_CHARACTERS, MAX_TEXT_CHARACTERS

_OTHER_REF = re.compile(r"(?i:head)|@.*|.*~[0-9]*|.*\.\..*|snap_[0-9a-f]{16,}|[0-9a-f]{64}")
_UNPRINTABLE = ("Cc", "Cs")


def is_plain(text: str) -> bool:
    """Return whether text is free of control characters and lone surrogates."""
    return text.isprintable() or not any(unicodedata.category(it) in _UNPRINTABLE for it in text)


def check_name(name: str, what: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InvalidInput(f"A {what} must be text, and cannot be blank.")
    if len(name) > MAX_NAME_CHARACTERS:
        raise LimitExceeded(f"A {what} has at most {MAX_NAME_CHARACTERS} characters.")
    if not is_plain(name):
        raise InvalidInput(f"The {what} {name!r} holds a control character.")
    return name


def check_label(label: str, what: str) -> str:
    """Return a snapshot's name or tag, after checking that it can be used as a REF."""
    if _OTHER_REF.fullmatch(check_name(label, what)):
        raise InvalidInput(
            f"The {what} {label!r} would be read as another kind of REF.",
            hint="Avoid `head`, ids, a leading `@`, a trailing `~N`, and `..`.",
        )
    return label


def check_tags(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check_label(tag, "tag") for tag in several(tags)))


def check_text(text: str | None, what: str) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
        raise InvalidInput(f"A {what} must be valid text.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise LimitExceeded(f"A {what} has at most {MAX_TEXT_CHARACTERS:,} characters.")
    return text


def several(texts: Iterable[str]) -> tuple[str, ...]:
    """Return a tuple of strings. A lone string is one item."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
