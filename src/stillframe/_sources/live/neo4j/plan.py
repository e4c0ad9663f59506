"""Changes as steps, in an order in which each can be committed without breaking a constraint."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange, labels_of
from stillframe._records.spill import SpillList
from stillframe._sources.live.neo4j.keying import properties_of
from stillframe._sources.live.neo4j.schema import Uniqueness
from stillframe._values.encoding import decode, encode


class Phase(IntEnum):
    """Releasing takes unique values away, so that two elements can swap theirs."""

    DELETE_RELATIONSHIPS = auto()
    DELETE_NODES = auto()
    RELEASE_NODES = auto()
    UPDATE_NODES = auto()
    CREATE_NODES = auto()
    RELEASE_RELATIONSHIPS = auto()
    UPDATE_RELATIONSHIPS = auto()
    CREATE_RELATIONSHIPS = auto()


class ElementContent(NamedTuple):
    """What an element holds. A relationship's one label is its type."""

    labels: list[str]
    properties: Fields


class Step(NamedTuple):
    """One element goes from `old` to `new`. A relationship has an `id`, and two keys as `ends`."""

    key: str
    id: int
    ends: list[str]
    old: ElementContent
    new: ElementContent


_NOTHING = ElementContent([], {})


class Plan:
    """`size` and `size_bytes` measure the steps. Schema changes are few, and are kept apart."""

    def __init__(self, changes: Iterable[RecordChange], constraints: Sequence[Uniqueness]) -> None:
        self.size = 0
        self.size_bytes = 0
        self.node_growth = 0
        self.relationship_growth = 0
        self.to_drop: list[Record] = []
        self.to_create: list[Record] = []

        self._constraints = constraints
        self._steps = {phase: SpillList(sort=False) for phase in Phase}
        for change in changes:
            self._add(change)

    def groups(self, max_steps: int, max_bytes: int) -> Iterator[tuple[Phase, list[Step]]]:
        for phase, rows in self._steps.items():
            group, group_bytes = [], 0
            for (packed,) in rows:
                key, id, ends, old, new = decode(packed)
                group.append(Step(key, id, ends, ElementContent(*old), ElementContent(*new)))
                group_bytes += len(packed)
                if len(group) >= max_steps or group_bytes >= max_bytes:
                    yield phase, group
                    group, group_bytes = [], 0
            if group:
                yield phase, group

    def close(self) -> None:
        for rows in self._steps.values():
            rows.close()

    def _add(self, change: RecordChange) -> None:
        old, new = change
        record = old or new
        assert record
        if record.collection not in (ENTITIES, RELATIONSHIPS):
            self.to_drop += [old] if old else []
            self.to_create += [new] if new else []
            return

        is_node = record.collection == ENTITIES
        growth = (old is None) - (new is None)
        self.node_growth += growth if is_node else 0
        self.relationship_growth += 0 if is_node else growth

        ends = [] if is_node else [key_of(record.value[end]) for end in ("source", "target")]
        for phase, before, after in self._moves(_holding(old), _holding(new), is_node):
            packed = encode([record.key, record.local_id if old else 0, ends, [*before], [*after]])
            self._steps[phase].add((packed,), len(packed))
            self.size += 1
            self.size_bytes += len(packed)

    def _moves(
        self, old: ElementContent | None, new: ElementContent | None, is_node: bool
    ) -> Iterator[tuple[Phase, ElementContent, ElementContent]]:
        if old is None:
            assert new
            yield Phase.CREATE_NODES if is_node else Phase.CREATE_RELATIONSHIPS, _NOTHING, new
        elif new is None:
            yield Phase.DELETE_NODES if is_node else Phase.DELETE_RELATIONSHIPS, old, _NOTHING
        else:
            kept = common_part(old, new)
            if self._unique_values(kept, is_node) != self._unique_values(old, is_node):
                yield Phase.RELEASE_NODES if is_node else Phase.RELEASE_RELATIONSHIPS, old, kept
                old = kept
            yield Phase.UPDATE_NODES if is_node else Phase.UPDATE_RELATIONSHIPS, old, new

    def _unique_values(self, holding: ElementContent, is_node: bool) -> int:
        return sum(
            (on == "NODE") == is_node
            and label in holding.labels
            and all(name in holding.properties for name in fields)
            for on, label, fields in self._constraints
        )


def common_part(old: ElementContent, new: ElementContent) -> ElementContent:
    return ElementContent(
        [label for label in old.labels if label in new.labels],
        {
            name: value
            for name, value in old.properties.items()
            if name in new.properties and encode(value) == encode(new.properties[name])
        },
    )


def _holding(record: Record | None) -> ElementContent | None:
    return ElementContent(labels_of(record.value), properties_of(record.value)) if record else None
