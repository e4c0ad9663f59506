"""Giving a state the keys that a live database would, if it came from elsewhere."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stillframe._errors import Conflict
from stillframe._operations.write_back.job import Job
from stillframe._records import roots
from stillframe._records.bulk import build_state
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record
from stillframe._sources.live.interface import LiveSource, Translation
from stillframe._storage.rows import Holding


def is_keyed_alike(job: Job, present: StateReader) -> bool:
    extras = job.staged.reader(job.content).extras
    return (extras.format, extras.keyed_by) == (job.source.format, present.extras.keyed_by)


def require_same_keys(
    job: Job, database: LiveSource, present: StateReader, merged: StateReader
) -> None:
    """Raise `Conflict` if the database would now give the origin's entities other keys."""
    keeps_graph = all(merged.root(it) == present.root(it) for it in (ENTITIES, RELATIONSHIPS))
    if keeps_graph and job.request.action == "restore":
        return

    origin = job.staged.reader(job.content)
    translated = job.staged.reader(as_in_database(job, database, present, Translation()))
    if translated.root(ENTITIES) != origin.root(ENTITIES):
        raise Conflict(
            f"{job.origin.label} and the database are keyed differently (by"
            f" {origin.extras.keyed_by or 'id'} and by {present.extras.keyed_by}), so their"
            " records cannot be merged. Nothing was changed.",
            hint="Restore the whole snapshot, or first only its constraints.",
        )


def as_in_database(
    job: Job, database: LiveSource, present: StateReader, notes: Translation
) -> Holding:
    """Return the job's content as the database would give it back."""
    blocks, origin = job.staged.blocks, job.staged.reader(job.content)
    is_capture = origin.extras.format == job.source.format
    records = database.translate(_PlainContent(origin), notes, is_capture=is_capture)
    built = build_state(blocks, records, present)

    extras = replace(present.extras, incoming=built.incoming, local_ids={}, warnings=[])
    extras = replace(extras, masking=origin.extras.masking)
    return Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))


class _PlainContent:
    """A state as a writer's `Content`, with no layout, options or local ids."""

    def __init__(self, reader: StateReader) -> None:
        self._reader = reader
        self.counts = {name: tree.records for name, tree in reader.state.items()}
        self.layout: Mapping[str, Any] = {}
        self.options: Mapping[str, str] = {}

    def records(self, collection: str) -> Iterator[Record]:
        return (Record(collection, key, value) for key, value in self._reader.items(collection))
