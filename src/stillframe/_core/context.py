"""What every operation is given: the store, who is acting, and on which timeline."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from stillframe._core.events import Subscribers
from stillframe._core.name_rules import check_name
from stillframe._core.policy import Policy
from stillframe._core.roles import Role
from stillframe._masking import outgoing
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._storage.store import Store
from stillframe._values import times

MAIN = "main"

# Called with what is being done, how much of it is done, and the total if that is known.
Progress = Callable[[str, int, int | None], object]
# The number of records between two calls of `Progress`.
PROGRESS_RECORDS = 4096


@dataclass(frozen=True, kw_only=True)
class Context:
    """The store, the caller and their settings.

    For the role `reader`, `store` is wrapped so that it masks everything that it returns.
    """

    store: Store
    chosen_timeline: str | None = None
    author: str | None = None
    role: Role = "admin"
    policy: Policy = field(default_factory=Policy)
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    clock: Callable[[], datetime] = times.now
    progress: Progress = lambda stage, done, total: None
    subscribers: Subscribers = field(default_factory=Subscribers)
    mask_key: str | bytes | None = field(default=None, repr=False)
    lenses: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        store = self.store.unmasked
        if self.role == "reader":
            store = outgoing.store_for_readers(store, self.mask_key, self.lenses)
        object.__setattr__(self, "store", store)

    @property
    def is_masked(self) -> bool:
        return outgoing.is_masking(self.store)

    @property
    def timeline(self) -> str:
        """The chosen timeline, or else the only one, or else `main`."""
        if self.chosen_timeline:
            return self.chosen_timeline
        names = self.store.versions.timelines()
        if len(names) != 1 or names[0] == MAIN:
            return MAIN
        # `head` raises if `main` is damaged, so that no other timeline is read in its place.
        return MAIN if self.store.versions.head(MAIN) else names[0]

    @property
    def timeline_for_new_content(self) -> str:
        """The timeline for edits and captures: the chosen one, or else always `main`."""
        return self.chosen_timeline or MAIN

    def as_author(self, author: str | None) -> Context:
        return self if author is None else replace(self, author=check_name(author, "author"))

    def now(self) -> int:
        return times.to_micros(self.clock())

    def reader(self, holding: Holding) -> StateReader:
        """Return a reader of a stored state, as this role may see it."""
        return outgoing.state_reader(self.store, self.store.unmasked.blocks, holding)


def holding_of(version: VersionRow | None) -> Holding:
    return version.holding if version else EMPTY


def own_source(timeline: str, head: VersionRow | None) -> SourceRow | None:
    """Return the source that a timeline is captured from. A fork has none until it has a commit."""
    return head.source if head and head.timeline == timeline else None
