"""A remote's catalog, as numbered entries that are written once and not changed.

Creating the next number is the only commit, so of two pushes at once one loses and starts again.
Entry n repeats the entries after n with its lowest set bit cleared: 12 holds 9 to 12, and follows
8, which holds 1 to 8. So a reader needs one entry for each set bit of the newest number. Those
entries are the chain.

After an erasure the log starts anew, with an entry that holds the whole catalog and counts as 1 in
that scheme. The entries before it are then emptied. Their names stay taken, so that a push which
read the old log still loses its race.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import ormsgpack
import zstandard

from stillframe._errors import LimitExceeded, SnapshotCorrupted
from stillframe._storage.allowance import Allowance, Overgrown
from stillframe._storage.blocks import HASH_BYTES
from stillframe._storage.catalog import Catalog, NeedsWholeCatalog
from stillframe._storage.remote.log_rows import LogRows
from stillframe._storage.remote.marker import add_features, required_features
from stillframe._storage.remote.objects import Objects, Tampered
from stillframe._storage.remote.packs import Listing

# A push gets one number of the log for this many bytes of its rows. See `_make_room`.
BYTES_PER_NUMBER = 128 * 1024
_MAX_NUMBERS = 256

_FOLDER = "log"
_NUMBER = re.compile("[0-9]{12}")
_MAX_ENTRY_BYTES = 2 * 1024 * 1024 * 1024
_MALFORMED = (zstandard.ZstdError, ValueError, TypeError, LookupError, AttributeError)


class Link(NamedTuple):
    """An entry of the chain. `first` is the number at which its log starts.

    `stamp` is the one that its object had when it was last seen to match `hash`.
    """

    number: int
    first: int
    hash: bytes
    stamp: bytes | None = None


class RemoteLog:
    """`catalog` and `packs` hold what the log held when it was opened.

    Given the chain of an earlier moment as `since`, they hold only what has changed since, and the
    entries that are still the same are not read. If the log has not simply grown from that chain,
    `NeedsWholeCatalog` is raised.
    """

    def __init__(
        self, objects: Objects, place: str, allowance: Allowance, since: Sequence[Link] = ()
    ) -> None:
        self._objects = objects
        self._allowance = allowance
        self._place = place
        self._rows: dict[int, LogRows] = {}

        self._sizes = _sizes(objects)
        self.newest = max(self._sizes, default=0)
        # A feature is listed before the entry that uses it, so it is looked for afterwards.
        features = required_features(objects, place)
        self._chain = self._read_chain(since)
        self._first = self._chain[-1].first if self._chain else 1
        self.superseded = [it for it, size in self._sizes.items() if it < self._first and size]

        rows = self._combined(it for it in self._chain if it not in since)
        if repeated := [it for it in since if it not in self._chain]:
            earlier = self._combined(repeated)
            if not rows.repeats(earlier) or self._first != repeated[0].first:
                raise NeedsWholeCatalog
            rows = rows.changes_since(earlier)

        self.catalog, self.packs = self._decoded(rows), rows.packs
        self.catalog.features.update(features)

    def chain(self) -> list[Link] | None:
        """Return the chain, for a later `since`, or None if an appended entry is not as written."""
        links = []
        for link in self._chain:
            if link.stamp is None:
                stamp = self._objects.stamp(_name(link.number))
                try:
                    self._frame(link.number, link.hash)
                except SnapshotCorrupted:
                    return None
                links.append(link._replace(stamp=stamp))
            else:
                links.append(link)
        return links

    def unread_bytes(self) -> int:
        """Return how much `all_packs` would have to download."""
        unread = (it.number for it in self._chain if it.number not in self._rows)
        return sum(self._sizes.get(number, 0) for number in unread)

    def all_packs(self) -> dict[str, Listing]:
        """Return the listings of the whole chain, even those from before `since`."""
        return {name: it for link in self._chain for name, it in self._rows_of(link).packs.items()}

    def start_anew(self) -> None:
        """Make the next entry the first. Nothing is written until that is appended."""
        self._first, self._chain = self.newest + 1, []
        self.catalog, self.packs = Catalog(), {}

    def is_outdated(self) -> bool:
        return max(_sizes(self._objects), default=0) != self.newest

    def empty_superseded(self) -> None:
        for number in self.superseded:
            self._objects.put(_name(number), b"")
        self._objects.remove_unfinished(_FOLDER)
        self.superseded = []

    def append(self, changes: Catalog, packs: Mapping[str, Listing]) -> bool:
        """Commit changes. Return False if someone else has done so since the log was read."""
        add_features(self._objects, changes.features)
        rows = LogRows.of(changes, packs)
        return self._make_room(rows.size_bytes()) and self._add_entry(rows)

    def _make_room(self, size_bytes: int) -> bool:
        """Add entries that change nothing, so that a large one gets a round number.

        As entry 1, it would be copied into entries 2, 4, 8 and so on. As entry 256, it is left
        alone until 512. No number can be skipped, since a concurrent push might take it.
        """
        if self._first > 1 and not self._chain:
            return True  # The entry that replaces a log must be its first.

        numbers = 1
        while numbers < _MAX_NUMBERS and 2 * numbers * BYTES_PER_NUMBER <= size_bytes:
            numbers *= 2
        while _count(self.newest + 1, self._first) % numbers:
            if not self._add_entry(LogRows()):
                return False
        return True

    def _add_entry(self, changes: LogRows) -> bool:
        number, first = self.newest + 1, self._first
        kept = [it for it in self._chain if it.number <= _followed(number, first)]
        repeated = self._chain[len(kept) :]
        rows = LogRows.combined([*map(self._rows_of, repeated), changes])

        facts = rows.facts() | {"number": number, "follows": kept[-1].hash if kept else None}
        if first > 1:
            facts["first"] = first
        plain = ormsgpack.packb(facts, option=ormsgpack.OPT_SORT_KEYS)
        if len(plain) > _MAX_ENTRY_BYTES:
            raise LimitExceeded(f"The catalog of {self._place} would be over 2 GiB.")

        frame = zstandard.compress(plain)
        hash = sha256(frame).digest()
        if not self._objects.create(_name(number), hash + frame):
            return False

        for link in repeated:
            del self._rows[link.number]
        self._rows[number] = rows
        self.newest, self._chain = number, [*kept, Link(number, first, hash)]
        return True

    def _read_chain(self, since: Sequence[Link]) -> list[Link]:
        """Go back from the newest entry, until the chain ends or meets a known one."""
        if any(self._objects.stamp(_name(it.number)) != it.stamp for it in since):
            raise NeedsWholeCatalog

        known = {it.number: place for place, it in enumerate(since)}
        chain: list[Link] = []
        number, expected = self.newest, None
        while number and number not in known:
            # Taken first, so that a change during the read makes the stamp the stale one.
            stamp = self._objects.stamp(_name(number))
            link, expected = self._read(number, expected)
            chain.insert(0, link._replace(stamp=stamp))
            number = _followed(number, link.first)

        if not number:
            return chain
        if chain and expected != since[known[number]].hash:
            raise NeedsWholeCatalog
        return [*since[: known[number] + 1], *chain]

    def _combined(self, links: Iterable[Link]) -> LogRows:
        return LogRows.combined(map(self._rows_of, links))

    def _rows_of(self, link: Link) -> LogRows:
        if link.number not in self._rows:
            self._read(link.number, link.hash)
        return self._rows[link.number]

    def _read(self, number: int, expected: bytes | None) -> tuple[Link, Any]:
        """Keep an entry's rows. Return its link, and the hash of the entry that it follows."""
        hash, frame = self._frame(number, expected)
        try:
            size_bytes = zstandard.frame_content_size(frame)
            if not 0 <= size_bytes <= _MAX_ENTRY_BYTES:
                raise ValueError("impossible size")
            self._allowance.require_small_catalog(size_bytes, len(frame))

            facts = ormsgpack.unpackb(zstandard.decompress(frame))
            if facts["number"] != number:
                raise ValueError("another entry's number")
            first = facts.get("first", 1)
            if type(first) is not int or not 1 <= first <= number:
                raise ValueError("impossible start")
            self._rows[number] = LogRows.from_facts(facts)
            return Link(number, first, hash), facts["follows"]
        except Overgrown:
            raise
        except (SnapshotCorrupted, *_MALFORMED) as error:
            raise self._damaged(number, "cannot be decoded") from error

    def _frame(self, number: int, expected: bytes | None) -> tuple[bytes, bytes]:
        """Return an entry's hash and its compressed content, after checking that they match."""
        try:
            data = self._objects.get(_name(number))
        except Tampered as error:
            raise self._damaged(number, str(error)) from None
        if data is None:
            raise self._damaged(number, "is missing")

        hash, frame = data[:HASH_BYTES], data[HASH_BYTES:]
        if sha256(frame).digest() != hash or expected not in (None, hash):
            raise self._damaged(number, "does not match its hash")
        return hash, frame

    def _decoded(self, rows: LogRows) -> Catalog:
        try:
            return rows.catalog()
        except (SnapshotCorrupted, *_MALFORMED) as error:
            numbers = (number for number in sorted(self._rows) if not _decodes(self._rows[number]))
            raise self._damaged(next(numbers), "cannot be decoded") from error

    def _damaged(self, number: int, what: str) -> SnapshotCorrupted:
        return SnapshotCorrupted(
            f"The remote {self._place} is damaged: {_name(number)} {what}. Nothing was changed.",
            hint="Moving that file and any later ones away returns it to the push before.",
        )


def _decodes(rows: LogRows) -> bool:
    try:
        rows.catalog()
    except (SnapshotCorrupted, *_MALFORMED):
        return False
    return True


def _name(number: int) -> str:
    return f"{_FOLDER}/{number:012}"


def _sizes(objects: Objects) -> dict[int, int]:
    return {int(it): size for it, size in objects.sizes(_FOLDER).items() if _NUMBER.fullmatch(it)}


def _count(number: int, first: int) -> int:
    """Return an entry's place in a log that starts at `first`, counted from 1."""
    return number - first + 1


def _followed(number: int, first: int) -> int:
    """Return the number of the entry that one follows, or 0 if it follows none."""
    count = _count(number, first)
    followed = count & (count - 1)
    return followed and followed + first - 1
