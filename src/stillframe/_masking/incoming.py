"""Masking on the way in: what a capture stores in place of the clear values.

This and `outgoing.py` are the only ways into the package. A `record` is the text under which a
source's rules are stored, or None if it has none. The maskers are imported only if it has some.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding, SourceRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking
    from stillframe._sources.files.interface import Reading

Key = str | bytes | None


def chosen_record(
    mask: Masking | Literal[False] | None, key: Key, last: SourceRow | None
) -> str | None:
    """Return the record of the rules under which a capture is stored, or None for no masking.

    A timeline stays masked, whatever it is given to read, until `mask` says otherwise.
    """
    if mask is None:
        return last.masking if last else None
    if mask is False:
        return None

    from stillframe._masking.rules import recorded, with_key

    return recorded(with_key(mask, key))


def rules_of(record: str, key: Key) -> Masking:
    """Return the rules of a record, or raise if `key` is not the one that they were made with."""
    from stillframe._masking.rules import unlocked

    return unlocked(record, key, "This source")


def keyless_rules(record: str | None) -> Masking | None:
    if not record:
        return None

    from stillframe._masking.rules import keyless

    return keyless(record)


def masked_records(
    records: Iterator[Record], source: SourceRow, key: Key, reading: Reading, unstored: list[str]
) -> Iterator[Record]:
    """Mask what a source yields. Warnings that must not be stored are added to `unstored`."""
    if source.masking is None:
        return records

    from stillframe._masking.states import StateMasker

    masker = StateMasker(rules_of(source.masking, key))
    return masker.from_source(records, reading, source.format, unstored)


def masked_state(blocks: Blocks, clear: StateReader, record: str | None, key: Key) -> Holding:
    """Return what a capture would have made of a state that was read in the clear."""
    if record is None:
        return clear.holding

    from stillframe._masking.states import StateMasker

    return StateMasker(rules_of(record, key)).holding(blocks, clear)


def text_masker(record: str | None, key: Key, texts: Iterable[str]) -> Callable[[str], str] | None:
    """Return the function that masks a text. If none of `texts` needs it, no key is needed."""
    if record is None:
        return None

    from stillframe._masking.patterns import PatternMasker
    from stillframe._masking.rules import keyless
    from stillframe._masking.values import ValueMasker

    without_findings = PatternMasker(keyless(record).patterns, lambda kind, text: "").replace
    if all(without_findings(text) == text for text in texts):
        return None
    return ValueMasker(rules_of(record, key)).text


def pattern_masker(rules: Masking, key: Key) -> Callable[[str], str]:
    """Return the function that masks the findings of some rules' patterns in a text."""
    from stillframe._masking.rules import with_key
    from stillframe._masking.values import ValueMasker

    return ValueMasker(with_key(rules, key)).text


def change_warnings(source: SourceRow, last: SourceRow | None) -> list[str]:
    """Return a warning if a capture is masked otherwise than the last one was."""
    if last is None or last.masking == source.masking:
        return []
    if source.masking is None:
        return ["This timeline is no longer masked, so clear values are now stored."]
    return ["The masking changed. Earlier versions keep what they hold, clear values included."]
