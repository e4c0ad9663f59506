"""`status`: comparing a source with head, and storing nothing."""

from collections.abc import Sequence

from stillframe._core import refs
from stillframe._core.context import Context, holding_of
from stillframe._core.staged_work import Staged
from stillframe._operations.capture.capture import file_name, read_source
from stillframe._operations.capture.source_choice import (
    Location,
    ReadOptions,
    choose_source,
    comparable_with,
)
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.explain.diffs import Diff
from stillframe._records.selection import Selection
from stillframe._sources.stored_hints import as_shown
from stillframe._storage.rows import Holding


def status(
    context: Context,
    locations: Sequence[Location],
    ignore: Sequence[str],
    selection: Selection,
    against: Holding | None = None,
) -> Diff:
    """Compare head, or else the state `against`, with a source as it is now."""
    head = context.store.versions.head(context.timeline) if locations else refs.head_of(context)
    last = head.source if head else None
    source = choose_source(context, locations, ReadOptions(), last)
    if last and locations:
        source = comparable_with(context, source, last)._replace(key=last.key)

    staged = Staged(context)
    reader = SourceReader(context, staged, source, head)
    holding, _ = read_source(reader, salvage=False, like=last)
    return Diff(
        staged.reader(against or holding_of(head)),
        staged.reader(holding),
        ignore=ignore,
        selection=selection,
        file_name=file_name(source),
        notes=left_out(staged),
    )


def left_out(staged: Staged) -> list[str]:
    """Return the warnings about files that were not read, which a diff cannot call unchanged."""
    return [as_shown(it) for it in dict.fromkeys(staged.warnings) if it.startswith("Left out")]
