"""Checking whether an id, in any version, repeats a field that is masked for readers.

The same id appears in other versions, and in the relationships and claims that refer to it. So if
one version leaks, ids are masked in the whole repository.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stillframe._errors import SnapshotCorrupted, StillframeError
from stillframe._masking.id_leaks import IdLeak
from stillframe._masking.rules import recorded
from stillframe._masking.settings import CHECKED, TOPIC
from stillframe._masking.states import record_masker
from stillframe._masking.values import ValueMasker
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.roots import EMPTY
from stillframe._records.stored import load_value
from stillframe._storage.audit import AuditRow
from stillframe._storage.rows import Holding, VersionRow
from stillframe._storage.store import Store
from stillframe._storage.versions import load_version
from stillframe._values import times

_PAGE_ROWS = 256
_FROM = f"""SELECT seq, hash, body, expired FROM versions WHERE seq >= ?
    ORDER BY seq LIMIT {_PAGE_ROWS}"""
BEFORE_ALL = (-(2**63), b"")
# Saving takes the write lock, so it waits until this many records would have to be read again.
_MAX_UNSAVED_RECORDS = 10_000


class IdLeakCheck:
    """Checks each version once, reading only the records that changed.

    Its progress and its finding are stored in a note, which other processes start from.
    """

    def __init__(self, store: Store, values: ValueMasker) -> None:
        self._giveaway: str | None = None
        self._store = store
        self._values = values
        self._lock = threading.Lock()
        self._last: tuple[int, bytes] = BEFORE_ALL
        self._checked_on: dict[str | None, Holding] = {}
        # States that have expired or are damaged. A pull may bring them back.
        self._unread: set[bytes] = set()
        self._unsaved_records = 0

    def load(self) -> None:
        note = self._store.notes.get(TOPIC, CHECKED)
        if note and note["rules"] == recorded(self._values.rules):
            self._giveaway, self._last = note["giveaway"], (note["seq"], note["version"])
            self._unread = set(note["unread"])

    def note(self) -> dict[str, Any]:
        return {
            "rules": recorded(self._values.rules),
            "giveaway": self._giveaway,
            "seq": self._last[0],
            "version": self._last[1],
            "unread": sorted(self._unread),
        }

    def check_new_versions(self) -> None:
        """Check the versions added since the last call. Raise `IdLeak` for the first leak."""
        for seq, version in versions_after(self._store, self._last):
            try:
                self._check(version.holding, self._base_of(version))
                self._checked_on[version.timeline] = version.holding
            except SnapshotCorrupted:
                self._unread.add(version.holding.state)
            self._last = seq, version.hash

    def must_hide_ids(self, wanted: Holding) -> bool:
        """Return whether ids must be masked before `wanted` is shown. Once true, it stays true."""
        with self._lock:
            if self._giveaway:
                return True

            try:
                self.check_new_versions()
                if wanted.state in self._unread:
                    self._check(wanted, EMPTY)
                    self._unread.remove(wanted.state)
            except IdLeak as found:
                self._giveaway = found.path

            if not self._giveaway and self._unsaved_records <= _MAX_UNSAVED_RECORDS:
                return False
            note, self._unsaved_records = self.note(), 0

        # Saving may wait for a writer, so it happens outside the lock that other readers need.
        self._save_if_possible(note)
        return bool(note["giveaway"])

    def _save_if_possible(self, note: dict[str, Any]) -> None:
        """Store the note. If the repository is read-only, each process repeats the check."""
        store = self._store
        with suppress(StillframeError), store.database.transaction():
            stored = store.notes.get(TOPIC, CHECKED)
            if stored and (stored["giveaway"] or stored["rules"] != note["rules"]):
                return

            store.notes.set(TOPIC, CHECKED, note)
            if path := note["giveaway"]:
                detail = f"An id repeats the field {path}, so ids are now masked too."
                now = times.to_micros(times.now())
                store.audit.append(AuditRow(now, None, "mask", "done", "readers", detail))

    def _base_of(self, version: VersionRow) -> Holding:
        """Return a checked holding that is likely to share most of its records with `version`."""
        if known := self._checked_on.get(version.timeline):
            return known
        parent = self._store.versions.get(version.parents[0]) if version.parents else None
        return parent.holding if parent and parent.holding.state not in self._unread else EMPTY

    def _check(self, holding: Holding, base: Holding) -> None:
        blocks = self._store.blocks
        new = StateReader(blocks, holding)
        masker = record_masker(self._values, new.extras)
        if masker.keys.hides_ids:
            return

        try:
            old = StateReader(blocks, base)
            if record_masker(self._values, old.extras).keys.hides_ids:
                old = StateReader(blocks, EMPTY)
            for collection in new.state:
                for key, _, stored in new.differences(old, collection, ""):
                    if stored:
                        self._unsaved_records += 1
                        record = Record(collection, key, load_value(blocks, stored))
                        masker.record(record, [], is_rekeyed=False)
        except SnapshotCorrupted:
            if base == EMPTY:
                raise
            # The damage may be in the base, so try without it.
            self._check(holding, EMPTY)


def versions_after(store: Store, last: tuple[int, bytes]) -> Iterator[tuple[int, VersionRow]]:
    """Yield the number and row of each version stored after `last`, a number and a hash."""
    while True:
        rows = store.database.query(_FROM, (last[0],))
        is_last_page = len(rows) < _PAGE_ROWS
        if rows and rows[0][:2] == last:
            del rows[0]
        elif last != BEFORE_ALL:
            # A repair has renumbered the versions, so start again.
            last = BEFORE_ALL
            continue

        yield from ((seq, load_version(*row)) for seq, *row in rows)
        if is_last_page:
            return
        last = rows[-1][:2]
