"""Writing a state into a live database."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from stillframe._errors import DataLoss
from stillframe._records.changes import changes_between
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.stored import load_value
from stillframe._repository import journal, places
from stillframe._repository.diffs import Diff
from stillframe._repository.handle import Handle
from stillframe._repository.intent import (
    Destination,
    Intent,
    Restore,
    conclude,
    require_stored,
    take_safety,
    undo_by,
)
from stillframe._repository.reading import SourceReader
from stillframe._repository.staged import Staged
from stillframe._sources.database import RecordChange, open_database


class _Changes:
    def __init__(self, present: StateReader, wanted: StateReader) -> None:
        self._present, self._wanted = present, wanted

    def __iter__(self) -> Iterator[RecordChange]:
        blocks = self._wanted.blocks
        for collection, key, old, new in changes_between(self._present, self._wanted):
            local_id = self._present.local_id(collection, key) if old else None
            yield RecordChange(
                Record(collection, key, load_value(blocks, old), local_id) if old else None,
                Record(collection, key, load_value(blocks, new)) if new else None,
            )


def write_database(handle: Handle, intent: Intent, destination: Destination) -> Restore:
    source, timeline = destination.source, destination.timeline
    versions = handle.store.versions
    head = versions.head(timeline) if timeline else None
    staged = Staged(handle)

    with closing(open_database(source.locations[0], credentials=handle.credentials)) as database:
        reader = SourceReader(handle, staged, source, head or intent.origin.version)
        present = reader.database(database)
        wanted = intent.wanted(staged.blocks, present)._replace(originals=None)
        sides = staged.reader(present), staged.reader(wanted)

        changes = _Changes(*sides)
        if refusals := database.refusals(changes):
            raise DataLoss("The database cannot hold this. Nothing was written.", losses=refusals)

        plan = Restore(message=intent.message, changes=Diff(*sides), target=source.locations)
        if not intent.goes_ahead(plan):
            return plan

        with staged.committing(present, wanted) as events:
            handle.require("create")
            if timeline:
                require_stored(handle, wanted, versions.head(timeline))
            safety = take_safety(handle, events, destination, present, is_parsed=True)
            plan = replace(plan, safety=safety, undo=undo_by(safety))
            journal.begin(handle, source, intent.command, plan.undo)
            places.remember(handle, source.locations)

        def report(done: int, total: int) -> None:
            handle.progress("Writing", done, total)

        database.apply(changes, report)

    with staged.committing(wanted) as events:
        journal.end(handle, source)
        return conclude(
            handle, events, intent, plan, timeline=timeline, holding=wanted, source=source
        )
