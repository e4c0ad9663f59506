"""Three-way merging of the records of one collection."""

from collections.abc import Collection
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._merge.choosing import UNCHOSEN, Chooser
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.copying import copyable
from stillframe._merge.decisions import TAKE
from stillframe._merge.embeddings import ValueSides
from stillframe._merge.groups import Aliases, ends_of, group_of, members_of, relationship_groups_at
from stillframe._merge.lineages import Lineage, Lineages, States, content_of, have_same_contents
from stillframe._merge.record_merge import merge_record, settle_record
from stillframe._merge.returning_ids import ReturningIds
from stillframe._merge.rules import LinkedRecords
from stillframe._merge.shapes import Shape
from stillframe._merge.values import ValueMerger, same
from stillframe._records.changes import StoredChange
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields, Record, RecordChange, with_ends


class RecordOutcome(NamedTuple):
    """What becomes of a record. `value` is None if it goes.

    `is_brought` marks a relationship that was chosen only because an entity came or went.
    """

    lineage: Lineage
    value: Fields | None
    is_brought: bool = False


class CollectionMerge:
    """Merges one collection, and gathers the results in `edits` and `copies`.

    `contested` has the lineages that are in conflict as whole records.
    """

    def __init__(
        self,
        context: MergeContext,
        states: States,
        collection: str,
        aliases: Aliases,
        guessed_keys: Collection[str] = (),
        linked: LinkedRecords | None = None,
    ) -> None:
        self._linked = linked
        self._context = context
        self._states = states
        self._collection = collection
        self.lineages = Lineages(states, collection, context.rules, guessed_keys)
        self.chooser = Chooser(context, states, collection, aliases)
        self.edits: list[RecordOutcome] = []
        self.contested: list[Lineage] = []
        self.copies: dict[str, StoredChange] = {}
        self._bringing: Collection[str] = ()

    def find_copies(self) -> None:
        """Set aside the edits that need no merging, so that `run` passes over them."""
        base, _, theirs = self._states
        # Ids can say that a relationship under the same key is another one.
        has_ids = self.lineages.ours.ids or self.lineages.theirs.ids
        if self._collection == RELATIONSHIPS and has_ids:
            return
        if changes := self._context.changes_in(base, theirs, self._collection):
            self.copies = copyable(self._states, self._collection, changes)

    def run(self, bringing: Collection[str] = ()) -> None:
        """Merge the chosen changes, and those to the relationships of the entities `bringing`."""
        base, _, theirs = self._states
        groups = dict.fromkeys(self.chooser.groups())
        self._bringing = bringing
        for state in (base, theirs):
            for entity in bringing:
                groups.update(dict.fromkeys(relationship_groups_at(state, entity)))

        if self._context.selection and self._collection == RELATIONSHIPS:
            # A relationship that moved is merged with the group that it came from.
            members = (it for group in groups for it in members_of(theirs, RELATIONSHIPS, group))
            origins = list(filter(None, map(self.lineages.theirs.origin_of, members)))
            groups.update(dict.fromkeys(group_of(RELATIONSHIPS, key) for key in origins))

        for group in groups:
            if group not in self.copies:
                self._merge_group(group)

    def changes(self) -> list[RecordChange]:
        """Return the edits as changes to ours, in which each new record has its group's key."""
        changes = []
        leaving = {it.lineage.ours.key for it in self.edits if it.lineage.ours and it.value is None}
        local_ids = ReturningIds(self._states, self._collection, self.lineages, leaving)
        for lineage, value, _ in self.edits:
            old = lineage.ours.record if lineage.ours else None
            new = None
            if value is not None:
                group = self._group_of(lineage, value)
                new = Record(self._collection, group, value, local_ids.local_id(lineage))
            changes.append(RecordChange(old, new))
        return changes

    def _merge_group(self, group: str) -> None:
        clear, doubtful, guessed = self.lineages.of_group(group)
        if len(guessed) > 1 and not self._is_all_or_none(guessed):
            unsafe = set(guessed)
            clear, doubtful = [it for it in clear if it not in unsafe], doubtful + guessed

        for lineage in clear:
            if content_of(lineage.theirs) not in (
                content_of(lineage.base),
                content_of(lineage.ours),
            ):
                self._merge_lineage(lineage)
        if doubtful and not have_same_contents(doubtful):
            self._settle_doubt(group, doubtful)

    def _merge_lineage(self, lineage: Lineage) -> None:
        wanted, is_brought = self._wanted(lineage)
        if wanted is UNCHOSEN:
            return

        context, collection, key = self._context, self._collection, lineage.record.key
        base, ours, theirs = values = [it.value if it else ABSENT for it in lineage]
        linked = self._linked if content_of(lineage.base) != content_of(lineage.ours) else None
        if linked and (own := linked.merge(collection, key, base, ours, wanted)) is not None:
            value = own
        elif self._is_swapped(lineage) and wanted is theirs:
            self._edit(lineage._replace(theirs=None), ABSENT, is_brought)
            lineage, value = Lineage(None, None, lineage.theirs), theirs
        elif all(lineage):
            value = merge_record(context, collection, key, ValueSides(base, ours, wanted, theirs))
        elif content_of(lineage.base) == content_of(lineage.ours):
            value = wanted
        else:
            value = settle_record(context, collection, key, *values)
            self.contested.append(lineage)
        self._edit(lineage, value, is_brought)

    def _is_swapped(self, lineage: Lineage) -> bool:
        """Return whether their side put another relationship in the place of one that we left."""
        base, ours, theirs = lineage
        if not (base and ours and theirs) or base.content != ours.content:
            return False
        side = self.lineages.theirs
        return (
            side.is_replaced(base, theirs)
            and base.tool_id == ours.tool_id
            and not side.ids.has_changed_group(base.tool_id)
        )

    def _settle_doubt(self, group: str, lineages: list[Lineage]) -> None:
        """Decide one conflict for records that cannot be told apart: all stay, or all are taken."""
        wanted = [self._wanted(it)[0] if it.is_changed_by_them else UNCHOSEN for it in lineages]
        if all(it is UNCHOSEN for it in wanted):
            return

        results = []
        for lineage, value in zip(lineages, wanted, strict=True):
            if value is UNCHOSEN:
                standing = lineage.ours if self._context.selection else lineage.theirs
                value = standing.value if standing else ABSENT
            elif self._chooses_fields and lineage.base and lineage.ours:
                value = self._with_fields_taken(lineage.base.value, lineage.ours.value, value)
            results.append(value)

        base, ours = ([record.value for it in lineages if (record := it[at])] for at in (0, 1))
        theirs = [it for it in results if it is not ABSENT]
        conflict = MergeConflict(
            self._collection, group, "", "cannot tell which record", base, ours, theirs
        )
        self.contested += lineages
        if self._context.referee.decide(conflict).choice == TAKE:
            for lineage, value in zip(lineages, results, strict=True):
                self._take(lineage, value)

    @property
    def _chooses_fields(self) -> bool:
        selection = self._context.selection
        return selection is not None and bool(selection.selection.fields)

    def _with_fields_taken(self, base: Fields, ours: Fields, wanted: Any) -> Any:
        """Return our value with the chosen changes, which win. Its other fields stay ours."""
        if wanted is ABSENT:
            return wanted
        shape = Shape(self._collection, (base, ours, wanted))
        merger = ValueMerger(self._context.rules, lambda _, *values: values[-1], shape.whole_paths)
        in_base, in_ours, in_theirs = map(shape.spelled_out, (base, ours, wanted))
        return shape.canonical(merger.merge(in_base, in_ours, in_theirs)) or wanted

    def _take(self, lineage: Lineage, value: Any) -> None:
        """Take their side of a record.

        A whole record comes under its own id, and not under that of one that replaced it.
        """
        base, ours, theirs = lineage
        is_whole = theirs and value is theirs.value and not self._chooses_fields
        if is_whole and base and ours and self.lineages.ours.is_replaced(base, ours):
            self._edit(lineage._replace(theirs=None), ABSENT, is_brought=False)
            lineage = Lineage(None, None, theirs)
        self._edit(lineage, value, is_brought=False)

    def _is_all_or_none(self, lineages: list[Lineage]) -> bool:
        """Return whether the selection chooses all of these changes in full, or none of them."""
        if self._context.selection is None:
            return True
        changed = [(it, self._wanted(it)[0]) for it in lineages if it.is_changed_by_them]
        return all(value is UNCHOSEN for _, value in changed) or all(
            value is not UNCHOSEN and same(value, it.theirs.value if it.theirs else ABSENT)
            for it, value in changed
        )

    def _wanted(self, lineage: Lineage) -> tuple[Any, bool]:
        """Return their value as far as it is chosen, and whether an entity brought it along."""
        wanted = self.chooser.wanted(lineage)
        if wanted is UNCHOSEN and self._bringing:
            ends = (end for it in (lineage.base, lineage.theirs) if it for end in ends_of(it.value))
            if any(end in self._bringing for end in ends):
                return (lineage.theirs.value if lineage.theirs else ABSENT), True
        return wanted, False

    def _edit(self, lineage: Lineage, value: Any, is_brought: bool) -> None:
        if not same(value, lineage.ours.value if lineage.ours else ABSENT):
            self.edits.append(
                RecordOutcome(lineage, None if value is ABSENT else value, is_brought)
            )

    def _group_of(self, lineage: Lineage, value: Fields) -> str:
        if lineage.theirs and lineage.theirs.value is value:
            return lineage.theirs.group
        if self._collection == RELATIONSHIPS:
            return with_ends(value, value["source"], value["target"]).key
        return lineage.record.group
