"""Walking back through history, from each version that is still kept to the one before it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from stillframe._core.context import Context, holding_of
from stillframe._records.reader import StateReader
from stillframe._storage.rows import VersionRow


class HistoryStep(NamedTuple):
    """Two neighbouring versions. `has_gap` says that some which matter have expired in between."""

    earlier: VersionRow | None
    later: VersionRow
    has_gap: bool

    def states(self, context: Context) -> tuple[StateReader, StateReader]:
        """Return the earlier state, which is empty before the first version, and the later one."""
        return context.reader(holding_of(self.earlier)), context.reader(self.later.holding)


def steps_back(
    context: Context, head: VersionRow, matters: Callable[[VersionRow], bool]
) -> Iterator[HistoryStep]:
    """Yield the steps that have a version which matters, newest first. No state is opened."""
    later: VersionRow | None = None
    later_matters = has_gap = False

    for version in context.store.versions.ancestry(head):
        if version.expired and later:
            has_gap = has_gap or matters(version)
            continue

        if later and (later_matters or has_gap):
            yield HistoryStep(version, later, has_gap)
        later, later_matters, has_gap = version, matters(version), False

    if later and (later_matters or has_gap):
        yield HistoryStep(None, later, has_gap)


def changed_collection(version: VersionRow, collection: str) -> bool:
    """Return whether a version changed a collection, or may have."""
    return version.changes is None or collection in version.changes
