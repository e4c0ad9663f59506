"""Applying a selection to the changes that a merge would bring in."""

from collections.abc import Iterable
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.alignment import changes_in_group
from stillframe._merge.context import MergeContext
from stillframe._merge.groups import Aliases, StoredRecord, group_of
from stillframe._merge.lineages import Lineage, States

# What `Chooser.wanted` returns for a change that is not to be made.
UNCHOSEN: Any = object()

NOT_A_FIELD = "Records that came or went are left as they are, since only fields were chosen"


class Chooser:
    """Says which of their changes to one collection a selection chooses.

    `aliases` has the former keys of records that were renamed.
    """

    def __init__(
        self,
        context: MergeContext,
        states: States,
        collection: str,
        aliases: Aliases,
    ) -> None:
        self._context = context
        self._states = states
        self._collection = collection
        self._aliases = aliases
        selection = context.selection
        self._selection = None if selection is None or selection.is_whole(collection) else selection
        self._named = self._selection.keys(collection) if self._selection else None
        self._listings: dict[str, dict[tuple[str | None, str | None], str]] = {}

    def groups(self) -> Iterable[str]:
        """Return the groups in which a change may be chosen."""
        collection, (base, _, theirs) = self._collection, self._states
        if self._named is None:
            keys = [it.key for it in self._context.changes_in(base, theirs, collection)]
        else:
            named = set(self._named)
            renamed = self._aliases.items()
            keys = [
                *self._named,
                *(at[1] for at, it in renamed if at[0] == collection and it & named),
            ]
        return dict.fromkeys(group_of(collection, key) for key in keys)

    def wanted(self, lineage: Lineage) -> Any:
        """Return their value as far as it is chosen, which may be `ABSENT`; or `UNCHOSEN`."""
        base, theirs = (it.value if it else None for it in (lineage.base, lineage.theirs))
        selection, collection = self._selection, self._collection
        if selection is None:
            return ABSENT if theirs is None else theirs

        if not any(selection.chooses(collection, key, base, theirs) for key in self._keys(lineage)):
            return UNCHOSEN
        if base is not None and theirs is not None:
            return selection.narrowed(collection, base, theirs)
        if selection.selection.fields:
            self._context.notes.add(NOT_A_FIELD, lineage.record.key)
            return UNCHOSEN
        return ABSENT if theirs is None else theirs

    def is_alone(self, lineage: Lineage) -> bool:
        """Return whether a record was chosen only as `COLLECTION:KEY`, and so brings nothing."""
        selection, collection = self._selection, self._collection
        if selection is None or self._named is None:
            return False
        return not any(selection.is_named_bare(collection, key) for key in self._keys(lineage))

    def _keys(self, lineage: Lineage) -> set[str]:
        """Return the keys by which a user may name a change, such as the one that a diff lists."""
        base, ours, theirs = lineage
        if self._named is None:
            return {lineage.record.key}

        keys = set()
        if base and theirs and base.group == theirs.group:
            keys.add(base.key)
        else:
            keys.update([base.key] if base else [])
            keys.update(
                [self._listing(theirs).get((theirs.key, None), theirs.key)] if theirs else []
            )
        if ours and ours.key not in self._listing(ours).values():
            keys.add(ours.key)
        return keys.union(*(self._aliases.get((self._collection, key), ()) for key in keys))

    def _listing(self, member: StoredRecord) -> dict[tuple[str | None, str | None], str]:
        """Return the key of each change to a member's group, in a diff from theirs to the base."""
        if (group := member.group) not in self._listings:
            base, _, theirs = self._states
            changes = changes_in_group(theirs, base, self._collection, group)
            self._listings[group] = {(it.old_key, it.new_key): it.key for it in changes}
        return self._listings[group]
