"""Partial restore and revert: the present content, with some changes made to it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._errors import Conflict
from stillframe._merge.conflicts import DecidedConflict
from stillframe._merge.decisions import Decisions
from stillframe._records.changes import StoredChange, apply_changes, changes_between
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.merging import merge_record
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._records.selection import Selection
from stillframe._records.stored import MAX_INLINE_BYTES, encode_record, load_value, to_stub
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding

_Edits = defaultdict[str, dict[str, bytes | None]]

_MAX_SHOWN_CONFLICTS = 5


def _restore_part(
    blocks: Blocks, present: StateReader, old: Holding, selection: Selection
) -> Holding:
    """The records in scope as they were in `old`, and all others as they are."""
    origin = StateReader(blocks, old)
    _require_same_keys(present, origin)
    scope = selection.bind(present, origin)

    edits: _Edits = defaultdict(dict)
    for collection in scope.collections:
        for change in scope.changes(collection):
            edits[collection][change.key] = change.new
    return _applied(blocks, present, origin, edits)


@dataclass(frozen=True)
class Merged:
    holding: Holding
    changes: Sequence[RecordChange]
    decided: Sequence[DecidedConflict] = ()
    warnings: Sequence[str] = ()


def restore_part(
    blocks: Blocks,
    present: StateReader,
    old: Holding,
    *,
    selection: Selection,
    decisions: Decisions,
) -> Merged:
    return _paired_by_key(
        present, StateReader(blocks, _restore_part(blocks, present, old, selection))
    )


def revert_changes(
    blocks: Blocks,
    present: StateReader,
    steps: Sequence[tuple[Holding, Holding]],
    *,
    selection: Selection,
    decisions: Decisions,
) -> Merged:
    result = present
    for step in steps:
        result = StateReader(blocks, _revert_changes(blocks, result, *step))
    return _paired_by_key(present, result)


def _paired_by_key(old: StateReader, new: StateReader) -> Merged:
    def record(state: StateReader, collection: str, key: str) -> Record | None:
        value = state.get(collection, key)
        return (
            None
            if value is None
            else Record(collection, key, value, state.local_id(collection, key))
        )

    changes = changes_between(old, new)
    return Merged(
        new.holding, [RecordChange(record(old, *it[:2]), record(new, *it[:2])) for it in changes]
    )


def _revert_changes(
    blocks: Blocks, present: StateReader, before: Holding, after: Holding
) -> Holding:
    """Take back what led from `before` to `after`, or raise a `Conflict` that names each clash."""
    origin, changed = StateReader(blocks, before), StateReader(blocks, after)
    _require_same_keys(present, origin, changed)

    edits: _Edits = defaultdict(dict)
    conflicts: list[str] = []
    for change in changes_between(origin, changed):
        now = present.stored(change.collection, change.key)
        if now == change.new:
            edits[change.collection][change.key] = change.old
        elif now != change.old:
            edits[change.collection][change.key] = _merged(blocks, change, now, conflicts)

    conflicts += _left_dangling(present, origin, changed, edits)
    if conflicts:
        more = len(conflicts) - _MAX_SHOWN_CONFLICTS
        shown = "; ".join(conflicts[:_MAX_SHOWN_CONFLICTS])
        shown += f"; and {more:,} more" if more > 0 else ""
        raise Conflict(
            f"Later changes stand in the way: {shown}. Nothing was changed.",
            conflicts=conflicts,
            hint="Revert the later changes first, or restore chosen records with `only=...`.",
        )
    return _applied(blocks, present, origin, edits)


def _merged(
    blocks: Blocks, change: StoredChange, now: bytes | None, conflicts: list[str]
) -> bytes | None:
    def load(stored: bytes | None) -> Any:
        return load_value(blocks, stored) if stored else ABSENT

    paths: list[str] = []
    value = merge_record(change.collection, load(change.new), load(now), load(change.old), paths)
    if paths:
        what = "removed" if now is None else "added again" if change.new is None else "changed"
        record = f"{change.collection} {change.key}"
        conflicts += (f"{record}: {path or 'it'} was {what} later" for path in paths)
        return now

    data = encode_record(change.collection, change.key, value)
    return data if len(data) <= MAX_INLINE_BYTES else to_stub(blocks, data, now)


def _left_dangling(
    present: StateReader, origin: StateReader, changed: StateReader, edits: _Edits
) -> list[str]:
    """Relationships that would lose an end which they had on their own side of the merge."""
    entities, relationships = edits[ENTITIES], edits[RELATIONSHIPS]
    conflicts = []
    for key in (key for key, value in entities.items() if value is None):
        for name in dict([*present.outgoing(key), *present.incoming(key)]):
            if name not in relationships and not changed.stored(RELATIONSHIPS, name):
                conflicts.append(f"{ENTITIES} {key}: {name} was added later")

    for name, stored in relationships.items():
        if stored is None or present.stored(RELATIONSHIPS, name):
            continue
        value = load_value(origin.blocks, stored)
        for key in {key_of(value["source"]), key_of(value["target"])}:
            will_exist = entities[key] if key in entities else present.stored(ENTITIES, key)
            if not will_exist and origin.stored(ENTITIES, key):
                conflicts.append(f"{RELATIONSHIPS} {name}: {key} was removed later")
    return conflicts


def _applied(blocks: Blocks, present: StateReader, origin: StateReader, edits: _Edits) -> Holding:
    """Records that return bring their local ids, if those are of the same tool."""
    local_ids: _Edits = defaultdict(dict)
    if origin.extras.format == present.extras.format:
        for collection in origin.extras.local_ids:
            for key, value in edits[collection].items():
                if value and not present.stored(collection, key):
                    local_ids[collection][key] = origin.stored_local_id(collection, key)
    return apply_changes(blocks, present, edits, local_ids)[0]


def _require_same_keys(*readers: StateReader) -> None:
    if len({reader.extras.masking for reader in readers if reader.state}) > 1:
        raise Conflict(
            "The versions are masked differently, so their records cannot be merged."
            " Nothing was changed."
        )

    rules = {" ".join(reader.extras.key) or "id" for reader in readers if reader.state}
    if len(rules) > 1:
        raise Conflict(
            f"The versions are keyed differently (by {' and by '.join(sorted(rules))}),"
            " so their records cannot be merged. Nothing was changed.",
            hint="A whole `repo.restore()` works across keys.",
        )
