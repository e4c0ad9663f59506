"""The threads that do a repository's work for the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from functools import partial
from itertools import islice
from typing import TypeVar

from stillframe._errors import Conflict, StorageError

T = TypeVar("T")

# The edits that the current task is inside, or was started in.
_edits: contextvars.ContextVar[tuple[object, ...]] = contextvars.ContextVar("edits", default=())


class Threads:
    """A pool for ordinary calls, and one thread for edits.

    An edit holds the write lock on its thread, so every call inside its block runs on that thread
    too. On any other, it could wait for the lock for ever.
    """

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(thread_name_prefix="stillframe")
        self._editing_thread = ThreadPoolExecutor(1, thread_name_prefix="stillframe-edit")
        self._turn_to_edit = asyncio.Lock()
        self._open_edit: object | None = None
        self._followed: dict[ThreadPoolExecutor, threading.Event] = {}
        self._is_closed = False

    async def run(self, work: Callable[[], T], *, in_edit: bool = False) -> T:
        """Run `work` on a thread. Cancelling drops it if it is waiting, but not once it has begun.

        `in_edit` marks a method of the edit itself, which uses the edit's thread from any task.
        """
        is_editing = in_edit or self._is_editing
        return await self._start(self._editing_thread if is_editing else self._pool, work)

    @asynccontextmanager
    async def holding(self, edit: AbstractContextManager[T]) -> AsyncIterator[T]:
        """Enter `edit` on the editing thread, and leave it there when the block ends."""
        self._require_outside_edit()
        async with self._turn_to_edit:
            stack = ExitStack()
            try:
                entered = await self._start(self._editing_thread, lambda: stack.enter_context(edit))
            except asyncio.CancelledError as error:
                # The thread may still get the lock, so its next job is to release it.
                self._editing_thread.submit(_leave, stack, error)
                raise

            self._open_edit = object()
            token = _edits.set((*_edits.get(), self._open_edit))
            failure = None
            try:
                yield entered
            except BaseException as error:
                failure = error
                raise
            finally:
                self._open_edit = None
                leaving = self._start(self._editing_thread, partial(_leave, stack, failure))
                _edits.reset(token)
                await asyncio.shield(leaving)

    async def follow(
        self, start: Callable[[], Iterator[T]], stop: threading.Event
    ) -> AsyncIterator[T]:
        """Yield the items of a slow iterator, which gets its own thread, until `stop` is set."""
        thread = ThreadPoolExecutor(1, thread_name_prefix="stillframe-watch")
        self._followed[thread] = stop
        try:
            items = await self._start(thread, start)
            while found := await self._start(thread, lambda: list(islice(items, 1))):
                yield found[0]
        finally:
            stop.set()
            await asyncio.shield(asyncio.to_thread(thread.shutdown))
            del self._followed[thread]

    async def close(self, last: Callable[[], object]) -> None:
        """Wait for all running work to finish, and then call `last`."""

        def finish() -> None:
            for thread, stop in self._followed.copy().items():
                stop.set()
                thread.shutdown()
            self._editing_thread.shutdown()
            self._pool.shutdown()
            last()

        self._require_outside_edit()
        async with self._turn_to_edit:
            self._is_closed = True
            await asyncio.shield(asyncio.to_thread(finish))

    @property
    def _is_editing(self) -> bool:
        return self._open_edit in _edits.get()

    def _require_outside_edit(self) -> None:
        if self._is_editing:
            raise Conflict(
                "This task is already writing to the repository.",
                hint="Finish the `async with repo.edit()` block first.",
            )

    def _start(self, executor: ThreadPoolExecutor, work: Callable[[], T]) -> asyncio.Future[T]:
        if self._is_closed:
            raise StorageError("The repository is closed.")
        return asyncio.wrap_future(executor.submit(work))


def _leave(stack: ExitStack, error: BaseException | None) -> None:
    """Commit the edit, or roll it back after an error. The caller raises the error itself."""
    if error is None:
        stack.close()
    else:
        stack.__exit__(_Abandoned, _Abandoned(), None)


class _Abandoned(Exception):
    pass
