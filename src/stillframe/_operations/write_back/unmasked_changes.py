"""Turning the changes of a masked merge into changes to a live source's real values.

Only the fields that the merge changes can become placeholders. All others keep what they hold.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import tee
from typing import Any

from stillframe._diff.fields import same_value
from stillframe._merge.groups import group_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._values.encoding import encode


def unmasked_changes(
    changes: Sequence[RecordChange],
    present: StateReader,
    mask: Callable[[Iterator[Record]], Iterator[Record]],
) -> list[RecordChange]:
    """Return the changes with their old records as `present` has them, which is in the clear."""
    successors = defaultdict(list)
    for old, new in changes:
        if old:
            successors[_identity(old)].append(new)

    found = []
    for collection in sorted({collection for collection, *_ in successors}):
        records, to_mask = tee(present.records(collection))
        for clear, masked in zip(records, mask(to_mask), strict=True):
            if waiting := successors.get(_identity(masked)):
                new = waiting.pop()
                value = new and _changed(clear.value, masked.value, new.value)
                found.append(RecordChange(clear, clear._replace(value=value) if value else None))

    assert not any(successors.values()), "the merge started from these records, masked"
    return [*found, *(change for change in changes if change.old is None)]


def _identity(record: Record) -> tuple[str, str, bytes]:
    return record.collection, group_of(record.collection, record.key), encode(record.value)


def _changed(clear: Any, old: Any, new: Any) -> Any:
    """Return `new`, with the clear value of each part that it shares with `old`."""
    if same_value(old, new):
        return clear

    kinds = {type(clear), type(old), type(new)}
    if kinds == {dict} and clear.keys() == old.keys():
        return {
            name: _changed(clear[name], old[name], item) if name in old else item
            for name, item in new.items()
        }
    if kinds == {list} and len(clear) == len(old):
        clear_items = dict(zip(map(encode, old), clear, strict=True))
        edited = [*map(_changed, clear, old, new), *new[len(old) :]]
        return [clear_items.get(encode(it), other) for it, other in zip(new, edited, strict=True)]
    return new
