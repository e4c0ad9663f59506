"""`repo.timelines`."""

from __future__ import annotations

import builtins
from dataclasses import dataclass

from stillframe._errors import Conflict, InvalidInput
from stillframe._repository import refs
from stillframe._repository.handle import Handle
from stillframe._repository.names import check_name
from stillframe._repository.results import Version, version_of
from stillframe._storage import ledger


@dataclass(frozen=True, slots=True)
class Timeline:
    name: str
    head: Version


class Timelines:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def current(self) -> str:
        """The timeline that `head` means."""
        return self._handle.timeline

    def list(self) -> builtins.list[Timeline]:
        versions = self._handle.store.versions
        with self._handle.action("read"):
            heads = {name: versions.head(name) for name in versions.timelines()}
        return [Timeline(name, version_of(head)) for name, head in heads.items() if head]

    def fork(self, name: str, *, at: refs.Ref = refs.HEAD) -> Timeline:
        """Start a timeline at any version. It may then be either edited or captured."""
        handle = self._handle
        check_name(name, "timeline's name")
        with handle.action("fork", name), handle.transaction():
            if handle.store.versions.head(name):
                raise Conflict(f"There is a timeline {name} already.")

            version = refs.resolve(handle, at).version
            if version is None:
                raise InvalidInput(f"Timeline {handle.timeline} has no version to fork from.")
            if version.expired:
                handle.store.versions.set_expired(version.hash, False)
            handle.store.versions.move_head_if(name, None, version.hash)
            handle.audit("fork", name, version.hash.hex(), rows=ledger.entry(timelines=[name]))
        return Timeline(name, version_of(version._replace(expired=False)))
