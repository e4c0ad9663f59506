"""Writing a state into a live database."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from stillframe._core import recorded_locations, restore_journal
from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._errors import Conflict, DataLoss, StillframeError
from stillframe._operations.capture.capture import open_database
from stillframe._operations.capture.recapture import Recapture
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back import masked_target
from stillframe._operations.write_back.intent import (
    Destination,
    Intent,
    Restore,
    conclude,
    require_stored,
    take_safety,
    undo_by,
)
from stillframe._records import roots
from stillframe._records.bulk import build_state
from stillframe._records.changes import changes_between
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._records.stored import load_value
from stillframe._sources.live.interface import LiveSource, PartlyWritten, Translation
from stillframe._storage.rows import Holding


def write_database(context: Context, intent: Intent, destination: Destination) -> Restore:
    with closing(open_database(context, destination.source)) as database:
        return _Restoring(context, intent, destination, database).run()


class _Restoring:
    def __init__(
        self, context: Context, intent: Intent, destination: Destination, database: LiveSource
    ) -> None:
        self._context = context
        self._intent = intent
        self._destination = destination
        self._database = database
        self._staged = Staged(context)

    def run(self) -> Restore:
        context, intent, staged = self._context, self._intent, self._staged
        source, timeline = self._destination.source, self._destination.timeline
        head = context.store.versions.head(timeline) if timeline else None
        # What is there is read in the clear, to be compared. Under masking it is never stored.
        previous = None if source.masking else head or intent.origin.version
        reader = Recapture(context, staged, source._replace(masking=None), previous)
        present = staged.reader(reader.database(self._database))

        notes = Translation()
        wanted, comparable = self._wanted(present, notes)
        changes = _Changes(present, staged.reader(comparable), partial(reader.local_id, present))
        self._refuse_losses(changes, notes)

        plan = Restore(
            message=intent.message,
            changes=Diff(present, staged.reader(comparable)),
            target=source.locations,
            losses=tuple(notes.losses),
            warnings=(*present.extras.warnings, *notes.remarks),
        )
        if source.masking and present.state:
            plan = masked_target.checked_plan(context, intent, source, plan, staged.reader(wanted))
        if not intent.goes_ahead(plan):
            return plan

        if source.masking:
            plan = (
                masked_target.keep_records(context, intent, plan, present)
                if present.state
                else plan
            )
            staged = self._staged = masked_target.only(context, staged, wanted)

        was_interrupted = restore_journal.is_interrupted(context, source)
        plan = self._keep_safe(plan, present.holding, wanted)
        try:
            warnings = self._database.apply(changes, partial(context.progress, "Writing"))
        except StillframeError as error:
            self._settle(error, plan, was_interrupted=was_interrupted)
            raise

        plan = replace(plan, warnings=(*plan.warnings, *warnings))
        with staged.committing(wanted) as events:
            restore_journal.end(context, source)
            return conclude(
                context, events, intent, plan, timeline=timeline, holding=wanted, source=source
            )

    def _wanted(self, present: StateReader, notes: Translation) -> tuple[Holding, Holding]:
        """What head is to hold, and the same content keyed the way that `present` is."""
        intent, staged = self._intent, self._staged
        origin = staged.reader(intent.content(staged.blocks))
        is_capture = origin.extras.format == self._destination.source.format
        is_keyed_alike = is_capture and origin.extras.keyed_by == present.extras.keyed_by

        base = present.holding
        if intent.merge:
            base = masked_target.as_captured(
                self._context, self._destination.source, staged, present
            )
        wanted = intent.wanted(staged.blocks, base)._replace(originals=None)
        if is_keyed_alike:
            return wanted, wanted
        if intent.merge:
            self._require_same_keys(origin, present, staged.reader(wanted))
            return wanted, wanted

        translated = self._translated(origin, present, notes)
        return wanted if is_capture else translated, translated

    def _require_same_keys(
        self, origin: StateReader, present: StateReader, merged: StateReader
    ) -> None:
        """A merge goes by key. A changed rule does no harm if it gives the same keys."""
        keeps_graph = all(merged.root(it) == present.root(it) for it in (ENTITIES, RELATIONSHIPS))
        if keeps_graph and self._intent.action == "restore":
            return

        translated = self._staged.reader(self._translated(origin, present, Translation()))
        if translated.root(ENTITIES) != origin.root(ENTITIES):
            raise Conflict(
                f"{self._intent.origin.label} and the database are keyed differently (by"
                f" {origin.extras.keyed_by or 'id'} and by {present.extras.keyed_by}), so their"
                " records cannot be merged. Nothing was changed.",
                hint="Restore the whole snapshot, or first only its constraints.",
            )

    def _translated(self, origin: StateReader, present: StateReader, notes: Translation) -> Holding:
        blocks = self._staged.blocks
        is_capture = origin.extras.format == self._destination.source.format
        records = self._database.translate(_Content(origin), notes, is_capture=is_capture)
        built = build_state(blocks, records, present)

        extras = replace(present.extras, incoming=built.incoming, local_ids={}, warnings=[])
        extras = replace(extras, masking=origin.extras.masking)
        return Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))

    def _refuse_losses(self, changes: "_Changes", notes: Translation) -> None:
        """This reads, and so verifies, every block that will be written."""
        if refusals := notes.refusals or self._database.refusals(changes):
            raise DataLoss("The database cannot hold this. Nothing was written.", losses=refusals)

        if notes.losses and not self._intent.lossy and not self._intent.dry_run:
            raise DataLoss(
                "The database cannot carry everything. Nothing was written.",
                losses=notes.losses,
                hint="`lossy=True` accepts the loss, and stores such values as JSON text.",
            )

    def _keep_safe(self, plan: Restore, present: Holding, wanted: Holding) -> Restore:
        context, destination = self._context, self._destination
        is_masked = destination.source.masking is not None
        with self._staged.committing(roots.EMPTY if is_masked else present, wanted) as events:
            context.require("create")
            if destination.timeline:
                require_stored(context, wanted, context.store.versions.head(destination.timeline))

            safety = None
            if not is_masked:
                safety = take_safety(context, events, destination, present, is_parsed=True)
            restore_journal.begin(
                context, destination.source, self._intent.command, undo_by(safety)
            )
            recorded_locations.remember(context, destination.source.locations)
        return replace(plan, safety=safety, undo=undo_by(safety))

    def _settle(self, error: StillframeError, plan: Restore, *, was_interrupted: bool) -> None:
        """Say how to go on from a half-done restore, or forget one that did nothing."""
        if isinstance(error, PartlyWritten):
            # The journal has the first attempt's safety snapshot, if this is not the first.
            (entry,) = (
                it for it in restore_journal.interrupted(self._context) if it.target == plan.target
            )
            way_back = "keep the first safety file"
            if entry.undo:
                way_back = f"`repo.restore({entry.undo[1]!r})` undoes it"
            error.hint = f"`repo.interrupted_restores()` says how to do what is left; {way_back}."
        elif not was_interrupted:
            with self._context.transaction():
                restore_journal.end(self._context, self._destination.source)


class _Changes:
    """Can be iterated any number of times."""

    def __init__(
        self, present: StateReader, wanted: StateReader, local_id: Callable[[str, str], Any]
    ) -> None:
        self._present, self._wanted, self._local_id = present, wanted, local_id

    def __iter__(self) -> Iterator[RecordChange]:
        blocks = self._wanted.blocks
        for collection, key, old, new in changes_between(self._present, self._wanted):
            local_id = self._local_id(collection, key) if old else None
            yield RecordChange(
                Record(collection, key, load_value(blocks, old), local_id) if old else None,
                Record(collection, key, load_value(blocks, new)) if new else None,
            )


class _Content:
    def __init__(self, reader: StateReader) -> None:
        self._reader = reader
        self.counts = {name: tree.records for name, tree in reader.state.items()}
        self.layout: Mapping[str, Any] = {}
        self.options: Mapping[str, str] = {}

    def records(self, collection: str) -> Iterator[Record]:
        return (Record(collection, key, value) for key, value in self._reader.items(collection))
