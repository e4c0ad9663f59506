"""What a rewrite of history replaces: the content that it is given, and the ids that follow."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from stillframe._storage import ledger
from stillframe._storage.rows import Holding

# A shorter run of digits is too likely to be something other than an id.
_MIN_ID_DIGITS = 8
_ID_IN_TEXT = re.compile(rf"(?<![0-9A-Za-z])[0-9a-f]{{{_MIN_ID_DIGITS},64}}(?![0-9A-Za-z])")


@dataclass(frozen=True, kw_only=True)
class Replacements:
    """What takes the place of each part of history. Whatever is not given stays.

    `prose` rewrites what was written about a version, whose hash it is given if there is one:
    messages, threads, a snapshot's labels and audit lines. `name` rewrites authors, timelines,
    sources and notes. `reads` has the new fingerprint of an atom, or None if the atom is gone.
    """

    holdings: Mapping[Holding, Holding] = field(default_factory=dict)
    prose: Callable[[str, bytes | None], str] = lambda text, version: text
    name: Callable[[str], str] = lambda text: text
    reads: Mapping[bytes, bytes | None] = field(default_factory=dict)


class NewIds:
    """The new hash of each thing that has got one, in all the forms in which a hash is stored."""

    def __init__(self) -> None:
        self._hashes: dict[bytes, bytes] = {}
        self._by_first_digits: dict[str, list[bytes]] = {}

    def add(self, old: bytes, new: bytes) -> None:
        if old != new and old not in self._hashes:
            self._hashes[old] = new
            self._hashes[ledger.short(old)] = ledger.short(new)
            self._by_first_digits.setdefault(old.hex()[:_MIN_ID_DIGITS], []).append(old)

    def __getitem__(self, hash: bytes) -> bytes:
        return self._hashes.get(hash, hash)

    def in_text(self, text: str) -> str:
        """Return a text with each old id, whole or shortened, replaced by as much of the new."""
        return _ID_IN_TEXT.sub(self._new_digits, text)

    def in_value(self, value: Any, rewrite_text: Callable[[str], str]) -> Any:
        """Return a plain value with its ids and texts replaced. The names of fields stay."""
        if isinstance(value, bytes):
            return self[value]
        if isinstance(value, str):
            return rewrite_text(self.in_text(value))
        if isinstance(value, dict):
            return {name: self.in_value(it, rewrite_text) for name, it in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.in_value(it, rewrite_text) for it in value)
        return value

    def _new_digits(self, found: re.Match[str]) -> str:
        digits = found[0]
        for old in self._by_first_digits.get(digits[:_MIN_ID_DIGITS], ()):
            if old.hex().startswith(digits):
                return self[old].hex()[: len(digits)]
        return digits
