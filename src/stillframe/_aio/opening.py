"""Opening a repository, as `stillframe.aio.open`."""

import asyncio
import functools
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec

from stillframe._aio.repository import AsyncRepository
from stillframe._aio.threads import Threads
from stillframe._aio.wrappers import refusing_async
from stillframe._api import opening
from stillframe._api.repository import Repository

_P = ParamSpec("_P")


class _PendingRepository:
    """The result of `open`, which can be awaited or used in `async with`."""

    def __init__(self, open_blocking: Callable[[], Repository]) -> None:
        self._open_blocking = open_blocking

    def __await__(self) -> Generator[Any, None, AsyncRepository]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncRepository:
        thread = ThreadPoolExecutor(1, thread_name_prefix="stillframe-open")
        opened = thread.submit(self._open_blocking)
        try:
            self._repository = AsyncRepository(await asyncio.wrap_future(opened), Threads())
        except asyncio.CancelledError:
            thread.submit(_close_unwanted, opened)
            raise
        finally:
            thread.shutdown(wait=False)
        return self._repository

    async def __aexit__(self, *_: object) -> None:
        await self._repository.close()


def _close_unwanted(opened: Future[Repository]) -> None:
    if not opened.cancelled() and not opened.exception():
        opened.result().close()


def _opener(blocking: Callable[_P, Repository]) -> Callable[_P, _PendingRepository]:
    def open(*arguments: _P.args, **options: _P.kwargs) -> _PendingRepository:
        """Open a repository as `stillframe.open` does. Await it, or use it in `async with`."""
        if options.get("progress"):
            options["progress"] = refusing_async(options["progress"], "progress")
        return _PendingRepository(functools.partial(blocking, *arguments, **options))

    functools.update_wrapper(open, blocking, assigned=())
    return open


open = _opener(opening.open)
