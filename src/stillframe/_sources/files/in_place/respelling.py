"""Which of an item's own fields must change for it to read as another record.

Several items read as the same record: a name may be under `name` or `label`, and an undirected
edge may have its ends in either order. So an item is never simply written anew. The old and the
new record are both spelled as the writer would, and only the fields in which those two differ are
changed in the item. Such a field is taken from the earlier item, if that had the wanted value.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._merge.groups import place_of
from stillframe._merge.values import same
from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.splicing import CannotSplice


class ItemFields(NamedTuple):
    """The fields that an item has, and those that the writer would give its record."""

    actual: Fields
    written: Fields


def respelled(
    new: Record,
    present: ItemFields | None,
    earlier: ItemFields | None,
    *,
    write: Callable[[Record, Fields], Fields],
    read: Callable[[Fields], Record | None],
) -> Fields:
    """Return the fields that read as `new`, and that differ least from the present or earlier.

    `write` spells a record under the names that the given fields use. `read` must not change the
    fields that it is given.
    """
    start = present or earlier
    if start is None:
        candidates = [write(new, {})]
    elif present is None and is_same_record(read(start.actual), new):
        return start.actual
    else:
        models = [each.actual for each in (earlier, present) if each]
        candidates = [patched(start, write(new, model), earlier) for model in models]
        candidates.sort(key=lambda fields: _distance(start.actual, fields))

    for fields in candidates:
        if is_same_record(read(fields), new):
            return fields
    raise CannotSplice(f"the file cannot hold the new form of {new.key!r:.200}")


def patched(present: ItemFields, wanted: Fields, earlier: ItemFields | None) -> Fields:
    """Return the actual fields, changed wherever `wanted` differs from the written ones."""
    fields = dict(present.actual)
    for name in {**wanted, **present.written}:
        value, written = wanted.get(name, ABSENT), present.written.get(name, ABSENT)
        if same(value, written):
            continue

        if type(value) is type(written) is type(fields.get(name)) is dict:
            value = patched(ItemFields(fields[name], written), value, _part(earlier, name))
        elif earlier and same(value, earlier.written.get(name, ABSENT)):
            value = earlier.actual.get(name, ABSENT)

        if value is ABSENT:
            fields.pop(name, None)
        else:
            fields[name] = value
    return fields


def is_same_record(found: Record | None, wanted: Record) -> bool:
    if found is None or place_of(found) != place_of(wanted):
        return False
    return same(found.value, wanted.value)


def differing_names(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[str]:
    for name in {**first, **second}:
        if not same(first.get(name, ABSENT), second.get(name, ABSENT)):
            yield name


def ends_like(
    relationship: Fields, source: Any, target: Any, former_ids: Mapping[str, Any]
) -> tuple[Any, Any]:
    """Return a relationship's ends. Those of an undirected one go in the order of the given.

    The given may be from an earlier version, in which the ends had their `former_ids`.
    """
    ends = relationship["source"], relationship["target"]
    if relationship.get("directed", True):
        return ends

    def agreement(pair: tuple[Any, Any]) -> int:
        return (key_of(pair[0]) == key_of(source)) + (key_of(pair[1]) == key_of(target))

    def rank(pair: tuple[Any, Any]) -> tuple[bool, bool, int]:
        first, second = (former_ids.get(key_of(id), id) for id in pair)
        return (
            agreement(pair) == len(pair),
            agreement((first, second)) == len(pair),
            agreement(pair),
        )

    return max(ends, ends[::-1], key=rank)


def with_returning(
    present: Iterable[str], earlier: Iterable[str], wanted: Container[str]
) -> list[str]:
    """Return the present names and the wanted earlier ones, each after the one it followed."""
    names, position = list(present), 0
    for name in earlier:
        if name in wanted and name not in names:
            names.insert(position, name)
        if name in names:
            position = names.index(name) + 1
    return names


def _part(fields: ItemFields | None, name: str) -> ItemFields | None:
    if fields is None:
        return None
    actual, written = fields.actual.get(name, {}), fields.written.get(name, {})
    return ItemFields(actual, written) if type(actual) is type(written) is dict else None


def _distance(first: Any, second: Any) -> int:
    if type(first) is type(second) is dict:
        names = differing_names(first, second)
        return sum(_distance(first.get(name), second.get(name)) for name in names)
    return 1
