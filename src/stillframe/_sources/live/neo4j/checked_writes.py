"""Carrying out steps in an open transaction.

Every element is locked and compared with the capture before it is written, so nothing is
overwritten that the safety snapshot lacks, and a reused id is never mistaken for its last owner.
Every element is read back after it is written, while the transaction can still be rolled back.
Labels, types and property names are parameters, never Cypher.
"""

from collections.abc import Sequence

import neo4j

from stillframe._errors import Conflict, StorageError
from stillframe._records.record import Fields
from stillframe._sources.live.neo4j.elements import (
    NODE,
    RELATIONSHIP,
    ElementKind,
    ElementRow,
    decoded_rows,
    lock,
)
from stillframe._sources.live.neo4j.key_rule import digest, node_content
from stillframe._sources.live.neo4j.nodes_by_key import NodesByKey, SeenNode
from stillframe._sources.live.neo4j.wire_values import SET_PROPERTIES, to_wire
from stillframe._sources.live.neo4j.write_plan import (
    NODE_PHASES,
    ElementContent,
    WritePhase,
    WriteStep,
    common_part,
)
from stillframe._values.encoding import encode

_CREATE_NODES = f"UNWIND $rows AS row CREATE (e:$(row.labels)) {SET_PROPERTIES}"

_CREATE_RELATIONSHIPS = f"""
    UNWIND $rows AS row
    MATCH (start) WHERE id(start) = row.ends[0]
    MATCH (finish) WHERE id(finish) = row.ends[1]
    CREATE (start)-[e:$(row.labels[0])]->(finish) {SET_PROPERTIES}"""

# Old values go first, because Neo4j skips a write of an equal value, as of -0.0 over 0.0.
_UPDATE_NODES = f"""
    {NODE.match_ids} WITH *, $rows[toString(id(e))] AS row
    REMOVE e:$(row.old_labels) SET e += row.cleared {SET_PROPERTIES} SET e:$(row.labels)"""

_UPDATE_RELATIONSHIPS = f"""
    {RELATIONSHIP.match_ids} WITH *, $rows[toString(id(e))] AS row
    SET e += row.cleared {SET_PROPERTIES}"""


class CheckedWriter:
    """Writes steps, and checks each element before and after.

    It remembers the nodes that it has written, so it must not be used after a rollback.
    """

    def __init__(self, captured: NodesByKey) -> None:
        self._captured = captured
        self._written = NodesByKey()

    def close(self) -> None:
        self._written.close()

    def write(
        self, transaction: neo4j.Transaction, phase: WritePhase, steps: Sequence[WriteStep]
    ) -> None:
        """Carry out steps of one phase."""
        kind = NODE if phase in NODE_PHASES else RELATIONSHIP
        if phase in (WritePhase.CREATE_NODES, WritePhase.CREATE_RELATIONSHIPS):
            self._create(transaction, kind, steps)
        elif phase in (WritePhase.DELETE_NODES, WritePhase.DELETE_RELATIONSHIPS):
            self._delete(transaction, kind, steps)
        else:
            self._update(transaction, kind, steps)

    def _create(
        self, transaction: neo4j.Transaction, kind: ElementKind, steps: Sequence[WriteStep]
    ) -> None:
        ends = {key: self._node(key) for step in steps for key in step.ends}
        if ends:
            found = lock(transaction, NODE, [end.id for end in ends.values()])
            _refuse_changed([key for key, end in ends.items() if not _is_unchanged(found, end)])

        rows = [
            {
                "place": place,
                "labels": step.new.labels,
                "ends": [ends[key].id for key in step.ends],
                **to_wire(step.new.properties),
            }
            for place, step in enumerate(steps)
        ]
        query = _CREATE_NODES if kind is NODE else _CREATE_RELATIONSHIPS
        self._check(transaction.run(query + _read_back(kind), rows=rows), steps)

    def _update(
        self, transaction: neo4j.Transaction, kind: ElementKind, steps: Sequence[WriteStep]
    ) -> None:
        ids = self._lock(transaction, kind, steps)
        rows = {str(ids[place]): _update_row(place, step) for place, step in enumerate(steps)}
        query = _UPDATE_NODES if kind is NODE else _UPDATE_RELATIONSHIPS
        self._check(transaction.run(query + _read_back(kind), ids=ids, rows=rows), steps)

    def _delete(
        self, transaction: neo4j.Transaction, kind: ElementKind, steps: Sequence[WriteStep]
    ) -> None:
        ids = self._lock(transaction, kind, steps)
        # Never DETACH: a relationship that someone has added since must stop the restore.
        counters = transaction.run(f"{kind.match_ids} DELETE e", ids=ids).consume().counters
        deleted = counters.nodes_deleted + counters.relationships_deleted
        if deleted != len(ids):
            raise StorageError(f"Neo4j deleted {deleted} elements instead of {len(ids)}.")

    def _lock(
        self, transaction: neo4j.Transaction, kind: ElementKind, steps: Sequence[WriteStep]
    ) -> list[int]:
        """Lock the steps' elements and return their ids. Raise `Conflict` if any has changed."""
        ids = [step.id if step.ends else self._node(step.key).id for step in steps]
        found = lock(transaction, kind, ids)
        _refuse_changed(
            [
                step.key
                for id, step in zip(ids, steps, strict=True)
                if not self._holds(found.get(id), step, step.old)
            ]
        )
        return ids

    def _check(self, result: neo4j.Result, steps: Sequence[WriteStep]) -> None:
        """Raise `StorageError` unless the rows that were read back hold what the steps wanted."""
        places, rows = result.values()[0]
        written = dict(zip(places, decoded_rows(rows), strict=True))
        for place, step in enumerate(steps):
            if not self._holds(written.get(place), step, step.new):
                raise StorageError(f"Neo4j did not keep {step.key} as it was written.")
            if not step.ends:
                self._written.put(step.key, written[place][0], digest(node_content(*step.new)))

    def _holds(self, row: ElementRow | None, step: WriteStep, content: ElementContent) -> bool:
        """Return whether a row has this content and, for a relationship, the step's ends."""
        if row is None:
            return False
        if not step.ends:
            return node_content(row[2], row[1]) == node_content(*content)

        place = [*content.labels, *(self._node(key).id for key in step.ends)]
        return row[2:] == place and encode(row[1]) == encode(content.properties)

    def _node(self, key: str) -> SeenNode:
        found = self._written.get(key) or self._captured.get(key)
        assert found, "refusals name every relationship whose node is missing"
        return found


def _read_back(kind: ElementKind) -> str:
    return f" RETURN collect(row.place), collect({kind.spelled_row})"


def _is_unchanged(found: dict[int, ElementRow], node: SeenNode) -> bool:
    row = found.get(node.id)
    return row is not None and digest(node_content(row[2], row[1])) == node.content


def _refuse_changed(keys: list[str]) -> None:
    if keys:
        message = f"Someone else changed {keys[0]} after the safety snapshot."
        raise Conflict(message, conflicts=keys)


def _update_row(place: int, step: WriteStep) -> Fields:
    """Return the query parameters for one update, which name only what differs."""
    old, new = step.old, step.new
    kept = common_part(old, new)
    return {
        "place": place,
        "old_labels": [label for label in old.labels if label not in kept.labels],
        "labels": [label for label in new.labels if label not in kept.labels],
        "cleared": {name: None for name in old.properties if name not in kept.properties},
        **to_wire({name: it for name, it in new.properties.items() if name not in kept.properties}),
    }
