"""Edges whose key changes, as edits of one item.

An edge that gets another type, direction or end has another key, so it may be given as one record
that goes and one that comes. Editing its item instead keeps its place and the rest of its text.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.in_place.finding import ids_of
from stillframe._values.encoding import encode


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

    for mark in (_ends_and_properties, _id_and_content) if olds and news else ():
        groups: dict[Hashable, tuple[list[Record], list[Record]]] = defaultdict(lambda: ([], []))
        for side, records in enumerate((olds, news)):
            for record in records:
                groups[mark(record)][side].append(record)

        olds, news = [], []
        for shared, (going, coming) in groups.items():
            is_clear = len(going) == len(coming) and len({encode(it.value) for it in going}) == 1
            if shared is not None and is_clear:
                paired += map(RecordChange, going, coming)
            else:
                olds += going
                news += coming
    return (
        paired + [RecordChange(it, None) for it in olds] + [RecordChange(None, it) for it in news]
    )


def _ends_and_properties(edge: Record) -> Hashable:
    ends = frozenset(map(key_of, ids_of(edge)))
    return ends, encode([edge.local_id, edge.value["properties"]])


def _id_and_content(edge: Record) -> Hashable:
    """Only text counts as an id here. A number only tells parallel edges apart."""
    if type(edge.local_id) is not str:
        return None
    return edge.local_id, encode([edge.value.get("type"), edge.value["properties"]])
