"""Ordering changes into steps, each of which can be committed without breaking a constraint."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange, labels_of
from stillframe._records.spill import SpillList
from stillframe._sources.live.neo4j.key_rule import properties_of
from stillframe._sources.live.neo4j.schema import Uniqueness
from stillframe._sources.live.neo4j.schema_checks import satisfies
from stillframe._values.encoding import decode, encode


class WritePhase(IntEnum):
    """The phases of a write, in order.

    A release phase removes the unique values that are about to change, so that two elements can
    swap theirs.
    """

    DELETE_RELATIONSHIPS = auto()
    DELETE_NODES = auto()
    RELEASE_NODES = auto()
    UPDATE_NODES = auto()
    CREATE_NODES = auto()
    RELEASE_RELATIONSHIPS = auto()
    UPDATE_RELATIONSHIPS = auto()
    CREATE_RELATIONSHIPS = auto()


# Each has the phases that delete, release, update and create, in that order.
NODE_PHASES = [it for it in WritePhase if it.name.endswith("NODES")]
_RELATIONSHIP_PHASES = [it for it in WritePhase if it not in NODE_PHASES]


class ElementContent(NamedTuple):
    """An element's labels and properties. A relationship's one label is its type."""

    labels: list[str]
    properties: Fields


class WriteStep(NamedTuple):
    """A change of one element from `old` to `new`.

    For a relationship, `id` is its id in the database and `ends` holds the keys of its two nodes.
    For a node, `ends` is empty.
    """

    key: str
    id: int
    ends: list[str]
    old: ElementContent
    new: ElementContent


_NOTHING = ElementContent([], {})


class WritePlan:
    """The steps of a write, grouped by phase, and the schema records to drop and to create.

    `size` counts the steps, and `size_bytes` measures them. The two growths say by how much the
    numbers of nodes and relationships will change. `wanted_schema` has those to create, and those
    that are there already in the server's own spelling.
    """

    def __init__(self, changes: Iterable[RecordChange], constraints: Sequence[Uniqueness]) -> None:
        self.size = 0
        self.size_bytes = 0
        self.node_growth = 0
        self.relationship_growth = 0
        self.to_drop: list[Record] = []
        self.to_create: list[Record] = []
        self.wanted_schema: list[Record] = []

        self._constraints = constraints
        self._steps = {phase: SpillList(sort=False) for phase in WritePhase}
        for change in changes:
            self._add(change)

    def groups(
        self, max_steps: int, max_bytes: int
    ) -> Iterator[tuple[WritePhase, list[WriteStep]]]:
        """Yield the steps in order, in groups of one phase that end when they reach a limit."""
        for phase, rows in self._steps.items():
            group, group_bytes = [], 0
            for (packed,) in rows:
                key, id, ends, old, new = decode(packed)
                group.append(WriteStep(key, id, ends, ElementContent(*old), ElementContent(*new)))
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
        (old, new), record = change, change.record
        if record.collection not in (ENTITIES, RELATIONSHIPS):
            if not (new and satisfies(old, new)):
                self.to_drop += [old] if old else []
                self.to_create += [new] if new else []
            self.wanted_schema += [new] if new else []
            return

        is_node = record.collection == ENTITIES
        growth = (old is None) - (new is None)
        self.node_growth += growth if is_node else 0
        self.relationship_growth += 0 if is_node else growth

        ends = [] if is_node else [key_of(record.value[end]) for end in ("source", "target")]
        for phase, before, after in self._transitions(_content_of(old), _content_of(new), is_node):
            packed = encode([record.key, record.local_id if old else 0, ends, [*before], [*after]])
            self._steps[phase].add((packed,), len(packed))
            self.size += 1
            self.size_bytes += len(packed)

    def _transitions(
        self, old: ElementContent | None, new: ElementContent | None, is_node: bool
    ) -> Iterator[tuple[WritePhase, ElementContent, ElementContent]]:
        """Yield the phase, old content and new content of each step that one change needs."""
        delete, release, update, create = NODE_PHASES if is_node else _RELATIONSHIP_PHASES
        if old is None:
            assert new
            yield create, _NOTHING, new
        elif new is None:
            yield delete, old, _NOTHING
        else:
            kept = common_part(old, new)
            if self._count_unique_values(kept, is_node) != self._count_unique_values(old, is_node):
                yield release, old, kept
                old = kept
            yield update, old, new

    def _count_unique_values(self, content: ElementContent, is_node: bool) -> int:
        """Count the uniqueness constraints that apply to an element with this content."""
        return sum(
            (on == "NODE") == is_node
            and label in content.labels
            and all(name in content.properties for name in fields)
            for on, label, fields in self._constraints
        )


def common_part(old: ElementContent, new: ElementContent) -> ElementContent:
    """Return the labels and properties that a change leaves as they are."""
    return ElementContent(
        [label for label in old.labels if label in new.labels],
        {
            name: value
            for name, value in old.properties.items()
            if name in new.properties and encode(value) == encode(new.properties[name])
        },
    )


def _content_of(record: Record | None) -> ElementContent | None:
    return ElementContent(labels_of(record.value), properties_of(record.value)) if record else None
