"""Finding the relationships that a merge would leave without an end.

Each is mended, or becomes a conflict or a warning.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from stillframe._diff.walk import ABSENT
from stillframe._merge.collection_merge import CollectionMerge, RecordOutcome
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.decisions import KEEP, TAKE
from stillframe._merge.groups import (
    StoredRecord,
    ends_of,
    members_of,
    relationship_groups_at,
)
from stillframe._merge.lineages import Lineage, States
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES

_LEFT_DANGLING = "Relationships that are left with an end that is not an entity"
_LEFT_OUT = "Relationships that do not return, because one of their ends is gone"
_TAKEN_ALONG = "Relationships that were added since, and go with their entity"
_ENTITY_STAYS = "Entities that stay, because a relationship that was kept needs them"
_END_NAMES = ("source", "target")


def entity_turnover(ours: StateReader, edits: Sequence[RecordOutcome]) -> tuple[set[str], set[str]]:
    """Return the keys that have an entity only after some edits, and only before them."""
    growth: Counter[str] = Counter()
    for lineage, value, _ in edits:
        growth[lineage.record.group] += (value is not None) - (lineage.ours is not None)

    sizes = {key: len(members_of(ours, ENTITIES, key)) for key, it in growth.items() if it}
    coming = {key for key, size in sizes.items() if not size}
    return coming, {key for key, size in sizes.items() if not size + growth[key]}


class EndKeeper:
    """Finds the relationships that the edits would leave dangling, and amends the edits."""

    def __init__(
        self,
        context: MergeContext,
        states: States,
        entities: CollectionMerge,
        relationships: CollectionMerge,
    ) -> None:
        self._context = context
        self._base, self._ours, self._theirs = states
        self._entities, self._relationships = entities, relationships
        self._coming, self._going = entity_turnover(states.ours, entities.edits)
        # One decision about an entity holds for its relationships too.
        self._contested = {it.record.group for it in entities.contested}
        self._kept = {it.ours.key for it in relationships.contested if it.ours}
        self._added_by_us: dict[str, set[str]] = {}

    def run(self) -> None:
        self._check_coming_relationships()
        self._check_going_entities()

    def _check_going_entities(self) -> None:
        """Decide what becomes of our relationships at the entities that go."""
        edits, notes = self._relationships.edits, self._context.notes
        edited = {it.lineage.ours.key: it.value for it in edits if it.lineage.ours}
        alone = {it.lineage.record.group for it in self._entities.edits if self._is_alone(it)}
        staying: set[str] = set()
        removed: dict[str, StoredRecord] = {}
        stranded = []

        for entity in sorted(self._going):
            for member in _relationships_of(self._ours, entity):
                value = edited.get(member.key, member.value)
                if value is None or entity not in ends_of(value) or member.key in removed:
                    continue
                if member.key in self._kept:
                    notes.add(_ENTITY_STAYS, entity)
                    staying.add(entity)
                elif entity in alone or not self._is_added_by_us(member):
                    stranded.append((entity, member.key))
                elif self._decide_removal(member, entity) == TAKE:
                    removed[member.key] = member
                else:
                    staying.add(entity)

        self._going -= staying
        self._entities.edits = [
            it for it in self._entities.edits if it.lineage.record.group not in staying
        ]
        edits[:] = [it for it in edits if not it.lineage.ours or it.lineage.ours.key not in removed]
        edits += (RecordOutcome(Lineage(None, member, None), None) for member in removed.values())
        for entity, key in stranded:
            if entity not in staying and key not in removed:
                notes.add(_LEFT_DANGLING, key)

    def _decide_removal(self, member: StoredRecord, entity: str) -> str:
        if entity in self._contested:
            self._context.notes.add(_TAKEN_ALONG, member.key)
            return TAKE
        end = _END_NAMES[ends_of(member.value).index(entity)]
        values = (ABSENT, member.value, ABSENT)
        conflict = MergeConflict(RELATIONSHIPS, member.key, end, "would dangle", *values)
        return self._context.referee.decide(conflict).choice

    def _check_coming_relationships(self) -> None:
        """Bring back the ends that incoming relationships need, or leave those out."""
        edits = []
        returning: dict[str, None] = {}
        for edit in self._relationships.edits:
            needed = self._ends_to_bring(edit)
            if needed is not None:
                edits.append(edit)
                returning.update(dict.fromkeys(needed))
            elif edit.lineage.ours:
                self._kept.add(edit.lineage.ours.key)

        self._relationships.edits = edits
        for key in returning:
            for member in members_of(self._theirs, ENTITIES, key):
                self._entities.edits.append(
                    RecordOutcome(Lineage(None, None, member), member.value)
                )

    def _ends_to_bring(self, edit: RecordOutcome) -> list[str] | None:
        """Return the entities that must return for an edit, or None if it is not to be made."""
        (_, ours, theirs), value, is_brought = edit
        if value is None:
            return []
        old_ends = ends_of(ours.value) if ours else ()
        missing = [it for it in ends_of(value) if it not in old_ends and not self._will_exist(it)]
        if not missing:
            return []

        notes, key = self._context.notes, (theirs or edit.lineage.record).key
        real = [it for it in missing if self._theirs.stored(ENTITIES, it)]
        removed = [it for it in real if self._base.stored(ENTITIES, it)]
        if not self._contested.isdisjoint(real) or (is_brought and real != removed):
            notes.add(_LEFT_OUT, key)
            return None

        # Under `key=`, a file can only name an end by the id that its entity has there.
        removed = real if self._ours.extras.key else removed
        if removed:
            end = _END_NAMES[ends_of(value).index(removed[0])]
            values = [it.value if it else ABSENT for it in (edit.lineage.base, ours)]
            conflict = MergeConflict(
                RELATIONSHIPS, key, end, "would dangle", values[0], values[1], value
            )
            if self._context.referee.decide(conflict).choice == KEEP:
                return None

        # A relationship that is taken gets both its ends, also one that was not chosen.
        returning = real if removed else []
        if missing != returning:
            notes.add(_LEFT_DANGLING, key)
        return returning

    def _will_exist(self, key: str) -> bool:
        if key in self._coming or key in self._going:
            return key in self._coming
        return self._ours.stored(ENTITIES, key) is not None

    def _is_alone(self, edit: RecordOutcome) -> bool:
        return edit.value is None and self._entities.chooser.is_alone(edit.lineage)

    def _is_added_by_us(self, member: StoredRecord) -> bool:
        """Return whether a relationship is neither in the base's group nor in theirs."""
        if (group := member.group) not in self._added_by_us:
            clear, doubtful, _ = self._relationships.lineages.of_group(group)
            known = {
                it.ours.key for it in (*clear, *doubtful) if it.ours and (it.base or it.theirs)
            }
            members = members_of(self._ours, RELATIONSHIPS, group)
            self._added_by_us[group] = {it.key for it in members} - known
        return member.key in self._added_by_us[group]


def _relationships_of(state: StateReader, entity: str) -> Iterator[StoredRecord]:
    for group in relationship_groups_at(state, entity):
        yield from members_of(state, RELATIONSHIPS, group)
