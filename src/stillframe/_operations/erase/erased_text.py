"""Replacing a text by a marker, in any letter case and however a file or a value escapes it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from html.entities import codepoint2name
from typing import Any

from stillframe._errors import InvalidInput, LimitExceeded
from stillframe._values.text_matching import WantedText, folded
from stillframe._values.types import Vector

MIN_CHARACTERS, MAX_CHARACTERS = 3, 10_000

_MAX_LONGER_WORDS = 5
_LETTER_ESCAPES = dict(zip("\b\f\n\r\t", "bfnrt", strict=True))
_ENTITY_NAMES = codepoint2name | {ord("'"): "apos"}
# In a text that is itself JSON, each level of quoting doubles the backslashes.
_BACKSLASHES = r"\\{1,4}"


def marker_for(number: int, texts: Sequence[str]) -> str:
    """Return the marker that replaces the texts of the n-th erasure. No syntax must quote it."""
    markers = (f"{word}_{number}" for word in ("ERASED", "GONE", "XXXX"))
    return next(it for it in markers if not any(folded(text) in folded(it) for text in texts))


def checked_texts(given: Any, *, has_selection: bool) -> list[str]:
    """Return the texts to erase, after checking them. No error repeats one."""
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if texts and has_selection:
        raise InvalidInput(
            "A text is erased everywhere, so a selection cannot limit it. Nothing was erased.",
            hint="Erase the text and the selection one after the other.",
        )
    for text in texts:
        if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
            raise InvalidInput("The text to erase must be valid text. Nothing was erased.")
        if len(text.strip()) < MIN_CHARACTERS:
            raise InvalidInput(
                f"The text to erase needs at least {MIN_CHARACTERS} characters, since it also goes"
                " from inside other words. Nothing was erased.",
                hint="Name the record instead, or give more of the text.",
            )
        if len(text) > MAX_CHARACTERS:
            raise LimitExceeded(
                f"The text to erase has at most {MAX_CHARACTERS:,} characters. Nothing was erased.",
                hint="Name the record or the field that holds it.",
            )
    return [it.replace("\r\n", "\n") for it in texts]


class ErasedText:
    """Some texts to erase. Each gets a marker of its own, so that two keys do not become one.

    `longer_words` has some of the words that a text was only a part of, as they are afterwards.
    """

    def __init__(self, texts: Sequence[str], marker: str) -> None:
        # One text may be a part of another.
        self.texts = sorted(dict.fromkeys(texts), key=len, reverse=True)
        self.longer_words: set[str] = set()
        self._each = [
            _OneText(text, f"{marker}_{number}" if number > 1 else marker)
            for number, text in enumerate(self.texts, 1)
        ]
        self._has_digits = any(character.isdigit() for text in texts for character in text)

    def __bool__(self) -> bool:
        return bool(self.texts)

    def is_in(self, text: str) -> bool:
        return any(it.replaced(text, False) != text for it in self._each)

    def in_text(self, text: str, *, has_escapes: bool = False) -> str:
        """Return a text without the erased ones. With `has_escapes`, `\\n` is no letter n."""
        for each in self._each:
            if (new := each.replaced(text, has_escapes)) != text:
                text = new
                if len(self.longer_words) < _MAX_LONGER_WORDS:
                    self.longer_words.update(each.find_longer_words(new)[:_MAX_LONGER_WORDS])
        return text

    def in_value(self, value: Any) -> Any:
        """Replace the texts in a value, at any depth. If it has none, return the same object."""
        kind = type(value)
        if kind is str:
            new = self.in_text(value)
            return value if new == value else new
        if kind is dict:
            return self.in_fields(value)
        if kind is list:
            items = list(map(self.in_value, value))
            return value if all(a is b for a, b in zip(items, value, strict=True)) else items
        if kind is bytes:
            text = value.decode(errors="surrogateescape")
            new = self.in_text(text)
            return value if new == text else new.encode(errors="surrogateescape")
        if value is None or kind in (bool, Vector) or not self._has_digits:
            return value
        # A number, a date or a UUID cannot lose a part and keep its type.
        return next((it.marker for it in self._each if it.wanted.is_in(value)), value)

    def in_fields(self, fields: dict[str, Any], kept_names: Sequence[str] = ()) -> dict[str, Any]:
        """As `in_value`, for a map. The names in `kept_names` are not the user's, and stay."""
        new: dict[str, Any] = {}
        is_same = True
        for name, value in fields.items():
            new_name = name if name in kept_names else self.in_text(name)
            while new_name != name and (new_name in new or new_name in fields):
                new_name += "_"
            new[new_name] = self.in_value(value)
            is_same = is_same and new_name == name and new[new_name] is value
        return fields if is_same else new


class _OneText:
    def __init__(self, text: str, marker: str) -> None:
        self.marker = marker
        self.wanted = WantedText(text)
        self.find_longer_words = re.compile(
            rf"[^\W\d_]{{1,20}}{marker}[^\W\d_]{{0,20}}|{marker}[^\W\d_]{{1,20}}"
        ).findall
        self._folded = folded(text)
        self._decomposed = _decomposed(text)
        self._is_plain = text.isascii() and text.isprintable() and not set(text) & set("\"'")

        forms = dict.fromkeys(unicodedata.normalize(it, text) for it in ("NFC", "NFD"))
        spelled = "|".join("".join(map(_spellings, form)) for form in forms)
        self._pattern = re.compile(f"(?:{spelled})(?![\u0300-\u036f])", re.IGNORECASE)
        self._past_escapes = re.compile(rf"({self._pattern.pattern})|\\.", re.IGNORECASE)

    def replaced(self, text: str, has_escapes: bool) -> str:
        may_be_escaped = "\\" in text or "&" in text or "%" in text
        is_simple = self._is_plain and not may_be_escaped
        if is_simple and self._folded not in (text.lower() if text.isascii() else folded(text)):
            return text

        if has_escapes:
            text = self._past_escapes.sub(lambda it: self.marker if it[1] else it[0], text)
        else:
            text = self._pattern.sub(self.marker, text)
        if (text.isascii() and self._is_plain) or self._folded not in folded(text):
            return text
        return "".join(map(self._replaced_by_folding, text.splitlines(keepends=True)))

    def _replaced_by_folding(self, line: str) -> str:
        """Replace the spellings that only Unicode knows to be the same, such as ß for ss."""
        if (line.isascii() and self._is_plain) or self._folded not in folded(line):
            return line
        parts = list(map(_decomposed, line))
        places = [place for place, part in enumerate(parts) for _ in part]
        pieces: list[str] = []
        done = 0
        for found in re.finditer(
            f"{re.escape(self._decomposed)}(?![\u0300-\u036f])", "".join(parts)
        ):
            pieces += (line[done : places[found.start()]], self.marker)
            done = places[found.end() - 1] + 1
        return "".join([*pieces, line[done:]])


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFKD", folded(text))


def _spellings(character: str) -> str:
    """Return a pattern for a character as itself, and as JSON, XML, Turtle, CSV or a URL has it."""
    ways = [re.escape(character)]
    if character in "\"'":
        ways.insert(0, character * 2)
    if character in _LETTER_ESCAPES:
        ways.append(_BACKSLASHES + _LETTER_ESCAPES[character])
    elif character.isascii() and not character.isalnum():
        ways.insert(0, _BACKSLASHES + re.escape(character))

    for case in sorted(
        it for it in {character, character.lower(), character.upper()} if not it[1:]
    ):
        code, units = ord(case), case.encode("utf-16-be").hex(" ", 2).split()
        ways += [
            "".join(f"{_BACKSLASHES}u{unit}" for unit in units),
            rf"\\U{code:08x}|\\x{code:02x}|&#0*{code};|&#x0*{code:x};",
            "".join(f"%{byte:02x}" for byte in case.encode()),
            *([f"&{_ENTITY_NAMES[code]};"] if code in _ENTITY_NAMES else []),
        ]
    # An entity or an escape starts with a character that could also be the wanted one.
    pattern = f"(?:{'|'.join(reversed(ways) if character in '&%' else ways)})"
    return _spellings("\r") + "?" + pattern if character == "\n" else pattern
