"""The catalog of an old copy once it has followed: shared rows as they are now, then its own."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from stillframe._operations.erase.catalog_rewrite import CatalogRewrite
from stillframe._operations.erase.replacements import Replacements
from stillframe._operations.transfer.following.counterparts import Counterparts
from stillframe._storage.blocks import BlockSource
from stillframe._storage.rows import Holding, SnapshotRow, SourceRow, TakingRow, VersionRow


def shared_holdings(pairs: Counterparts) -> dict[Holding, Holding]:
    """Return what has become of each holding that both sides have kept."""
    versions = (it for it in pairs.version_pairs() if not (it[0].expired or it[1].expired))
    holdings = {old.holding: new.holding for old, new in versions}
    return holdings | {old.holding: new.holding for old, new in pairs.snapshot_pairs()}


def shared_prose(pairs: Counterparts) -> Iterator[tuple[str | None, str | None]]:
    """Yield each message and label that both sides have, as it was and as it is."""
    for old, new in pairs.version_pairs():
        yield from ((old.message, new.message), (old.thread, new.thread), (old.node, new.node))
    for before, after in pairs.snapshot_pairs():
        yield from ((before.name, after.name), (before.description, after.description))
    for a, b in pairs.takings.items():
        old_tags, new_tags = pairs.old.takings[a].tags, pairs.new.takings[b].tags
        if len(old_tags) == len(new_tags):
            yield from zip(old_tags, new_tags, strict=True)
        else:
            # Several have become one.
            changed = [it for it in new_tags if it not in old_tags] or new_tags
            yield from ((it, changed[0]) for it in old_tags if changed and it not in new_tags)


def shared_names(pairs: Counterparts) -> Iterator[tuple[str | None, str | None]]:
    """Yield each author, timeline and source that both sides have, as it was and as it is."""
    rows: list[tuple[VersionRow | TakingRow, VersionRow | TakingRow]] = [*pairs.version_pairs()]
    rows += ((pairs.old.takings[a], pairs.new.takings[b]) for a, b in pairs.takings.items())
    for old, new in rows:
        yield from ((old.author, new.author), (old.timeline, new.timeline))
        yield from zip(_texts(old.source), _texts(new.source), strict=False)


class Translation(CatalogRewrite):
    """A rewrite in which a row that has a counterpart becomes exactly that.

    A snapshot that the other side has purged stays as this side's own, if it is live here.
    """

    def __init__(
        self, pairs: Counterparts, replacements: Replacements, blocks: BlockSource
    ) -> None:
        self._pairs = pairs
        purged = pairs.purged_snapshots()
        self.dropped = {it.hash for it in purged if it.deleted is not None}
        self._kept = {it.hash for it in purged} - self.dropped

        old = pairs.old
        expired = {a.hash: a._replace(expired=True) for a, b in pairs.version_pairs() if b.expired}
        snapshots = {hash: row for hash, row in old.snapshots.items() if hash not in self.dropped}
        old = replace(old, versions=old.versions | expired, snapshots=snapshots)
        super().__init__(old, replacements, blocks)

    def _snapshot_names(self) -> dict[bytes, str | None]:
        """Enter the new hashes that are known in advance, since a rewrite calls this first."""
        pairs = self._pairs
        snapshots = {a: b for a, b in pairs.snapshots.items() if a not in self._kept}
        takings = {
            a: b for a, b in pairs.takings.items() if pairs.old.takings[a].snapshot in snapshots
        }
        for old, new in (*pairs.versions.items(), *snapshots.items(), *takings.items()):
            self.ids.add(old, new)
        for before, after in shared_prose(pairs):
            if before and after and self.reworded.get(before, before) == before:
                self.reworded[before] = after

        names = {old.hash: new.name for old, new in pairs.snapshot_pairs()}
        return super()._snapshot_names() | names

    def _add_version(self, old: VersionRow) -> None:
        if old.hash not in self._pairs.versions:
            super()._add_version(old)
            return

        new = self._pairs.new.versions[self._pairs.versions[old.hash]]
        self.new.versions.setdefault(new.hash, new._replace(expired=old.expired))
        if old.expired and old.holding not in self.replacements.holdings:
            self.ids.add(old.holding.state, new.holding.state)
        if old.thread and new.thread:
            # A thread's reads are noted under the hash of its id.
            self.ids.add(*(sha256(it.encode()).digest() for it in (old.thread, new.thread)))

    def _add_snapshot(self, old: SnapshotRow, name: str | None) -> None:
        new = self._pairs.new.snapshots.get(self._pairs.snapshots.get(old.hash, b""))
        super()._add_snapshot(old, name)
        if new:
            row = self.new.snapshots[new.hash]
            self.new.snapshots[new.hash] = row._replace(description=new.description)

    def _add_takings(self) -> None:
        pairs, old = self._pairs, self.old
        own = {
            hash: it
            for hash, it in old.takings.items()
            if hash not in pairs.takings or it.snapshot in self._kept
        }
        self.old = replace(old, takings=own)
        super()._add_takings()
        self.old = old

        rewritten = dict(self.new.takings)
        self.new.takings.clear()
        for hash in old.takings:
            if hash in pairs.takings:
                self.new.takings[pairs.takings[hash]] = pairs.new.takings[pairs.takings[hash]]
            if hash in own:
                self.new.takings[self.ids[hash]] = rewritten[self.ids[hash]]


def _texts(source: SourceRow | None) -> list[str]:
    return [*source.locations, *source.key, *(it for _, it in source.options)] if source else []
