"""Turning blocking methods into async ones."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from itertools import islice
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, TypeVar

from stillframe._aio.threads import Threads
from stillframe._errors import InvalidInput

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
T = TypeVar("T")

Awaited = Coroutine[Any, Any, T]

# An iterator is read this many items at a time, since each switch of thread has a cost.
_BATCH_ITEMS = 128


class AsyncWrapper(Generic[S]):
    """Wraps a blocking object. Each subclass declares the members that it exposes."""

    _is_part_of_edit: ClassVar[bool] = False

    def __init__(self, blocking: S, threads: Threads) -> None:
        self._blocking = blocking
        self._threads = threads

    async def _run(self, work: Callable[[], T]) -> T:
        return await self._threads.run(work, in_edit=self._is_part_of_edit)

    async def _stream(self, start: Callable[[], Iterator[T]]) -> AsyncIterator[T]:
        items = await self._run(start)
        while batch := await self._run(lambda: list(islice(items, _BATCH_ITEMS))):
            for item in batch:
                yield item


def call(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[Any, P], Awaited[T]]:
    """Return an async method that runs `method` on a thread."""

    async def wrapper(self: AsyncWrapper[S], /, *arguments: P.args, **options: P.kwargs) -> T:
        if options.get("confirm"):
            options["confirm"] = refusing_async(options["confirm"], "confirm")
        return await self._run(lambda: method(self._blocking, *arguments, **options))

    functools.update_wrapper(wrapper, method)
    return wrapper


def call_for(
    wrap_result: Callable[[R, Threads], T], method: Callable[Concatenate[S, P], R]
) -> Callable[Concatenate[Any, P], Awaited[T]]:
    """Return an async method whose result, which reads lazily, is wrapped with `wrap_result`."""
    awaited = call(method)

    async def wrapper(self: AsyncWrapper[S], /, *arguments: P.args, **options: P.kwargs) -> T:
        return wrap_result(await awaited(self, *arguments, **options), self._threads)

    functools.update_wrapper(wrapper, method)
    return wrapper


def stream(
    method: Callable[Concatenate[S, P], Iterator[T]],
) -> Callable[Concatenate[Any, P], AsyncIterator[T]]:
    """Return a method that iterates asynchronously over what `method` yields."""

    def wrapper(
        self: AsyncWrapper[S], /, *arguments: P.args, **options: P.kwargs
    ) -> AsyncIterator[T]:
        return self._stream(lambda: method(self._blocking, *arguments, **options))

    functools.update_wrapper(wrapper, method)
    return wrapper


def stream_until_stopped(
    method: Callable[Concatenate[S, P], Iterator[T]],
) -> Callable[Concatenate[Any, P], AsyncIterator[T]]:
    """Do as `stream` does, for a method that waits between items until its `stop` event is set."""

    def wrapper(
        self: AsyncWrapper[S], /, *arguments: P.args, **options: P.kwargs
    ) -> AsyncIterator[T]:
        stop: Any = options.get("stop") or threading.Event()
        options["stop"] = stop
        return self._threads.follow(lambda: method(self._blocking, *arguments, **options), stop)

    functools.update_wrapper(wrapper, method)
    return wrapper


def refusing_async(callback: Any, name: str) -> Callable[..., Any]:
    """Return a callback that raises `InvalidInput` if `callback` turns out to be async.

    Nothing would await it, and its coroutine would count as a yes from `confirm`.
    """
    refusal = InvalidInput(f"`{name}` must be a plain function, not an async one.")
    if inspect.iscoroutinefunction(callback):
        raise refusal

    def checked(*arguments: Any) -> Any:
        answer = callback(*arguments)
        if inspect.iscoroutine(answer):
            answer.close()
            raise refusal
        return answer

    return checked
