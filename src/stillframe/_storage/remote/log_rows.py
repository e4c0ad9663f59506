"""What an entry of a remote's log holds, with its rows still encoded.

Entries repeat earlier ones, and copying a row costs far less than decoding and encoding it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar

from stillframe._storage.catalog import Catalog
from stillframe._storage.remote.packs import Listing
from stillframe._storage.snapshots import (
    load_snapshot_body,
    load_taking,
    snapshot_body,
    snapshot_hash_in,
    taking_body,
)
from stillframe._storage.versions import load_version, version_body

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class LogRows:
    """`versions` says by each body whether it has expired. `snapshots` has the bodies by hash.

    `takings` is an ordered set of bodies. The other fields are those of a `Catalog`.
    """

    versions: dict[bytes, bool] = field(default_factory=dict)
    takings: dict[bytes, None] = field(default_factory=dict)
    snapshots: dict[bytes, bytes] = field(default_factory=dict)
    heads: dict[str, bytes] = field(default_factory=dict)
    deleted_heads: dict[tuple[str, bytes], int] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    erasures: dict[bytes, int] = field(default_factory=dict)
    packs: dict[str, Listing] = field(default_factory=dict)

    @classmethod
    def of(cls, changes: Catalog, packs: Mapping[str, Listing]) -> LogRows:
        return cls(
            {version_body(it)[0]: it.expired for it in changes.versions.values()},
            {taking_body(it)[0]: None for it in changes.takings.values()},
            {hash: snapshot_body(it)[0] for hash, it in changes.snapshots.items()},
            changes.heads,
            changes.deleted_heads,
            changes.dropped,
            changes.erasures,
            dict(packs),
        )

    @classmethod
    def from_facts(cls, facts: Any) -> LogRows:
        """Read an entry's map. One that is malformed raises whatever it runs into."""
        return cls(
            {body: bool(expired) for body, expired in facts["versions"]},
            dict.fromkeys(facts["takings"]),
            {snapshot_hash_in(body): body for body in facts["snapshots"]},
            dict(facts["heads"]),
            {(name, head): time for name, head, time in facts.get("deleted_heads", ())},
            set(facts.get("dropped", ())),
            dict(facts.get("erasures", ())),
            {name: _listing(*listing) for name, listing in facts["packs"].items()},
        )

    @classmethod
    def combined(cls, parts: Iterable[LogRows]) -> LogRows:
        """Apply some entries, oldest first. Later values replace earlier ones."""
        rows = cls()
        for part in parts:
            rows.versions.update(part.versions)
            rows.takings.update(part.takings)
            rows.snapshots.update(part.snapshots)
            for name in part.dropped:
                rows.heads.pop(name, None)
            rows.heads.update(part.heads)
            rows.deleted_heads.update(part.deleted_heads)
            rows.dropped.update(part.dropped)
            rows.erasures.update(part.erasures)
            rows.packs.update(part.packs)
        return rows

    def facts(self) -> dict[str, Any]:
        """Return the rows as the keys of an entry's map."""
        facts: dict[str, Any] = {
            "versions": list(self.versions.items()),
            "heads": self.heads,
            "takings": list(self.takings),
            "snapshots": list(self.snapshots.values()),
            "packs": {name: list(listing) for name, listing in self.packs.items()},
        }
        if self.deleted_heads:
            facts["deleted_heads"] = [[*end, time] for end, time in self.deleted_heads.items()]
            facts["dropped"] = sorted(self.dropped)
        if self.erasures:
            facts["erasures"] = [list(it) for it in self.erasures.items()]
        return facts

    def catalog(self) -> Catalog:
        """Decode the rows."""
        versions = (
            load_version(sha256(body).digest(), body)._replace(expired=expired)
            for body, expired in self.versions.items()
        )
        takings = (load_taking(body, sha256(body).digest()) for body in self.takings)
        snapshots = map(load_snapshot_body, self.snapshots.values())
        return Catalog(
            {row.hash: row for row in versions},
            dict(self.heads),
            {row.hash: row for row in takings},
            {row.hash: row for row in snapshots},
            deleted_heads=dict(self.deleted_heads),
            dropped=set(self.dropped),
            erasures=dict(self.erasures),
        )

    def size_bytes(self) -> int:
        """Return roughly how large an entry of these rows is before compression."""
        listings = (it.hashes for it in self.packs.values())
        parts = (self.versions, self.takings, self.snapshots.values(), listings)
        return sum(sum(map(len, part)) for part in parts)

    def repeats(self, earlier: LogRows) -> bool:
        """Return whether each row of `earlier` is here too, though it may have changed since."""
        return (
            self.versions.keys() >= earlier.versions.keys()
            and self.takings.keys() >= earlier.takings.keys()
            and self.snapshots.keys() >= earlier.snapshots.keys()
            and self.heads.keys() | self.dropped >= earlier.heads.keys()
            and self.deleted_heads.keys() >= earlier.deleted_heads.keys()
            and self.dropped >= earlier.dropped
            and self.erasures.keys() >= earlier.erasures.keys()
            and self.packs.keys() >= earlier.packs.keys()
        )

    def changes_since(self, earlier: LogRows) -> LogRows:
        """Return the rows that are new or changed, given earlier ones that these repeat."""
        return LogRows(
            _changed(self.versions, earlier.versions),
            _changed(self.takings, earlier.takings),
            _changed(self.snapshots, earlier.snapshots),
            _changed(self.heads, earlier.heads),
            _changed(self.deleted_heads, earlier.deleted_heads),
            (self.dropped - earlier.dropped) | (earlier.heads.keys() - self.heads.keys()),
            _changed(self.erasures, earlier.erasures),
            _changed(self.packs, earlier.packs),
        )


def _changed(new: dict[_Key, _Value], old: dict[_Key, _Value]) -> dict[_Key, _Value]:
    return {key: value for key, value in new.items() if key not in old or old[key] != value}


def _listing(size_bytes: Any, hashes: Any) -> Listing:
    if not isinstance(hashes, bytes):
        raise TypeError("hashes are bytes")
    return Listing(size_bytes, hashes)
