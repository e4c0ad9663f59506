"""Listing and forking timelines, as `repo.timelines`."""

from __future__ import annotations

import builtins
from dataclasses import dataclass

from stillframe._core import refs
from stillframe._core.access import performing
from stillframe._core.context import Context
from stillframe._core.name_rules import check_name
from stillframe._core.results import Version, version_of
from stillframe._core.transaction import transaction
from stillframe._errors import Conflict, InvalidInput
from stillframe._storage import ledger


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

    def list(self) -> builtins.list[Timeline]:
        """Return every timeline that has a version."""
        versions = self._context.store.versions
        with performing(self._context, "read"):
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
