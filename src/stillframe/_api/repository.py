"""The `Repository` facade. Each method checks access and calls the module that does the work.

Most are in the `*_methods` modules. A method imports its operation when it is called, so that a
command loads only what it uses.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Self

from stillframe._api import lazy
from stillframe._api.capture_methods import CaptureMethods
from stillframe._api.masking_settings import MaskingSettings
from stillframe._api.reading_methods import ReadingMethods
from stillframe._api.snapshots import Snapshots
from stillframe._api.timelines import Timelines
from stillframe._api.tokens import Tokens
from stillframe._api.transfer_methods import TransferMethods
from stillframe._api.upkeep_methods import UpkeepMethods
from stillframe._api.write_back_methods import WriteBackMethods
from stillframe._core.access import require
from stillframe._core.context import Context
from stillframe._core.events import Event
from stillframe._core.name_rules import check_name


class Repository(ReadingMethods, CaptureMethods, WriteBackMethods, TransferMethods, UpkeepMethods):
    """An open repository, from `stillframe.open`. Threads may share one, but processes may not."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.snapshots = Snapshots(context)
        self.timelines = Timelines(context)
        self.masking = MaskingSettings(context)
        self.tokens = Tokens(context, Repository)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.store.database.close()

    @property
    def author(self) -> str | None:
        """The name that versions, snapshots and the audit log record by default."""
        return self._context.author

    def using(self, *, timeline: str | None = None, author: str | None = None) -> Repository:
        """Return this repository with another timeline or author. Closing either closes both."""
        context = self._context.as_author(author)
        if timeline is not None:
            context = replace(context, chosen_timeline=check_name(timeline, "timeline's name"))
        return Repository(context)

    def edit(
        self,
        message: str | None = None,
        *,
        author: str | None = None,
        thread: str | None = None,
        node: str | None = None,
    ) -> AbstractContextManager[lazy.Edit]:
        """Start a `with` block whose changes become one version. An exception stores nothing.

        `thread` and `node` record which conversation and which step of an agent is writing.
        """
        from stillframe._api.views import editing

        return editing(self._context.as_author(author), message, thread, node)

    def subscribe(self, callback: Callable[[Event], object]) -> Callable[[], None]:
        """Call `callback` with each event of this object. Return a function that unsubscribes."""
        require(self._context, "subscribe")
        return self._context.subscribers.add(callback)
