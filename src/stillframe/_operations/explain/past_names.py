"""Finding a record by a name that it no longer has, or that went with it."""

from collections.abc import Iterator
from typing import NamedTuple

from stillframe._core.context import Context
from stillframe._merge.groups import group_of
from stillframe._operations.explain.steps import HistoryStep, changed_collection, steps_back
from stillframe._records.changes import MODIFIED, REMOVED, changes_in
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields
from stillframe._records.record_lookup import NamedRecord, RecordKey, entity_values
from stillframe._records.record_names import RecordName
from stillframe._records.stored import load_value
from stillframe._storage.rows import VersionRow


class PastRecord(NamedTuple):
    """A record that had a name, and the last version in which it is known to have had it."""

    record: NamedRecord
    version: VersionRow


def records_once_named(
    context: Context, head: VersionRow, name: RecordName, collection: str | None
) -> dict[RecordKey, PastRecord]:
    """Return the records that had a name before they were edited or removed.

    Only what each version changed is read.
    """
    collections = [it for it in name.collections if collection in (None, it)]

    def matters(version: VersionRow) -> bool:
        return any(_may_end_a_name(version, it) for it in collections)

    found: dict[RecordKey, PastRecord] = {}
    # A repeat has other keys in other versions, so only the last version of its group counts.
    last_versions: dict[tuple[str, str], bytes] = {}
    for step in steps_back(context, head, matters):
        entities = entity_values(step.states(context))
        for place, value, version in _changed_values(context, step, collections):
            if name.fits(*place, value, entities):
                group = place.collection, group_of(*place)
                if last_versions.setdefault(group, version.hash) == version.hash:
                    found[place] = PastRecord(NamedRecord.of(place, value, entities), version)
    return found


def _may_end_a_name(version: VersionRow, collection: str) -> bool:
    if version.changes is None or collection == RELATIONSHIPS:
        return changed_collection(version, collection)
    counts = version.changes.get(collection, [0, 0, 0])
    return counts[REMOVED] + counts[MODIFIED] > 0


def _changed_values(
    context: Context, step: HistoryStep, collections: list[str]
) -> Iterator[tuple[RecordKey, Fields, VersionRow]]:
    old, new = step.states(context)
    for collection in collections:
        # A relationship is printed with its ends' names, which may have changed since it came.
        wants_added = collection == RELATIONSHIPS
        if not (wants_added or old.root(collection)):
            continue

        for _, key, before, after in changes_in(old, new, collection):
            place = RecordKey(collection, key)
            if before and step.earlier:
                yield place, load_value(new.blocks, before), step.earlier
            elif after and wants_added:
                yield place, load_value(new.blocks, after), step.later
