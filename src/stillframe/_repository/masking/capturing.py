"""Which masking a capture applies. It imports the maskers only when there is some."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

from stillframe._records.record import Record
from stillframe._repository.capturing import places
from stillframe._repository.handle import Handle
from stillframe._repository.taking import Labels
from stillframe._sources.interface import Reading
from stillframe._storage.rows import Source

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

_TOPIC = "masked places"


def chosen(
    handle: Handle, mask: Masking | Literal[False] | None, last: Source | None
) -> str | None:
    """A timeline stays masked, whatever it is given to read, until it is told otherwise."""
    if mask is None:
        return last.masking if last else None
    if mask is False:
        return None

    from stillframe._masking.rules import recorded, with_key

    return recorded(with_key(mask, handle.mask_key))


def with_key_of(handle: Handle, mask: Masking | Literal[False] | None) -> Handle:
    key = getattr(mask, "key", None)
    return replace(handle, mask_key=key) if key else handle


def rules_of(handle: Handle, record: str) -> Masking:
    from stillframe._masking.rules import unlocked

    return unlocked(record, handle.mask_key, "This source")


def masked_records(
    handle: Handle, source: Source, records: Iterator[Record], reading: Reading, told: list[str]
) -> Iterator[Record]:
    """Before anything else sees them. Warnings that must not be stored are added to `told`."""
    if source.masking is None:
        return records

    from stillframe._repository.masking.states import StateMasker

    masker = StateMasker(rules_of(handle, source.masking))
    return masker.from_source(records, reading, source.format, told)


def masked_labels(handle: Handle, source: Source, labels: Labels) -> Labels:
    if source.masking is None:
        return labels

    from stillframe._masking.values import ValueMasker

    text = ValueMasker(rules_of(handle, source.masking)).text
    name, description, tags = labels
    masked = Labels(name and text(name), description and text(description), (*map(text, tags),))
    return masked.checked()


def bookmark_labels(handle: Handle, source: Source | None, labels: Labels) -> Labels:
    """As at capture. No source is read, so the key is needed only if there is something to mask."""
    if source is None or source.masking is None:
        return labels

    from stillframe._masking.patterns import Patterns
    from stillframe._masking.rules import keyless

    without_findings = Patterns(keyless(source.masking).patterns, lambda kind, text: "").replace
    texts = filter(None, (labels.name, labels.description, *labels.tags))
    if all(without_findings(text) == text for text in texts):
        return labels
    return masked_labels(handle, source, labels)


def change_warnings(source: Source, last: Source | None) -> list[str]:
    if last is None or last.masking == source.masking:
        return []
    if source.masking is None:
        return ["This timeline is no longer masked, so clear values are now stored."]
    return ["The masking changed. Earlier versions keep what they hold, clear values included."]


def remember(handle: Handle, source: Source) -> None:
    """Note which places hold what must not be stored. Call inside a transaction."""
    for location in source.locations:
        name = places.owned_name(location)
        if source.masking:
            handle.store.notes.set(_TOPIC, name, [location, source.masking])
        else:
            handle.store.notes.remove(_TOPIC, name)


def of_place(handle: Handle, source: Source) -> str | None:
    """The masking under which a place, its folder or a file in it was last captured."""
    for location, record in handle.store.notes.all(_TOPIC).values():
        masked = _real(handle, location)
        for target in (_real(handle, it) for it in source.locations):
            if masked in (target, target.parent) or masked.parent == target:
                return str(record)
    return None


def _real(handle: Handle, location: str) -> PurePosixPath:
    if "://" in location:
        return PurePosixPath(location)
    return PurePosixPath(places.path_of(handle, location).resolve().as_posix())
