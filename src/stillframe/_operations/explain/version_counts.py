"""The counts of what a version changed, as a diff with its parent gives them.

A version stores counts that pair records by key, and they are part of its hash. Where repeated
records were renumbered, those are too high, so they are counted again when the version is read.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from stillframe._core.context import Context
from stillframe._core.results import Version, version_of
from stillframe._errors import SnapshotCorrupted
from stillframe._operations.explain.all_changes import all_changes
from stillframe._records.changes import MODIFIED
from stillframe._records.reader import StateReader
from stillframe._sources import additions
from stillframe._storage.rows import VersionRow

# A state that a restore wrote does not say whether it has repeats, so few changes are recounted.
_MAX_ALWAYS_RECOUNTED = 256


class VersionCounter:
    """Gives the versions of one listing their true counts."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._is_only_edited: dict[str | None, bool] = {}

    def version(self, row: VersionRow) -> Version:
        """Return a version with true counts, or with its stored ones if it cannot be read."""
        if not row.source and self._is_only_edited.get(row.timeline):
            return version_of(row)

        counts = row.changes or {}
        if row.parents and not row.expired and any(map(_could_be_renumbering, counts.values())):
            with suppress(SnapshotCorrupted):
                if row.source or not self._was_never_captured(row):
                    row = row._replace(changes=self._recounted(row, counts))
        return version_of(row)

    def _was_never_captured(self, row: VersionRow) -> bool:
        """Return whether a version's timeline has only been edited, and so cannot have repeats.

        Only a capture makes repeats, and a fork of one keeps its format.
        """
        if row.timeline not in self._is_only_edited:
            format = self._context.reader(row.holding).extras.format
            self._is_only_edited[row.timeline] = format is None
        return self._is_only_edited[row.timeline]

    def _recounted(self, row: VersionRow, counts: dict[str, list[int]]) -> dict[str, list[int]]:
        context = self._context
        parent = context.store.versions.require(row.parents[0])
        if parent.expired:
            return counts

        old, new = context.reader(parent.holding), context.reader(row.holding)
        doubtful = doubtful_collections(old, new, counts, is_captured=row.source is not None)
        unread = [*additions.missing_from(old), *additions.missing_from(new)]
        doubtful = [name for name in doubtful if not any(it.has_collection(name) for it in unread)]
        counts = counts | {name: _count(old, new, name) for name in doubtful}
        return {name: counted for name, counted in counts.items() if any(counted)}


def counted_version(context: Context, row: VersionRow) -> Version:
    """Return a single version with its true counts."""
    return VersionCounter(context).version(row)


def doubtful_collections(
    old: StateReader,
    new: StateReader,
    counts: Mapping[str, Sequence[int]],
    *,
    is_captured: bool = True,
) -> list[str]:
    """Return the collections whose counts by key may take a renumbering for changes."""
    return [
        name
        for name, counted in counts.items()
        if _could_be_renumbering(counted)
        and (
            (is_captured and sum(counted) <= _MAX_ALWAYS_RECOUNTED)
            or old.was_read_with_repeats(name)
            or new.was_read_with_repeats(name)
        )
    ]


def _could_be_renumbering(counts: Sequence[int]) -> bool:
    """Return whether counts could include a repeated record that only got another number.

    Such a record takes over another's key, so at least two keys change, one of them by an edit.
    """
    return counts[MODIFIED] > 0 and sum(counts) > 1


def _count(old: StateReader, new: StateReader, collection: str) -> list[int]:
    counts = [0, 0, 0]
    for change in all_changes(old, new, collection):
        counts[change.kind] += 1
    return counts
