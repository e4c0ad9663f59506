"""States built straight from records, as a capture would build them."""

from typing import NamedTuple

from stillframe._merge.decisions import Decisions
from stillframe._merge.groups import group_of
from stillframe._merge.three_way import Merged
from stillframe._operations.write_back.merging import restore_part, revert_changes
from stillframe._records import roots
from stillframe._records.bulk import build_state
from stillframe._records.reader import StateReader
from stillframe._records.record import entity_record, relationship_record
from stillframe._records.rekey import rekeyed
from stillframe._records.selection import Selection
from stillframe._records.validation import _Scratch
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.registry import format_of_files
from stillframe._storage.rows import Holding


class Blocks(_Scratch):
    """Blocks in memory."""

    def __init__(self):
        super().__init__(self)

    def prefetch(self, hashes):
        pass


def state(blocks, records, *, format="csv", key=(), **extras):
    built = build_state(blocks, rekeyed(records, key, print) if key else records, None)
    extras = roots.Extras(built.incoming, built.local_ids, format, key=list(key), **extras)
    holding = Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))
    return StateReader(blocks, holding)


def node(id, local_id=None, /, *, labels=(), **properties):
    return entity_record(id, labels=labels, properties=properties, local_id=local_id)


def edge(local_id=None, ends="ab", type="R", /, **properties):
    return relationship_record(ends[0], type, ends[1], properties=properties, local_id=local_id)


def rdf_state(blocks, path, **options):
    """Read an RDF file with the real reader."""
    file = InputFile(path.name, path)
    format, reading = format_of_files([file]), Reading(options=options)
    records = list(format.read([file], reading))
    return state(blocks, records, format=format.name, layout=reading.layout, options=options)


def reverted(before, after, now, *on_conflict, resolve=None, **selection):
    """Take back, in the state `now`, what led from `before` to `after`."""
    merged = revert_changes(
        now.blocks,
        now,
        [(before.holding, after.holding)],
        selection=Selection.of(**selection),
        decisions=Decisions.of(on_conflict, resolve),
    )
    return checked(now, merged)


def restored(old, now, **selection):
    return checked(
        now, restore_part(now.blocks, now, old.holding, selection=Selection.of(**selection))
    )


def all_records(reader):
    return [record for collection in reader.state for record in reader.records(collection)]


def checked(now, merged):
    """The result is canonical, and its changes are exactly what leads to it."""
    result = StateReader(now.blocks, merged.holding)
    records = {it[:2]: it for it in all_records(now)}
    for old, _ in merged.changes:
        assert old is None or records.pop(old[:2]) == old
    held = {it[:2]: it for it in all_records(result)}
    for _, new in merged.changes:
        assert new is None or held[new[:2]] == new

    wanted = [*records.values(), *(new for _, new in merged.changes if new)]
    regrouped = (it._replace(key=group_of(*it[:2])) for it in wanted)
    built = build_state(now.blocks, regrouped, None)
    assert roots.put_state(now.blocks, built.state) == merged.holding.state
    assert (built.incoming, built.local_ids) == (result.extras.incoming, result.extras.local_ids)
    return Result(result, merged)


class Result(NamedTuple):
    reader: StateReader
    merged: Merged

    @property
    def state(self):
        return self.merged.holding.state
