"""Recognising the value of a masked field in a label, such as a snapshot's name."""

import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

from stillframe._errors import SnapshotCorrupted
from stillframe._limits import MAX_NAME_CHARACTERS
from stillframe._masking.id_leaks import MIN_CONTAINED_CHARACTERS, normalised, texts_in
from stillframe._masking.readers.id_leak_check import BEFORE_ALL, versions_after
from stillframe._masking.records import entity_ids_in
from stillframe._masking.states import record_masker
from stillframe._masking.values import Hidden, ValueMasker
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._records.stored import load_value
from stillframe._storage.rows import Holding, VersionRow
from stillframe._storage.store import Store

# Anything shorter would be found by chance. Bytes are counted, so that a Chinese name is enough.
_MIN_BYTES = 3
_MIN_CHARACTERS = 2
_NUMBERS = range(100, 10**100)
_REMEMBERED_LABELS = 256
# A word is a number, a run of letters in a script with spaces, or one character of another script.
_words_in = re.compile(r"\d+|[^\W\d_\u0e00-\u0eff\u2e80-\ud7af]+|[^\W_]").findall


class HiddenTexts:
    """The hashes of what the field rules hide in any version. They are never stored."""

    def __init__(self, store: Store, values: ValueMasker) -> None:
        self._store = store
        self._values = values
        self._lock = threading.Lock()
        self._last = BEFORE_ALL
        self._hashes: set[int] = set()

    def are_in(self, label: str) -> bool:
        """Return whether a label holds a hidden value, whatever its case and punctuation."""
        if not self._values.rules.fields or not (parts := _parts_of(label)):
            return False
        with self._lock:
            for seq, version in versions_after(self._store, self._last):
                self._read(version)
                self._last = seq, version.hash
            return not self._hashes.isdisjoint(parts)

    def _read(self, version: VersionRow) -> None:
        """Read what a version changed or, if its parent has expired or is damaged, all of it."""
        parent = self._store.versions.get(version.parents[0]) if version.parents else None
        for base in [parent.holding, EMPTY] if parent and not parent.expired else [EMPTY]:
            with suppress(SnapshotCorrupted):
                self._hashes.update(map(hash, self._new_texts(version.holding, base)))
                return

    def _new_texts(self, holding: Holding, base: Holding) -> Iterator[str]:
        blocks = self._store.blocks
        new, old = StateReader(blocks, holding), StateReader(blocks, base)
        masker = record_masker(self._values, new.extras)
        for collection in new.state:
            for key, _, stored in new.differences(old, collection, ""):
                if not stored:
                    continue
                hidden: Hidden = []
                masker.value(collection, record := load_value(blocks, stored), hidden)
                values = [value for _, value in hidden]
                # A field that became the id, as a name often does, is no longer among the fields.
                if masker.keys.hides_ids:
                    values += entity_ids_in(collection, key, record)
                texts = map(normalised, texts_in(values, _NUMBERS))
                yield from (it for it in texts if len(it) <= MAX_NAME_CHARACTERS)


@lru_cache(_REMEMBERED_LABELS)
def _parts_of(label: str) -> tuple[int, ...]:
    """Return the hashes of a label's runs of whole words, and of its long runs of characters."""
    words = _words_in(label.casefold())
    text = "".join(words)
    bounds = {0, *accumulate(map(len, words))}
    parts = (
        text[start:stop]
        for start in range(len(text))
        for stop in range(start + _MIN_CHARACTERS, len(text) + 1)
        if stop - start >= MIN_CONTAINED_CHARACTERS or (start in bounds and stop in bounds)
    )
    return tuple(hash(it) for it in parts if len(it.encode()) >= _MIN_BYTES)
