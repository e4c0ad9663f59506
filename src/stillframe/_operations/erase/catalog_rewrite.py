"""Working out the catalog that some replacements lead to. Nothing is written here.

Every version, snapshot and taking keeps its time and its place. One whose content, words or
parents change gets a new hash, and whatever named the old hash then names the new one.
"""

from dataclasses import replace
from functools import partial
from hashlib import sha256

from stillframe._core.results import snapshot_hash
from stillframe._errors import Conflict
from stillframe._limits import MAX_TEXT_CHARACTERS
from stillframe._operations.erase.replacements import NewIds, Replacements
from stillframe._records.changes import Tally, tally_between
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY, load_state
from stillframe._storage.blocks import BlockSource
from stillframe._storage.catalog import Catalog
from stillframe._storage.erasures import differing_facts
from stillframe._storage.rows import (
    DIGEST_BYTES,
    Holding,
    SnapshotRow,
    SourceRow,
    VersionRow,
    split_reads,
)
from stillframe._storage.snapshots import taking_body
from stillframe._storage.versions import version_body

# What an expired version holds after an erasure. It cannot be searched, so its own hashes might
# be those of what was erased.
NO_CONTENT = Holding(sha256(b"expired before an erasure").digest())

# A restore and a revert end their messages with this, and then a name or an earlier message.
_BEFORE_QUOTE = ": "


class CatalogRewrite:
    """`new` is the rewritten catalog, and `ids` leads from the old hashes to those in it.

    `blocks` must be able to read the old holdings and the new ones. `reworded` has the new form of
    each text that changed, by its old form.
    """

    def __init__(self, old: Catalog, replacements: Replacements, blocks: BlockSource) -> None:
        self.old, self.replacements = old, replacements
        self.new = Catalog(features=old.features)
        self.ids = NewIds()
        self.reworded: dict[str, str] = {}
        self._blocks = blocks

        for before, after in replacements.holdings.items():
            for root, new_root in zip(before, after, strict=True):
                if root:
                    self.ids.add(root, new_root or NO_CONTENT.state)

        # Messages name snapshots and earlier versions, so those get their hashes first.
        names = self._snapshot_names()
        self._number_purged_snapshots()
        for version in old.versions.values():
            self._add_version(version)
        for row in old.snapshots.values():
            self._add_snapshot(row, names[row.hash])
        self._add_takings()
        self._add_heads()

    def prose(self, text: str, version: bytes | None = None) -> str:
        """Return a message or a label after the erasure.

        If it quotes an earlier message, the quote gets the new form of that message.
        """
        if version is None and text in self.reworded:
            return self.reworded[text]

        start, *quoted = text.split(_BEFORE_QUOTE)
        for count in range(len(quoted)):
            if (quote := self.reworded.get(_BEFORE_QUOTE.join(quoted[count:]))) is not None:
                quoted[count:] = [quote]
                break

        with_ids = self.ids.in_text(_BEFORE_QUOTE.join([start, *quoted]))
        new = self.replacements.prose(with_ids, version)
        if new != self.ids.in_text(text):
            self.reworded[text] = new
        return new

    def name(self, text: str | None) -> str | None:
        return text and self.replacements.name(text)

    def _holding(self, holding: Holding) -> Holding:
        return self.replacements.holdings.get(holding, holding)

    def _snapshot_names(self) -> dict[bytes, str | None]:
        """Return each snapshot's name, and give it its hash. Names that differed still differ."""
        rows = self.old.snapshots.values()
        taken = {row.name for row in rows}
        names: dict[str | None, str | None] = {None: None}
        for row in rows:
            if row.name and row.name not in names:
                name = stem = self.prose(row.name, row.version)
                copy = 1
                while name != row.name and name in taken:
                    copy += 1
                    name = self.reworded[row.name] = f"{stem}-{copy}"
                taken.add(name)
                names[row.name] = name
            self.ids.add(row.hash, snapshot_hash(self._holding(row.holding), names[row.name]))
        return {row.hash: names[row.name] for row in rows}

    def _number_purged_snapshots(self) -> None:
        """Give each purged snapshot a new hash that stands for no content.

        Nothing is known of it but its old hash, which may cover what is erased.
        """
        for number, taking in enumerate(self.old.takings.values()):
            if taking.snapshot not in self.old.snapshots:
                self.ids.add(
                    taking.snapshot, sha256(b"purged %d %d" % (number, taking.time)).digest()
                )

    def _add_version(self, old: VersionRow) -> None:
        prose = partial(self.prose, version=old.hash)
        reads = (self.replacements.reads.get(it, it) for it in split_reads(old.reads))
        new = old._replace(
            holding=NO_CONTENT if old.expired else self._holding(old.holding),
            parents=tuple(dict.fromkeys(self.ids[it] for it in old.parents)),
            timeline=self.name(old.timeline),
            author=self.name(old.author),
            message=prose(old.message),
            source=self._source(old.source),
            thread=old.thread and prose(old.thread),
            node=old.node and prose(old.node),
            reads=b"".join(filter(None, reads)) or None,
            unknown=self.ids.in_value(old.unknown, prose),
        )
        new = new._replace(**self._tally(old, new)._asdict())
        rewritten = differing_facts(old, new).union(old.rewritten or ())
        new = new._replace(rewritten=sorted(rewritten) or None)

        hash = version_body(new)[1]
        self.ids.add(old.hash, hash)
        self.new.versions.setdefault(hash, new._replace(hash=hash))
        if old.expired and old.holding not in self.replacements.holdings:
            self.ids.add(old.holding.state, NO_CONTENT.state)
        if old.thread and new.thread:
            # A thread's reads are noted under the hash of its id.
            self.ids.add(*(sha256(it.encode()).digest() for it in (old.thread, new.thread)))

    def _tally(self, old: VersionRow, new: VersionRow) -> Tally:
        """Return the counts and the digests of the keys that a version now changes."""
        parent = self.old.versions[old.parents[0]] if old.parents else None
        if old.expired or (parent and parent.expired):
            changes = old.changes and {self.name(it) or it: n for it, n in old.changes.items()}
            return Tally(changes, None)

        known = Tally(old.changes, old.touched)
        base = self._holding(parent.holding) if parent else None
        is_same = new.holding.state == old.holding.state and (
            parent is None or base is None or base.state == parent.holding.state
        )
        if is_same or known == Tally():
            return known

        before = StateReader(self._blocks, base or EMPTY)
        tally = tally_between(before, StateReader(self._blocks, new.holding))
        is_as_known = tally.changes == known.changes and _digests(tally) == _digests(known)
        return known if is_as_known else tally

    def _source(self, source: SourceRow | None) -> SourceRow | None:
        name = self.replacements.name
        return source and source._replace(
            locations=tuple(map(name, source.locations)),
            key=tuple(map(name, source.key)),
            options=tuple((option, name(value)) for option, value in source.options),
            unknown=self.ids.in_value(source.unknown, name),
        )

    def _tags(self, tags: tuple[str, ...], version: bytes) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.prose(tag, version) for tag in tags))

    def _add_snapshot(self, old: SnapshotRow, name: str | None) -> None:
        hash, holding = self.ids[old.hash], self._holding(old.holding)
        parent = old.parent and self.ids[old.parent]
        new = old._replace(
            hash=hash,
            holding=holding,
            name=name,
            description=old.description and self.prose(old.description, old.version),
            tags=self._tags(old.tags, old.version),
            version=self.ids[old.version],
            parent=None if parent == hash else parent,
            author=self.name(old.author),
            unknown=self.ids.in_value(old.unknown, self.prose),
        )
        if holding.state != old.holding.state:
            state = load_state(self._blocks, holding.state)
            new = new._replace(
                counts={collection: tree.records for collection, tree in state.items()},
                size_bytes=sum(tree.size_bytes for tree in state.values()),
            )
        twin = self.new.snapshots.get(hash)
        self.new.snapshots[hash] = _joined(twin, new) if twin else new

    def _add_takings(self) -> None:
        for old in self.old.takings.values():
            snapshot = self.old.snapshots.get(old.snapshot)
            new = old._replace(
                snapshot=self.ids[old.snapshot],
                version=self.ids[old.version],
                timeline=self.name(old.timeline),
                source=self._source(old.source),
                tags=self._tags(old.tags, snapshot.version if snapshot else old.version),
                author=self.name(old.author),
                previous=old.previous and self.ids[old.previous],
                unknown=self.ids.in_value(old.unknown, self.prose),
            )
            hash = taking_body(new)[1]
            self.ids.add(old.hash, hash)
            self.new.takings.setdefault(hash, new._replace(hash=hash))

    def _add_heads(self) -> None:
        old, name = self.old, self.replacements.name
        timelines = {*old.heads, *(timeline for timeline, _ in old.deleted_heads)}
        if len(set(map(name, timelines))) < len(timelines):
            raise Conflict(
                "Two timelines would get the same name. Nothing was erased.",
                hint="Erase the whole name of one of them first.",
            )
        self.new = replace(
            self.new,
            heads={name(it): self.ids[head] for it, head in old.heads.items()},
            deleted_heads={
                (name(it), self.ids[head]): time for (it, head), time in old.deleted_heads.items()
            },
        )


def _digests(tally: Tally) -> list[bytes] | None:
    if (touched := tally.touched) is None:
        return None
    return sorted(touched[at : at + DIGEST_BYTES] for at in range(0, len(touched), DIGEST_BYTES))


def _joined(first: SnapshotRow, second: SnapshotRow) -> SnapshotRow:
    """Return the one snapshot that two become if they differed only in what is erased."""
    descriptions = dict.fromkeys(filter(None, (first.description, second.description)))
    return first._replace(
        description="\n".join(descriptions)[:MAX_TEXT_CHARACTERS] or None,
        tags=tuple(dict.fromkeys((*first.tags, *second.tags))),
        is_safety=first.is_safety and second.is_safety,
        pinned=first.pinned or second.pinned,
        deleted=max(first.deleted, second.deleted) if first.deleted and second.deleted else None,
    )
