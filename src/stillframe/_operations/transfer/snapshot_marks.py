"""Merging what can change about a snapshot: its tags, its pin, and whether it is deleted."""

from stillframe._operations.transfer.agreed_marks import is_live
from stillframe._operations.transfer.rules import TransferRules
from stillframe._storage.rows import SnapshotRow


def merged_row(
    offered: SnapshotRow | None,
    held: SnapshotRow | None,
    rules: TransferRules,
    *,
    retaken_at_origin: bool,
    retaken_at_destination: bool,
) -> SnapshotRow | None:
    """Return the destination's new row for a snapshot that both sides know, or None if purged."""
    row = held or offered
    if row is None:
        return None

    was_pinned, was_deleted = (row.hash in hashes for hashes in rules.marks.agreed)
    pin_offered = bool(offered and offered.pinned)
    pinned = pin_offered if pin_offered != was_pinned else bool(held and held.pinned)
    tags = tuple(dict.fromkeys((*row.tags, *(offered.tags if offered else ()))))
    unknown = ((offered and offered.unknown) or {}) | (row.unknown or {})
    row = row._replace(tags=tags, pinned=pinned, unknown=unknown or None)

    if is_live(held):
        is_wanted = is_live(offered) or pinned or was_deleted or retaken_at_destination
        may_delete = rules.deletions or rules.keeps_everything
        return row._replace(deleted=rules.now) if may_delete and not is_wanted else row

    if is_live(offered) and (rules.revive or pinned or was_deleted or retaken_at_origin):
        return row._replace(deleted=None)
    if held is None:
        # It returns as deleted, with a new grace period in which to undelete it.
        return row._replace(deleted=rules.now) if rules.revive else None
    return row
