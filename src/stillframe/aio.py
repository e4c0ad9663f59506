"""The repository for asyncio: the same methods, awaited, with the work done on other threads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, ParamSpec, Self

from stillframe._aio.forms import AsyncForm, call, call_for, follow
from stillframe._aio.threads import Threads
from stillframe._aio.views import AsyncDiff, AsyncEdit, AsyncRestore, AsyncView
from stillframe._repository import opening
from stillframe._repository.events import Event
from stillframe._repository.masking.settings import MaskingSettings
from stillframe._repository.repository import Repository
from stillframe._repository.snapshots import Snapshots
from stillframe._repository.timelines import Timelines
from stillframe._repository.tokens import Tokens

__all__ = ["AsyncDiff", "AsyncEdit", "AsyncRepository", "AsyncView", "open"]

_P = ParamSpec("_P")


class _AsyncSnapshots(AsyncForm[Snapshots]):
    create = call(Snapshots.create)
    get = call(Snapshots.get)
    list = call(Snapshots.list)
    for_version = call(Snapshots.for_version)
    containing = call(Snapshots.containing)
    lineage = call(Snapshots.lineage)
    delete = call(Snapshots.delete)
    undelete = call(Snapshots.undelete)
    pin = call(Snapshots.pin)
    unpin = call(Snapshots.unpin)
    download = call(Snapshots.download)
    upload = call(Snapshots.upload)


class _AsyncTimelines(AsyncForm[Timelines]):
    list = call(Timelines.list)
    fork = call(Timelines.fork)

    async def current(self) -> str:
        return await self._threads.run(lambda: self._blocking.current)


class _AsyncMasking(AsyncForm[MaskingSettings]):
    set_for_readers = call(MaskingSettings.set_for_readers)
    for_readers = call(MaskingSettings.for_readers)
    at_capture = call(MaskingSettings.at_capture)


class _AsyncTokens(AsyncForm[Tokens]):
    create = call(Tokens.create)
    list = call(Tokens.list)
    revoke = call(Tokens.revoke)

    async def login(self, token: str) -> "AsyncRepository":
        repository = await self._threads.run(lambda: self._blocking.login(token))
        return AsyncRepository(repository, self._threads)


class AsyncRepository(AsyncForm[Repository], of=Repository):
    """Made by `stillframe.aio.open`. A cancelled call happens whole or not at all."""

    def __init__(self, repository: Repository, threads: Threads) -> None:
        super().__init__(repository, threads)
        self.snapshots = _AsyncSnapshots(repository.snapshots, threads)
        self.timelines = _AsyncTimelines(repository.timelines, threads)
        self.masking = _AsyncMasking(repository.masking, threads)
        self.tokens = _AsyncTokens(repository.tokens, threads)

    at = call_for(AsyncView, Repository.at)
    diff = call_for(AsyncDiff, Repository.diff)
    status = call_for(AsyncDiff, Repository.status)
    restore = call_for(AsyncRestore, Repository.restore)
    revert = call_for(AsyncRestore, Repository.revert)
    export = call_for(AsyncRestore, Repository.export)
    log = call(Repository.log)
    history = call(Repository.history)
    validity = call(Repository.validity)
    capture = call(Repository.capture)
    watch = follow(Repository.watch)
    push = call(Repository.push)
    pull = call(Repository.pull)
    interrupted_restores = call(Repository.interrupted_restores)
    prune = call(Repository.prune)
    gc = call(Repository.gc)
    verify = call(Repository.verify)
    audit = call(Repository.audit)

    @asynccontextmanager
    async def edit(
        self, message: str | None = None, *, author: str | None = None
    ) -> AsyncIterator[AsyncEdit]:
        """One atomic, durable version. An exception or cancellation in the block stores nothing."""
        async with self._threads.holding(self._blocking.edit(message, author=author)) as edit:
            yield AsyncEdit(edit, self._threads)

    def subscribe(self, callback: Callable[[Event], object]) -> Callable[[], None]:
        """The callback is called on the running loop. Return the function that unsubscribes."""
        loop = asyncio.get_running_loop()
        return self._blocking.subscribe(lambda event: loop.call_soon_threadsafe(callback, event))

    async def close(self) -> None:
        """Waits for calls that are under way, cancelled ones included."""
        await self._threads.close(self._blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Opening:
    """Either await this, or use it in `async with`."""

    def __init__(self, open_blocking: Callable[[], Repository]) -> None:
        self._open_blocking = open_blocking

    def __await__(self) -> Generator[Any, None, AsyncRepository]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncRepository:
        self._repository = AsyncRepository(await asyncio.to_thread(self._open_blocking), Threads())
        return self._repository

    async def __aexit__(self, *_: object) -> None:
        await self._repository.close()


def _opener(blocking: Callable[_P, Repository]) -> Callable[_P, _Opening]:
    def open(*arguments: _P.args, **options: _P.kwargs) -> _Opening:
        """As `stillframe.open`. Await it, or use it in `async with`."""
        return _Opening(partial(blocking, *arguments, **options))

    return open


open = _opener(opening.open)
