"""Taking the subject out of what was written about history: messages, labels and audit lines."""

import re
from collections.abc import Mapping, Sequence

from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.survey import Survey
from stillframe._operations.erase.words import Words
from stillframe._records.reader import StateReader
from stillframe._storage.blocks import BlockSource
from stillframe._storage.rows import Holding, VersionRow

_find_word_starts = re.compile(r"(?<!\S)[\"'(\[]*").finditer
_find_word_ends = re.compile(r"[\"')\],.;:!?]*(?!\S)").finditer
# A key of several words is looked for among this many on each side.
_NEIGHBOURS = 3


class ProseEditor:
    """Replaces the subject in names and in prose.

    `has_changed` says whether any text held the subject. `spared` has the new form of each text in
    which an erased name was left, because it is a part of another key there.
    """

    def __init__(
        self,
        subject: Subject,
        surveys: Sequence[Survey],
        versions: Mapping[bytes, VersionRow],
        holdings: Mapping[Holding, Holding],
        blocks: BlockSource,
    ) -> None:
        self._subject, self._versions = subject, versions
        self._holdings, self._blocks = holdings, blocks
        self._own_words = {
            version: it for each in surveys for version, it in each.own_words.items()
        }
        self.has_changed = False
        self.spared: set[str] = set()

    def name(self, text: str) -> str:
        new = self._subject.text.in_text(text)
        self.has_changed |= new != text
        return new

    def prose(self, text: str, version: bytes | None) -> str:
        subject, new = self._subject, self.name(text)
        for words in (Words(self._own_words.get(version or b"", ())), subject.names):
            if words:
                new = self._replaced(words, new, version)
        if subject.names and subject.names.is_in(new):
            self.spared.add(new)
        self.has_changed |= new != text
        return new

    def _replaced(self, words: Words, text: str, version: bytes | None) -> str:
        def is_part_of_other_key(start: int, end: int) -> bool:
            starts = [it.end() for it in _find_word_starts(text) if it.end() <= start][
                -_NEIGHBOURS:
            ]
            ends = [it.start() for it in _find_word_ends(text, end)][:_NEIGHBOURS]
            keys = {text[first:last] for first in starts for last in ends} - {text[start:end]}
            states = self._states_around(version) if version and keys else ()
            return any(it.stored(name, key) for it in states for name in it.state for key in keys)

        return words.replaced(text, self._subject.marker, is_part_of_other_key)

    def _states_around(self, hash: bytes) -> list[StateReader]:
        """Return what a version and its parents hold once the subject is gone."""
        versions = (self._versions[it] for it in (hash, *self._versions[hash].parents))
        holdings = (self._holdings.get(it.holding, it.holding) for it in versions if not it.expired)
        return [StateReader(self._blocks, it) for it in holdings]
