"""Writing a state into a live database."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stillframe._core import outcomes, recorded_locations, restore_journal
from stillframe._core.access import require
from stillframe._core.transaction import transaction
from stillframe._errors import (
    Conflict,
    DataLoss,
    StillframeError,
    StorageError,
    unwrapping_interrupts,
)
from stillframe._masking import incoming
from stillframe._merge.three_way import Merged
from stillframe._operations.capture import live_sources
from stillframe._operations.capture.recapture import Recapture
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back import safety_file
from stillframe._operations.write_back.commits import (
    conclude,
    note_not_written,
    note_writing,
    require_current_source,
    require_stored,
    require_unchanged_masking,
    take_safety,
)
from stillframe._operations.write_back.job import Job, Restore, with_warnings
from stillframe._operations.write_back.live_keys import (
    as_in_database,
    is_keyed_alike,
    require_same_keys,
)
from stillframe._operations.write_back.unmasked_changes import unmasked_changes
from stillframe._records import roots
from stillframe._records.changes import apply_changes, changes_between
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._records.stored import (
    encode_record,
    load_value,
    stored_form,
)
from stillframe._sources.files.interface import Reading
from stillframe._sources.live.interface import LiveSource, PartlyWritten, Translation
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._storage.rows import Holding


def write_database(job: Job) -> Restore:
    with closing(live_sources.connect(job.context, job.source)) as database:
        return _write(job, database)


def _write(job: Job, database: LiveSource) -> Restore:
    """Read the database, plan the changes and, if the caller agrees, make them."""
    context, source, staged = job.context, job.source, job.staged
    # The database is read unmasked, for comparison. With masking, that is never stored.
    previous = None if source.masking else job.head or job.origin.version
    reader = Recapture(context, staged, source._replace(masking=None), previous)
    present = staged.reader(reader.database(database))

    notes = Translation()
    masking = source.masking if job.merge else None
    base = staged.reader(incoming.masked_state(staged.blocks, present, masking, context.mask_key))
    merged = _merged(job, database, present, base)
    if merged:
        wanted = comparable = merged.holding._replace(originals=None)
    else:
        wanted, comparable = _whole(job, database, present, notes)

    pairs, shown = merged.changes if merged else None, present
    if merged and source.masking and merge_rules_of(present).content_mark:
        # Keys that are made from values differ once those are masked, so all records are written.
        pairs = None
    elif merged and source.masking:
        pairs = unmasked_changes(merged.changes, present, partial(_masked, job, present))
        shown = base
    changes = _Changes(present, staged.reader(comparable), partial(reader.local_id, present), pairs)
    database.accepts_losses = job.request.lossy
    database.expect(is_whole=merged is None)
    _refuse_losses(job, database, changes, notes)

    # A store on disk is listed as written, as any other file or folder would be.
    paths = recorded_locations.paths_of(context, source)
    plan = job.plan(
        merged,
        changes=Diff(shown, staged.reader(comparable)),
        target=recorded_locations.shown(context, source),
        written=() if shown.holding.state == comparable.state else tuple(map(str, paths)),
        losses=tuple(notes.losses),
        warnings=(*present.extras.warnings, *notes.remarks),
    )
    is_idle = merged and not (merged.changes or job.second_parent)
    if is_idle and not restore_journal.is_interrupted(context, source):
        return job.nothing_to_do(replace(plan, changes=Diff(present, present), written=()))

    needs_safety_file = source.masking and present.state
    if needs_safety_file:
        plan = safety_file.checked_plan(job, plan, staged.reader(wanted))
    if not job.request.goes_ahead(plan):
        return plan

    if needs_safety_file:
        note_not_written(plan)
        plan = safety_file.keep_records(job, plan, present)
    return _apply(job, database, plan, changes, wanted)


def _apply(
    job: Job, database: LiveSource, plan: Restore, changes: "_Changes", wanted: Holding
) -> Restore:
    """Commit the safety snapshot, send the changes, and commit the new head."""
    context, source = job.context, job.source
    if source.masking:
        job.staged = job.staged.only(wanted)
    was_interrupted = restore_journal.is_interrupted(context, source)
    plan = _commit_safety(job, plan, changes.present.holding, wanted)
    note_not_written(plan)
    earlier = note_writing(plan)
    try:
        # After Ctrl-C a driver can fail as it cleans up, although its commit went through.
        with unwrapping_interrupts(StillframeError):
            warnings = database.apply(changes, partial(context.progress, "Writing"))
    except StillframeError as error:
        if not isinstance(error, PartlyWritten):
            outcomes.take_back(earlier)
        _handle_failed_write(job, error, plan, was_interrupted=was_interrupted)
        raise

    plan = with_warnings(plan, *warnings)
    wanted = _as_written(job, wanted, database.side_effects())
    with job.staged.committing(wanted) as work:
        restore_journal.end(context, source)
        return conclude(work, job, plan, timeline=job.timeline, holding=wanted, source=source)


def _masked(job: Job, like: StateReader, records: Iterator[Record]) -> Iterator[Record]:
    """Mask the database's records as a capture would. `like` is a state of that database."""
    reading = Reading(options=dict(job.source.options), keyed_by=like.extras.keyed_by)
    return incoming.masked_records(records, job.source, job.context.mask_key, reading, [])


def _as_written(job: Job, wanted: Holding, effects: Iterable[RecordChange]) -> Holding:
    """Return what the database holds, now that it has made changes of its own to `wanted`."""
    effects = list(effects)
    if not effects:
        return wanted

    blocks, state = job.staged.blocks, job.staged.reader(wanted)
    edits: dict[str, dict[str, bytes | None]] = defaultdict(dict)
    for side, is_there in ((0, False), (1, True)):
        records = filter(None, (change[side] for change in effects))
        for collection, key, value, _ in _masked(job, state, records):
            stored = stored_form(blocks, encode_record(collection, key, value))
            edits[collection][key] = stored if is_there else None
    return apply_changes(blocks, state, edits)[0]


def _merged(
    job: Job, database: LiveSource, present: StateReader, base: StateReader
) -> Merged | None:
    """Return the job's merge into `base`, or None if the job writes a whole state."""
    if job.merge is None:
        return None

    staged = job.staged
    require_current_source(job, base.holding)
    try:
        merged = job.merge(staged.blocks, base)
    except Conflict as conflict:
        if way_back := restore_journal.way_back(job.context, job.source):
            conflict.hint = (
                "An interrupted write may have left these records half written. Undo it with"
                f" `repo.restore({way_back!r})`, and run this again."
            )
        raise
    if not is_keyed_alike(job, present):
        require_same_keys(job, database, present, staged.reader(merged.holding))
    return merged


def _whole(
    job: Job, database: LiveSource, present: StateReader, notes: Translation
) -> tuple[Holding, Holding]:
    """Return what head is to hold, and the same content keyed the way that `present` is."""
    wanted = job.content._replace(originals=None)
    if is_keyed_alike(job, present):
        return wanted, wanted

    translated = as_in_database(job, database, present, notes)
    is_capture = job.staged.reader(wanted).extras.format == job.source.format
    return wanted if is_capture else translated, translated


def _refuse_losses(job: Job, database: LiveSource, changes: "_Changes", notes: Translation) -> None:
    """Raise `DataLoss` if the database cannot hold the changes.

    This also reads, and so verifies, every block that will be written.
    """
    if refusals := notes.refusals or database.refusals(changes):
        raise DataLoss("The database cannot hold this. Nothing was written.", losses=refusals)

    if notes.losses and not job.request.lossy and not job.request.dry_run:
        raise DataLoss(
            "The database cannot carry everything. Nothing was written.",
            losses=notes.losses,
            hint="`lossy=True` accepts the loss, and stores the nearest that it can hold.",
        )


def _commit_safety(job: Job, plan: Restore, present: Holding, wanted: Holding) -> Restore:
    """Commit the safety snapshot and the journal, so the write can be undone or finished."""
    context, source = job.context, job.source
    with job.staged.committing(roots.EMPTY if source.masking else present, wanted) as work:
        require(context, "create")
        require_unchanged_masking(job)
        if job.timeline:
            require_stored(context, wanted, context.store.versions.head(job.timeline))
        if not source.masking:
            plan = take_safety(work, job, plan, source, present, is_parsed=True)
        restore_journal.begin(context, source, job.command, plan.undo)
        recorded_locations.mark_named(context, source.locations)
    return plan


def _handle_failed_write(
    job: Job, error: StillframeError, plan: Restore, *, was_interrupted: bool
) -> None:
    """Add a hint to the error of a partial write, or clear the journal if nothing was written."""
    if isinstance(error, PartlyWritten):
        # The journal has the first attempt's safety snapshot, if this is not the first.
        (entry,) = (
            it for it in restore_journal.interrupted(job.context) if it.target == plan.target
        )
        way_back = "keep the first safety file"
        if entry.undo:
            way_back = f"`repo.restore({entry.undo[1]!r})` undoes it"
        error.hint = f"`repo.interrupted_restores()` says how to do what is left; {way_back}."
        outcomes.complete(error)
    elif not was_interrupted:
        # The disk that failed the write may fail this too, which must not hide the first error.
        with suppress(StorageError), transaction(job.context):
            restore_journal.end(job.context, job.source)


@dataclass(frozen=True)
class _Changes:
    """The changes to make, with the database's own ids. They can be iterated any number of times.

    `pairs` come from a merge, which knows which of several like records is which. Without them,
    records are paired by key.
    """

    present: StateReader
    wanted: StateReader
    local_id: Callable[[str, str], Any]
    pairs: Sequence[RecordChange] | None

    def __iter__(self) -> Iterator[RecordChange]:
        for old, new in self._by_key() if self.pairs is None else self.pairs:
            yield RecordChange(
                old and old._replace(local_id=self.local_id(old.collection, old.key)),
                new and new._replace(local_id=None),
            )

    def _by_key(self) -> Iterator[RecordChange]:
        blocks = self.wanted.blocks
        for collection, key, *sides in changes_between(self.present, self.wanted):
            records = (
                Record(collection, key, load_value(blocks, it)) if it else None for it in sides
            )
            yield RecordChange(*records)
