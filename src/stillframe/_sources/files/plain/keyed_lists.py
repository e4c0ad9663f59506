"""Dividing a document into records by `key`, and putting it together again.

The lists in question are the document itself, or those that its maps lead to. An item that lacks
the key, or repeats an earlier one's, stays in the file's own record.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stillframe._records.field_lookup import FieldPath, value_at
from stillframe._records.file_records import FILES, RECORDS, record_prefix
from stillframe._records.record import Fields, Record
from stillframe._records.value_matching import value_as_text

_MAX_ID_CHARACTERS = 1024


def document_records(
    name: str, syntax: str, document: Any, key: Sequence[str], *, is_alone: bool
) -> list[Record]:
    """Return a file's own record, and then those of its lists."""
    records: dict[str, Record] = {}

    def without_records(value: Any, path: FieldPath) -> Any:
        if type(value) is dict:
            return {step: without_records(it, (*path, step)) for step, it in value.items()}
        if type(value) is not list:
            return value

        place: Fields = {} if is_alone else {"file": name}
        place |= {"list": list(path)} if path else {}
        start = ("" if is_alone else record_prefix(name)) + "".join(f"{it}/" for it in path)
        others = []
        for id, item in _identified(value, key):
            if id is None:
                others.append(item)
            else:
                own_key = _free_key(start + id, records)
                records[own_key] = Record(RECORDS, own_key, {**place, "properties": item})
        return others

    rest = without_records(document, ()) if key else document
    value = {"type": syntax, "properties" if type(rest) is dict else "items": rest}
    return [Record(FILES, name, value), *records.values()]


def joined(
    file: Fields, records: Iterable[Record], key: Sequence[str], present: Any, earlier: Any
) -> Any:
    """Return the document that has some records. Two other versions of it give their order."""
    lists: defaultdict[FieldPath, dict[str, Any]] = defaultdict(dict)
    for _, own_key, value, _ in records:
        item = value["properties"]
        lists[tuple(value.get("list", ()))][_id_of(item, key) or own_key] = item

    def with_records(value: Any, path: FieldPath) -> Any:
        if type(value) is dict:
            return {step: with_records(it, (*path, step)) for step, it in value.items()}
        if type(value) is not list or path not in lists:
            return value
        now, then = (
            list(_identified(it, key)) if type(it) is list else []
            for it in (value_at(present, path), value_at(earlier, path))
        )
        return _ordered(lists[path], value, [id for id, _ in now], [id for id, _ in then if id])

    return with_records(file.get("properties", file.get("items")), ())


def _ordered(
    items: dict[str, Any], others: list[Any], now: list[str | None], then: list[str]
) -> list[Any]:
    """Keep the order that a list has `now`. An item that returns follows what it did `then`."""
    staying = items.keys() & set(now)
    arrivals: defaultdict[str | None, list[Any]] = defaultdict(list)
    previous = None
    for id in then:
        if id in staying:
            previous = id
        elif id in items:
            arrivals[previous].append(items[id])

    unkeyed, ordered = iter(others), arrivals[None]
    for place in now:
        if place is None:
            ordered += [it for _, it in zip(range(1), unkeyed, strict=False)]
        elif place in staying:
            ordered += [items[place], *arrivals[place]]
    known = {*now, *then}
    return [*ordered, *(item for id, item in items.items() if id not in known), *unkeyed]


def _identified(items: list[Any], key: Sequence[str]) -> Iterator[tuple[str | None, Any]]:
    seen = set()
    for item in items:
        id = _id_of(item, key)
        yield (None if id in seen else id), item
        seen.add(id)


def _id_of(item: Any, key: Sequence[str]) -> str | None:
    if type(item) is not dict:
        return None
    values = (item[name] if name in item else value_at(item, (*name.split("."),)) for name in key)
    parts = [None if it is None else value_as_text(it) for it in values]
    id = ",".join(filter(None, parts))
    return id if all(parts) and len(id) <= _MAX_ID_CHARACTERS else None


def _free_key(key: str, taken: dict[str, Record]) -> str:
    """Return an unused key. It must not start with `#`, which marks an id that is not text."""
    key = f"/{key}" if key.startswith("#") else key
    while key in taken:
        key += "'"
    return key
