"""A write that fails, or a Ctrl-C, loses nothing and leaves the same object usable.

`judging.py` has what must hold after each.
"""

import errno
import os
import random
import sys
from collections import Counter
from contextlib import closing, contextmanager
from itertools import count

import pytest

from stillframe import Conflict, StorageError
from stillframe._errors import unwrapping_interrupts
from tests.faults import operations
from tests.faults.every_operation import DEAR_OPERATIONS, EVERY_OPERATION, SERVER_OPERATIONS
from tests.faults.judging import run_and_judge
from tests.faults.operations import OPERATIONS
from tests.faults.scale import report, runs
from tests.support.backends import new_location
from tests.support.inside import store_of

pytestmark = pytest.mark.long

# Each check reads the whole repository, so a long history would make rounds dear.
_ROUNDS_FOR_A_REPOSITORY = 12
_WATCHED_MODULES = tuple(
    f"stillframe.{it}" for it in ("_api", "_core", "_operations", "_sources.live", "_storage.s")
)


def _rounds(kind, backend, folder):
    """Yield a prepared operation and its open repository, without end."""
    for number in count():
        place = folder / str(number)
        place.mkdir()
        with new_location(backend, place) as location:
            operation = kind(location, place)
            with operation.open() as repo:
                for _ in range(_ROUNDS_FOR_A_REPOSITORY):
                    operation.prepare(repo)
                    yield operation, repo


def _error_instead(write, error):
    raise error()


def _error_after(write, error):
    write()
    raise error()


def _ctrl_c_after(write, error):
    write()
    raise KeyboardInterrupt


def _local_writes(operation, repo):
    """Yield the methods for statements and file operations, as `Operation.requests` gives them."""
    for name in ("execute", "execute_many"):
        yield store_of(repo).database, name, lambda *_: StorageError("The disk failed.")
    for name in ("fsync", "replace", "link", "unlink", "chmod"):
        yield os, name, lambda *_: OSError(errno.EIO, "The disk failed")


def _requests(operation, repo):
    return operation.requests()


@contextmanager
def _at_call(methods, number, fault, hits):
    """Give one call of the methods to `fault`, and add its name to `hits`."""
    calls = count()

    def watch(owner, name, error):
        real = getattr(owner, name)

        def maybe(*arguments, **options):
            if next(calls) == number:
                hits.append(name)
                fault(lambda: real(*arguments, **options), lambda: error(*arguments))
            return real(*arguments, **options)

        patch.setattr(owner, name, maybe)

    with pytest.MonkeyPatch.context() as patch:
        for method in methods:
            watch(*method)
        yield


def _break_in_turn(kind, backend, folder, methods, fault, numbers):
    """Break the calls with the given numbers, one in each round, until there are no more."""
    outcomes = Counter()
    with closing(_rounds(kind, backend, folder)) as rounds:
        for number, (operation, repo) in zip(numbers, rounds, strict=False):
            hits = []
            broken = _at_call(methods(operation, repo), number, fault, hits)
            error = run_and_judge(operation, repo, broken)
            if not hits:
                break
            outcomes["reported" if error else "harmless"] += 1

    assert outcomes
    return outcomes


def _stride(kind, backend, fault):
    """Return 1 to break every write, 2 to break every second, and so on."""
    if fault is _error_instead and kind in OPERATIONS:
        return runs(4, 1) if backend == "postgres" else 1
    if backend == "postgres":
        return runs(30, 10)
    quick = 3 if fault is _error_instead else 7
    return runs(quick * 3, 3) if kind in DEAR_OPERATIONS else runs(quick, 1)


@pytest.mark.parametrize(
    ("backend", "fault"),
    [("sqlite", _error_instead), ("postgres", _error_instead), ("sqlite", _ctrl_c_after)],
)
@pytest.mark.parametrize("kind", EVERY_OPERATION)
def test_a_fault_at_each_write_in_turn_loses_nothing(kind, backend, fault, tmp_path):
    numbers = count(0, _stride(kind, backend, fault))
    outcomes = _break_in_turn(kind, backend, tmp_path, _local_writes, fault, numbers)
    report("failed writes" if fault is _error_instead else "Ctrl-C after a write", outcomes)


@pytest.mark.parametrize("fault", [_error_instead, _error_after, _ctrl_c_after])
@pytest.mark.parametrize("kind", SERVER_OPERATIONS)
def test_a_fault_at_each_request_in_turn_loses_nothing(kind, fault, tmp_path):
    """The request is lost, or its answer is, or Ctrl-C follows it."""
    outcomes = _break_in_turn(kind, "sqlite", tmp_path, _requests, fault, count(0, runs(7, 1)))
    report("Ctrl-C after a request" if fault is _ctrl_c_after else "lost connections", outcomes)


def test_a_restore_that_wrote_nothing_is_not_called_interrupted(tmp_path):
    operation = operations.RestoreFolder(tmp_path / ".stillframe", tmp_path)

    def write_meanwhile(plan):
        (operation.source / "edges.csv").write_text("source,target\nn3,n4\n")
        return True

    with operation.open() as repo:
        operation.prepare(repo)
        with pytest.raises(Conflict, match="changed meanwhile"):
            repo.restore("first", confirm=write_meanwhile)
        assert not repo.interrupted_restores()


@contextmanager
def _ctrl_c_at(number, calls):
    """Raise KeyboardInterrupt as the repository's code makes a call, which `calls` counts."""

    def on_event(frame, event, argument):
        is_watched = frame.f_globals.get("__name__", "").startswith(_WATCHED_MODULES)
        # An exception is ignored in a generator that is being finalised, so those are left out.
        is_call = event == "c_return" and is_watched and sys.exc_info()[0] is not GeneratorExit
        if is_call and next(calls) == number:
            raise KeyboardInterrupt

    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("kind", EVERY_OPERATION)
def test_ctrl_c_at_a_random_call_loses_nothing(kind, tmp_path):
    outcomes, chance = Counter(), random.Random(kind.__name__)
    if kind in OPERATIONS:
        wanted = runs(7, 50)
    else:
        wanted = runs(1, 8) if kind in DEAR_OPERATIONS else runs(3, 20)

    with closing(_rounds(kind, "sqlite", tmp_path)) as rounds:
        made = None
        while outcomes["interrupted"] < wanted:
            calls = count()
            if run_and_judge(*next(rounds), _ctrl_c_at(made and chance.randrange(made), calls)):
                outcomes["interrupted"] += 1
            else:
                made = next(calls)

    report("Ctrl-C at a random call", outcomes)


def test_an_error_while_the_caller_handles_an_earlier_ctrl_c_stays_an_error():
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        with pytest.raises(StorageError), unwrapping_interrupts(StorageError):
            raise StorageError("The disk failed.")  # noqa: B904
