"""Making the async form of an object from the object itself."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import is_dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, Generic, ParamSpec, TypeVar

from stillframe._aio.threads import Threads

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

Awaited = Coroutine[Any, Any, T]

# Items fetched for each change of thread.
_BATCH_ITEMS = 128


class AsyncForm(Generic[S]):
    """Each public method or property of the blocking object is a coroutine function here.

    A subclass declares them only to give them types: an undeclared one works as well.
    """

    # For each lazy type of result, what makes its async form.
    makers: ClassVar[dict[type, Callable[[Any, Threads], Any]]] = {}

    def __init_subclass__(cls, of: type | None = None) -> None:
        if of:
            AsyncForm.makers[of] = cls

    def __init__(self, blocking: S, threads: Threads) -> None:
        self._blocking = blocking
        self._threads = threads

    async def _run(self, work: Callable[[], Any]) -> Any:
        result = await self._threads.run(work)
        if isinstance(result, Iterator):
            return self._stream(lambda: result)

        maker = self.makers.get(type(result))
        return maker(result, self._threads) if maker else result

    async def _stream(self, start: Callable[[], Iterator[T]]) -> AsyncIterator[T]:
        items = await self._threads.run(start)
        while batch := await self._threads.run(lambda: list(islice(items, _BATCH_ITEMS))):
            for item in batch:
                yield item

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)

            member = inspect.getattr_static(type(self._blocking), name, None)
            if inspect.isfunction(member):
                return call(member).__get__(self)
            if member is not None:
                return functools.partial(self._run, lambda: getattr(self._blocking, name))

            part = getattr(self._blocking, name)
            has_methods = type(part).__module__.startswith("stillframe.") and not is_dataclass(part)
            return (
                self.makers.get(type(part), AsyncForm)(part, self._threads) if has_methods else part
            )


def call(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[Any, P], Awaited[T]]:
    async def form(self: AsyncForm[S], /, *arguments: P.args, **options: P.kwargs) -> T:
        result: T = await self._run(lambda: method(self._blocking, *arguments, **options))
        return result

    functools.update_wrapper(form, method)
    return form


def call_for(
    _form: type[T], method: Callable[Concatenate[S, P], Any]
) -> Callable[Concatenate[Any, P], Awaited[T]]:
    """As `call`, for a method whose result has an async form."""
    return call(method)


def follow(
    method: Callable[Concatenate[S, P], Iterator[T]],
) -> Callable[Concatenate[Any, P], AsyncIterator[T]]:
    """As `stream`, for a method that waits between items until its `stop` event is set."""

    def form(self: AsyncForm[S], /, *arguments: P.args, **options: P.kwargs) -> AsyncIterator[T]:
        stop: Any = options.get("stop") or threading.Event()
        options["stop"] = stop
        return self._threads.follow(lambda: method(self._blocking, *arguments, **options), stop)

    functools.update_wrapper(form, method)
    return form


def stream(
    method: Callable[Concatenate[S, P], Iterator[T]],
) -> Callable[Concatenate[Any, P], AsyncIterator[T]]:
    def form(self: AsyncForm[S], /, *arguments: P.args, **options: P.kwargs) -> AsyncIterator[T]:
        return self._stream(lambda: method(self._blocking, *arguments, **options))

    functools.update_wrapper(form, method)
    return form
