"""Telling what each row of a history from before an erasure has become. No I/O."""

from collections import defaultdict
from collections.abc import Sequence

from stillframe._core.results import short_version_id, snapshot_label
from stillframe._storage.catalog import Catalog
from stillframe._storage.erasures import successors
from stillframe._storage.rows import SnapshotRow, TakingRow, VersionRow

_ROWS_SHOWN = 3


class Counterparts:
    """`versions`, `takings` and `snapshots` lead from hashes in `old` to hashes in `new`.

    What has no counterpart is the old copy's own work.
    """

    def __init__(self, old: Catalog, new: Catalog) -> None:
        self.old, self.new = old, new
        self.takings: dict[bytes, bytes] = {}
        self.snapshots: dict[bytes, bytes] = {}

        rivals = list(new.versions.values())
        if old.erasures.keys() - new.erasures.keys():
            # The old copy's own erasure has changed facts too.
            facts = {name for it in old.versions.values() for name in it.rewritten or ()}
            rivals = [it._replace(rewritten=[*facts, *(it.rewritten or ())]) for it in rivals]
        self.versions = successors(old.versions.values(), rivals)
        self._pair_takings()

    def version_pairs(self) -> list[tuple[VersionRow, VersionRow]]:
        return [(self.old.versions[a], self.new.versions[b]) for a, b in self.versions.items()]

    def snapshot_pairs(self) -> list[tuple[SnapshotRow, SnapshotRow]]:
        """Return the snapshots that neither side has purged."""
        old, new = self.old.snapshots, self.new.snapshots
        return [(old[a], new[b]) for a, b in self.snapshots.items() if a in old and b in new]

    def own_versions(self) -> list[VersionRow]:
        return [it for it in self.old.versions.values() if it.hash not in self.versions]

    def purged_snapshots(self) -> list[SnapshotRow]:
        """Return the snapshots that only the old copy has kept."""
        old, new = self.old.snapshots, self.new.snapshots
        return [old[a] for a, b in self.snapshots.items() if a in old and b not in new]

    def describe_own_work(self, *, name_them: bool = True) -> str:
        taken = (it.snapshot for it in self.old.takings.values() if it.hash not in self.takings)
        rows = [self.old.snapshots[it] for it in dict.fromkeys(taken) if it in self.old.snapshots]
        versions = [
            f"{short_version_id(it.hash)} by {it.author or 'nobody'}" for it in self.own_versions()
        ]
        kinds = {"version": versions, "snapshot": list(map(snapshot_label, rows))}
        return " and ".join(
            counted(len(names), noun) + (f" ({some_of(names)})" if name_them else "")
            for noun, names in kinds.items()
            if names
        )

    def describe_dropped(self, *, keeps_live: bool = False) -> str:
        """Count what the old copy has kept, and the new one let expire or purged."""
        versions = sum(new.expired and not old.expired for old, new in self.version_pairs())
        snapshots = sum(not keeps_live or it.deleted is not None for it in self.purged_snapshots())
        counts = {"expired version": versions, "purged snapshot": snapshots}
        return " and ".join(counted(number, noun) for noun, number in counts.items() if number)

    def _pair_takings(self) -> None:
        """Find the new taking for each old one.

        An erasure keeps a taking's time and version, and its snapshot's name where it can.
        """
        waiting: defaultdict[tuple[int, bytes | None], list[TakingRow]] = defaultdict(list)
        for taking in self.new.takings.values():
            waiting[taking.time, taking.version].append(taking)
        old_names = {row.name for row in self.old.snapshots.values()}

        def fitting(old: TakingRow, new: TakingRow) -> int:
            before, after = (
                self.old.snapshots.get(old.snapshot),
                self.new.snapshots.get(new.snapshot),
            )
            if before and after and before.name == after.name:
                return 2
            return int(not (before and after) or after.name not in old_names)

        for taking in self.old.takings.values():
            rivals = waiting[taking.time, self.versions.get(taking.version)]
            scores = [fitting(taking, it) for it in rivals]
            if any(scores):
                found = rivals.pop(scores.index(max(scores)))
                self.takings[taking.hash] = found.hash
                self.snapshots.setdefault(taking.snapshot, found.snapshot)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _ROWS_SHOWN
    return ", ".join(names[:_ROWS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
