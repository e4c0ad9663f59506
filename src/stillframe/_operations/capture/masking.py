"""Which masking a capture applies. It imports the maskers only when there is some."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

from stillframe._core import recorded_locations
from stillframe._core.bookmarks import Labels
from stillframe._core.context import Context
from stillframe._records.record import Record
from stillframe._sources.files.interface import Reading
from stillframe._storage.rows import SourceRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

_TOPIC = "masked places"


def chosen(
    context: Context, mask: Masking | Literal[False] | None, last: SourceRow | None
) -> str | None:
    """A timeline stays masked, whatever it is given to read, until it is told otherwise."""
    if mask is None:
        return last.masking if last else None
    if mask is False:
        return None

    from stillframe._masking.rules import recorded, with_key

    return recorded(with_key(mask, context.mask_key))


def with_key_of(context: Context, mask: Masking | Literal[False] | None) -> Context:
    key = getattr(mask, "key", None)
    return replace(context, mask_key=key) if key else context


def rules_of(context: Context, record: str) -> Masking:
    from stillframe._masking.rules import unlocked

    return unlocked(record, context.mask_key, "This source")


def masked_records(
    context: Context,
    source: SourceRow,
    records: Iterator[Record],
    reading: Reading,
    told: list[str],
) -> Iterator[Record]:
    """Before anything else sees them. Warnings that must not be stored are added to `told`."""
    if source.masking is None:
        return records

    from stillframe._masking.states import StateMasker

    masker = StateMasker(rules_of(context, source.masking))
    return masker.from_source(records, reading, source.format, told)


def masked_labels(context: Context, source: SourceRow, labels: Labels) -> Labels:
    if source.masking is None:
        return labels

    from stillframe._masking.values import ValueMasker

    text = ValueMasker(rules_of(context, source.masking)).text
    name, description, tags = labels
    masked = Labels(name and text(name), description and text(description), (*map(text, tags),))
    return masked.checked()


def bookmark_labels(context: Context, source: SourceRow | None, labels: Labels) -> Labels:
    """As at capture. No source is read, so the key is needed only if there is something to mask."""
    if source is None or source.masking is None:
        return labels

    from stillframe._masking.patterns import Patterns
    from stillframe._masking.rules import keyless

    without_findings = Patterns(keyless(source.masking).patterns, lambda kind, text: "").replace
    texts = filter(None, (labels.name, labels.description, *labels.tags))
    if all(without_findings(text) == text for text in texts):
        return labels
    return masked_labels(context, source, labels)


def change_warnings(source: SourceRow, last: SourceRow | None) -> list[str]:
    if last is None or last.masking == source.masking:
        return []
    if source.masking is None:
        return ["This timeline is no longer masked, so clear values are now stored."]
    return ["The masking changed. Earlier versions keep what they hold, clear values included."]


def remember(context: Context, source: SourceRow) -> None:
    """Note which places hold what must not be stored. Call inside a transaction."""
    for location in source.locations:
        name = recorded_locations.owned_name(location)
        if source.masking:
            context.store.notes.set(_TOPIC, name, [location, source.masking])
        else:
            context.store.notes.remove(_TOPIC, name)


def of_place(context: Context, source: SourceRow) -> str | None:
    """The masking under which a place, its folder or a file in it was last captured."""
    for location, record in context.store.notes.all(_TOPIC).values():
        masked = _real(context, location)
        for target in (_real(context, it) for it in source.locations):
            if masked in (target, target.parent) or masked.parent == target:
                return str(record)
    return None


def _real(context: Context, location: str) -> PurePosixPath:
    if "://" in location:
        return PurePosixPath(location)
    return PurePosixPath(recorded_locations.path_of(context, location).resolve().as_posix())
