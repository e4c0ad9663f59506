"""Listing, forking and deleting timelines, as `repo.timelines`."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from dataclasses import dataclass

from stillframe._core import refs
from stillframe._core.access import performing
from stillframe._core.context import Context
from stillframe._core.name_rules import check_name
from stillframe._core.results import Version, short_version_id, version_of
from stillframe._core.transaction import transaction
from stillframe._errors import Conflict, InvalidInput, NotFound
from stillframe._storage import ledger, timeline_notes
from stillframe._storage.rows import VersionRow


@dataclass(frozen=True, slots=True)
class Timeline:
    """A named line of history, and its newest version."""

    name: str
    head: Version


class Timelines:
    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def current(self) -> str:
        """The name of the timeline that `head` refers to."""
        return self._context.timeline

    @property
    def chosen(self) -> str | None:
        """The timeline that was named in `open` or `using`, or None if none was."""
        return self._context.chosen_timeline

    def list(self, *, deleted: bool = False) -> builtins.list[Timeline]:
        """Return every timeline that has a version, or the deleted ones whose head is kept."""
        with performing(self._context, "read"):
            versions = self._context.store.versions
            if deleted:
                return [Timeline(name, version_of(head)) for name, head in self._deleted()]
            heads = {name: versions.head(name) for name in versions.timelines()}
        return [Timeline(name, version_of(head)) for name, head in heads.items() if head]

    def fork(self, name: str, *, at: refs.Ref = refs.HEAD) -> Timeline:
        """Start a new timeline at the version `at`. It may then be either edited or captured."""
        context = self._context
        check_name(name, "timeline's name")
        with performing(context, "fork", name), transaction(context) as work:
            if context.store.versions.head(name):
                raise Conflict(f"There is a timeline {name} already.")

            version = refs.resolve(context, at).version
            if version is None:
                raise InvalidInput(f"Timeline {context.timeline} has no version to fork from.")
            if version.expired:
                context.store.versions.set_expired(version.hash, False)
            context.store.versions.move_head_if(name, None, version.hash)
            work.audit("fork", name, version.hash.hex(), rows=ledger.entry(timelines=[name]))
        return Timeline(name, version_of(version._replace(expired=False)))

    def delete(self, name: str) -> Timeline:
        """Delete a timeline. Its snapshots stay, and its versions until gc's grace period ends."""
        context = self._context
        check_name(name, "timeline's name")
        with performing(context, "timeline-delete", name), transaction(context) as work:
            versions = context.store.versions
            head = versions.head(name)
            if head is None:
                raise NotFound(f"There is no timeline {name}. Nothing was changed.")
            if versions.timelines() == [name]:
                raise Conflict(f"{name} is the only timeline, so it stays. Nothing was changed.")

            versions.delete_timeline(name, head.hash, context.now())
            rows = ledger.entry(deleted_timelines=[name])
            work.audit("timeline-delete", name, head.hash.hex(), rows=rows)
        return Timeline(name, version_of(head))

    def undelete(self, name: str) -> Timeline:
        """Bring back the timeline that was last deleted under a name."""
        context = self._context
        check_name(name, "timeline's name")
        with performing(context, "timeline-undelete", name), transaction(context) as work:
            head = dict(self._deleted()).get(name)
            if head is None:
                raise NotFound(
                    f"There is no deleted timeline {name}, or gc has removed its content."
                    " Nothing was changed."
                )
            if context.store.versions.head(name):
                raise Conflict(
                    f"There is a new timeline {name}. The deleted one ended at"
                    f" {short_version_id(head.hash)}. Nothing was changed.",
                    hint="Fork that version under another name (`repo.timelines.fork(NAME)`).",
                )

            context.store.versions.move_head_if(name, None, head.hash)
            timeline_notes.bring_back(context.store.notes, name, head.hash)
            rows = ledger.entry(timelines=[name])
            work.audit("timeline-undelete", name, head.hash.hex(), rows=rows)
        return Timeline(name, version_of(head))

    def _deleted(self) -> Iterator[tuple[str, VersionRow]]:
        """Yield the heads that were deleted, are still kept, and have not come back."""
        versions = self._context.store.versions
        for name, hash in versions.deleted_heads():
            head, live = versions.require(hash), versions.head(name)
            if not head.expired and not (live and versions.descends_from(live, head)):
                yield name, head
