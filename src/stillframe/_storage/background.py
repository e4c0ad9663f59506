"""Running a call on another core. That pays only if it holds the GIL for little of its time."""

import threading
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def in_background(call: Callable[[], _Result]) -> Callable[[], _Result]:
    """Start a call in a thread, and return a function that waits for its result, or its error."""
    results: list[_Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(call())
        except Exception as error:
            errors.append(error)

    def result() -> _Result:
        if thread.is_alive():
            thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=run, name="stillframe-background")
    try:
        thread.start()
    except RuntimeError:  # The process can have no more threads.
        run()
    return result
