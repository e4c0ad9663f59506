"""Edges whose key changes, as edits of one item.

An edge that gets another type, direction or end has another key, so it may be given as one record
that goes and one that comes. Editing its item instead keeps its place and the rest of its text.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.in_place.record_lists import ids_of
from stillframe._values.encoding import encode

_MAX_COMPARISONS = 400


def with_edges_paired(changes: Sequence[RecordChange]) -> list[RecordChange]:
    """Return the changes, with each edge that goes and comes under another key as one change."""
    paired: list[RecordChange] = []
    olds: list[Record] = []
    news: list[Record] = []
    for old, new in changes:
        if old and not new and old.collection == RELATIONSHIPS:
            olds.append(old)
        elif new and not old and new.collection == RELATIONSHIPS:
            news.append(new)
        else:
            paired.append(RecordChange(old, new))

    for mark in (_ends_and_properties, _id_and_content, _ends) if olds and news else ():
        groups: dict[Hashable, tuple[list[Record], list[Record]]] = defaultdict(lambda: ([], []))
        for side, records in enumerate((olds, news)):
            for record in records:
                groups[mark(record)][side].append(record)

        olds, news = [], []
        for shared, (going, coming) in groups.items():
            is_clear = len(going) == len(coming) and len({encode(it.value) for it in going}) == 1
            if is_clear and shared is not None and mark is not _ends:
                paired += map(RecordChange, going, coming)
            else:
                if mark is _ends and len(going) * len(coming) <= _MAX_COMPARISONS:
                    paired += _with_shifted_values(going, coming)
                olds += going
                news += coming
    return (
        paired + [RecordChange(it, None) for it in olds] + [RecordChange(None, it) for it in news]
    )


def _with_shifted_values(going: list[Record], coming: list[Record]) -> list[RecordChange]:
    """Take out the pairs of which one edge has all the other's values, under whatever names.

    That is what happens when the column of types is dropped, and another comes to be read as such.
    """
    pairs = []
    for old in list(going):
        ours = _values(old)
        retyped = (it for it in coming if it.value.get("type") != old.value.get("type"))
        fitting = [it for it in retyped if ours <= _values(it) or _values(it) <= ours]
        if fitting:
            new = max(fitting, key=lambda edge: len(ours & _values(edge)))
            going[:] = [it for it in going if it is not old]
            coming[:] = [it for it in coming if it is not new]
            pairs.append(RecordChange(old, new))
    return pairs


def _values(edge: Record) -> set[bytes]:
    values = (edge.value.get("type"), *edge.value["properties"].values())
    return {encode(value) for value in values if value is not None}


def _ends(edge: Record) -> Hashable:
    return frozenset(map(key_of, ids_of(edge))), encode(edge.local_id)


def _ends_and_properties(edge: Record) -> Hashable:
    return _ends(edge), encode(edge.value["properties"])


def _id_and_content(edge: Record) -> Hashable:
    """Return an edge's own id with its content. A number is no id, since other edges share it."""
    if type(edge.local_id) is not str:
        return None
    return edge.local_id, encode([edge.value.get("type"), edge.value["properties"]])
