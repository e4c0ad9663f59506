"""Applying the readers' masking rules to states, hashes, sizes and text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from stillframe._errors import SnapshotCorrupted
from stillframe._masking.readers.hidden_texts import HiddenTexts
from stillframe._masking.readers.id_leak_check import IdLeakCheck
from stillframe._masking.readers.key_index import KeyIndex
from stillframe._masking.readers.masked_state import MaskedReader
from stillframe._masking.records import RecordMasker, id_sources
from stillframe._masking.rules import Masking
from stillframe._masking.settings import nameless_damage
from stillframe._masking.states import record_masker
from stillframe._masking.values import ValueMasker
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._sources import additions
from stillframe._storage.blocks import Block, BlockReader, BlockSource
from stillframe._storage.rows import FINGERPRINT_BYTES, Holding, SourceRow
from stillframe._storage.store import Store

_SIZE_STEP_BYTES = 1024
_REMEMBERED_IDS = 4096
_ID = re.compile(r"(?<![0-9A-Za-z])[0-9a-f]{16,64}(?![0-9A-Za-z])")
_OWN_MESSAGE = re.compile("|Empty|Uploaded|(Restored from (?:snapshot|version): )(.*)")


class _MaskedHolding(Holding):
    """A holding with keyed digests in place of its hashes, which could confirm a guessed value."""

    clear: Holding


class Lens:
    """One set of masking rules, with the key indexes that have been built for it."""

    def __init__(self, store: Store, rules: Masking) -> None:
        self.values = ValueMasker(rules)
        self.no_blocks = BlockReader(lambda hashes: {}, is_remote=False)
        self.gc_count = store.gc_count
        self.disguise = lru_cache(_REMEMBERED_IDS)(self._disguise)
        self._maskers: dict[tuple[str | None, str, bool], tuple[RecordMasker, KeyIndex]] = {}
        self._id_check = IdLeakCheck(store, self.values)
        self._id_check.load()
        self._hidden = HiddenTexts(store, self.values)

    def reader(self, blocks: BlockSource, shown: Holding) -> StateReader:
        """Return a masked reader. `shown` must be empty, or have come from `holding`."""
        assert isinstance(shown, _MaskedHolding) or shown == EMPTY
        clear = shown.clear if isinstance(shown, _MaskedHolding) else EMPTY
        state = additions.without_any(StateReader(_HashHidingBlocks(blocks), clear))
        return MaskedReader(self, shown, state, *self._masker_for(state))

    def _masker_for(self, clear: StateReader) -> tuple[RecordMasker, KeyIndex]:
        try:
            hides_ids = bool(self.values.rules.fields) and self._id_check.must_hide_ids(
                clear.holding
            )
        except SnapshotCorrupted:
            raise nameless_damage() from None

        extras = clear.extras
        kind = extras.format, id_sources(extras.keyed_by, extras.options), hides_ids
        if kind not in self._maskers:
            masker = record_masker(self.values, extras, hides_ids=hides_ids)
            self._maskers.setdefault(kind, (masker, KeyIndex(masker.keys)))
        return self._maskers[kind]

    def holding(self, clear: Holding) -> Holding:
        shown = _MaskedHolding(
            self.values.digests.of("block", clear.state), self.digest(clear.originals)
        )
        shown.clear = clear
        return shown

    def digest(self, hash: bytes | None) -> bytes | None:
        return hash and self.values.digests.of("block", hash)

    def fingerprint(self, clear: bytes) -> bytes:
        return self.values.digests.of("block", clear)[:FINGERPRINT_BYTES]

    def thread(self, id: str) -> str:
        """Return a thread's masked id. It may repeat any field's value, as a message may."""
        return self.values.whole(id) if self.values.rules.fields else self.values.text(id)

    def size(self, size_bytes: int) -> int:
        """Return a size rounded up, since an exact one would reveal a masked value's length."""
        return -(-size_bytes // _SIZE_STEP_BYTES) * _SIZE_STEP_BYTES

    def recognise(self, shown: bytes) -> bytes:
        """Return the real hash of a version or snapshot. This reverses `disguise`."""
        return bytes.fromhex(self.values.digests.recognise(shown.hex()))

    def label(self, text: str | None) -> str | None:
        return text and self.values.text(text)

    def name(self, text: str) -> str:
        """Return a snapshot's masked name or tag. One that holds a masked value is hidden whole."""
        return self.values.whole(text) if self._hidden.are_in(text) else self.values.text(text)

    def prose(self, text: str, source: SourceRow | None = None) -> str:
        """Return a masked message or description.

        A field's value cannot be recognised in free text. So if any field is masked, the whole text
        is hidden, unless Stillframe wrote it.
        """
        own = _OWN_MESSAGE.fullmatch(text)
        is_own = own or (source and text == source.capture_message)
        if self.values.rules.fields and not is_own:
            return self.values.whole(text)
        if own and (name := own[2]) and not _ID.fullmatch(name):
            text = own[1] + self.name(name)
        return _ID.sub(lambda id: self.values.digests.disguise(id[0]), self.values.text(text))

    def _disguise(self, hash: bytes) -> bytes:
        return bytes.fromhex(self.values.digests.disguise(hash.hex()))


class _HashHidingBlocks:
    """A block source whose errors about damage do not reveal hashes."""

    def __init__(self, blocks: BlockSource) -> None:
        self._blocks = blocks
        self.prefetch = blocks.prefetch

    def get(self, hash: bytes) -> Block:
        try:
            return self._blocks.get(hash)
        except SnapshotCorrupted:
            raise nameless_damage() from None

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        try:
            return self._blocks.get_many(hashes)
        except SnapshotCorrupted:
            raise nameless_damage() from None

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        try:
            yield from self._blocks.stream(hashes)
        except SnapshotCorrupted:
            raise nameless_damage() from None
