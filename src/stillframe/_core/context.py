"""What every operation works through: the store, who is acting, and on which timeline."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from stillframe._core import roles
from stillframe._core.events import Event, Subscribers
from stillframe._core.gc_races import raise_if_collected
from stillframe._core.name_rules import check_name
from stillframe._core.policy import Policy
from stillframe._errors import (
    Conflict,
    FeatureNotAvailable,
    PermissionDenied,
    SnapshotCorrupted,
    StillframeError,
    StorageError,
)
from stillframe._records.changes import Tally
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._storage.audit import AuditRow
from stillframe._storage.blocks import BlockReader
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._storage.store import Store
from stillframe._values import times

if TYPE_CHECKING:
    from stillframe._masking.readers.reader_store import ReaderStore

MAIN = "main"

# Called with what is being done, how much of it is done, and the total if that is known.
Progress = Callable[[str, int, int | None], object]
# Records between two such calls.
PROGRESS_RECORDS = 4096

_log = logging.getLogger("stillframe")


@dataclass(frozen=True, kw_only=True)
class Context:
    store: Store
    chosen_timeline: str | None = None
    author: str | None = None
    role: roles.Role = "admin"
    policy: Policy = field(default_factory=Policy)
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    clock: Callable[[], datetime] = times.now
    progress: Progress = lambda stage, done, total: None
    subscribers: Subscribers = field(default_factory=Subscribers)
    mask_key: str | bytes | None = field(default=None, repr=False)
    lenses: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        """A reader, and no one else, works through a store that can mask."""
        store = getattr(self.store, "clear", self.store)
        if self.role == "reader":
            from stillframe._masking.readers.reader_store import ReaderStore

            store = ReaderStore(store, self.mask_key, self.lenses)
        object.__setattr__(self, "store", store)

    @property
    def is_masked(self) -> bool:
        return self.role == "reader" and self._reader_store.lens is not None

    @property
    def _reader_store(self) -> ReaderStore:
        return cast("ReaderStore", self.store)

    @property
    def timeline(self) -> str:
        """The chosen timeline, or else the only one, or else `main`."""
        if self.chosen_timeline:
            return self.chosen_timeline
        names = self.store.versions.timelines()
        if len(names) != 1 or names[0] == MAIN:
            return MAIN
        # This raises if `main` has lost its head, so that another's is not read in its place.
        return MAIN if self.store.versions.head(MAIN) else names[0]

    @property
    def timeline_for_new_content(self) -> str:
        """Edits and captures never drift onto a timeline merely because it is the only one."""
        return self.chosen_timeline or MAIN

    def as_author(self, author: str | None) -> Context:
        return self if author is None else replace(self, author=check_name(author, "author"))

    def now(self) -> int:
        return times.to_micros(self.clock())

    def reader(self, holding: Holding) -> StateReader:
        if self.role == "reader":
            return self._reader_store.reader(self._reader_store.clear.blocks, holding)
        return StateReader(self.store.blocks, holding)

    def lasting_reader(self, holding: Holding) -> StateReader:
        """For a result that is read after its action is over, and so audits damage itself."""
        is_reader = self.role == "reader"
        shared = (self._reader_store.clear if is_reader else self.store).blocks
        blocks = BlockReader(shared.fetch, is_remote=shared.is_remote, cache=shared.cache)
        blocks.on_damage = lambda it: self._note_damage("read", None, it)
        return (self._reader_store.reader if is_reader else StateReader)(blocks, holding)

    @contextmanager
    def action(self, name: str, subject: str | None = None) -> Iterator[None]:
        """Check that an action is allowed, and audit its refusal or the damage that stops it."""
        self.require(name, subject)
        try:
            yield
        except SnapshotCorrupted as error:
            self._note_damage(name, subject, error)
            if self.is_masked:
                raise roles.nameless_damage() from None
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise StorageError(f"{place}{error.strerror or error}.") from error

    def _note_damage(self, action: str, subject: str | None, error: SnapshotCorrupted) -> None:
        raise_if_collected(getattr(self.store, "clear", self.store), error)
        self.audit_alone(action, subject, str(error), outcome="damaged")

    def require(self, action: str, subject: str | None = None) -> None:
        rule = roles.RULES[action]
        if rule.uses_snapshots and not self.policy.snapshots_enabled:
            self.audit_alone(action, subject, "Not on this plan.", outcome="refused")
            raise FeatureNotAvailable("Snapshots are not available on this plan.")
        if not roles.allows(self.role, action):
            self.audit_alone(action, subject, outcome="refused")
            raise PermissionDenied(
                f"`{action}` needs the role {rule.least_role}, and yours is {self.role}."
                " Nothing was changed."
            )
        if self.role == "reader":
            try:
                self._reader_store.admit(action)
            except PermissionDenied as error:
                self.audit_alone(action, subject, str(error), outcome="refused")
                raise

    @contextmanager
    def transaction(self) -> Iterator[list[Event]]:
        """Events that are added to the list are announced once the commit is durable."""
        events: list[Event] = []
        with self.store.database.transaction():
            yield events
        for event in events:
            self.subscribers.tell(event)

    def audit(
        self,
        action: str,
        subject: str | None,
        detail: str | None = None,
        *,
        outcome: str = "done",
        rows: dict[str, list[Any]] | None = None,
    ) -> None:
        """Call inside the transaction that does the thing. `rows` is a `ledger.entry`."""
        _log.debug("%s %s: %s", action, subject, outcome)
        subject, detail = (it and it.encode(errors="replace").decode() for it in (subject, detail))
        line = AuditRow(self.now(), self.author, action, outcome, subject, detail, rows or None)
        self.store.audit.append(line)

    def audit_alone(
        self, action: str, subject: str | None, detail: str | None = None, *, outcome: str = "done"
    ) -> None:
        """Audit something that writes nothing else. A read-only repository goes without."""
        with suppress(StillframeError), self.transaction():
            self.audit(action, subject, detail, outcome=outcome)

    def append(
        self,
        timeline: str | None,
        head: VersionRow | None,
        holding: Holding,
        message: str,
        *,
        source: SourceRow | None = None,
        tally: Tally,
    ) -> VersionRow:
        """Add a version after `head`, and move the timeline to it. Call inside a transaction."""
        parents = (head.hash,) if head else ()
        time = max(self.now(), head.time) if head else self.now()
        version = VersionRow(holding, parents, timeline, time, self.author, message, source, *tally)
        version = self.store.versions.add(version)
        if timeline is not None:
            self.store.versions.move_head_if(timeline, head.hash if head else None, version.hash)
        _log.debug("Version %s on %s", version.hash.hex(), timeline)
        return version


def holding_of(version: VersionRow | None) -> Holding:
    return version.holding if version else EMPTY


def own_source(timeline: str, head: VersionRow | None) -> SourceRow | None:
    """The source that a timeline is captured from. A fork has none until it is written to."""
    return head.source if head and head.timeline == timeline else None


def require_kind(timeline: str, head: VersionRow | None, *, captured: bool) -> None:
    """A timeline is either captured or edited. A new fork or an empty start may become either."""
    if head is None or head.timeline != timeline or (head.source is not None) == captured:
        return
    if captured and head.holding == EMPTY and not head.parents:
        return

    if captured:
        problem = "is edited directly, so a source cannot be captured onto it"
    else:
        problem = "is captured from a source, so it cannot be edited directly"
    raise Conflict(
        f"Timeline {timeline} {problem}. Nothing was stored.",
        hint="Fork it (`repo.timelines.fork(NAME)`),"
        " or choose another with `stillframe.open(timeline=...)`.",
    )
