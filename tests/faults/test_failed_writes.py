"""A write that fails, or a Ctrl-C, loses nothing and leaves the same object usable."""

import errno
import os
import random
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import count

import pytest

from stillframe import Conflict, StorageError
from tests.faults import operations
from tests.faults.operations import OPERATIONS, files_in
from tests.faults.scale import report, runs
from tests.support.inside import store_of

pytestmark = pytest.mark.long


@contextmanager
def failing_write(repo, number):
    """Make one statement or file operation fail. The list that is given then holds its name."""
    calls, failed = count(), []

    def fail_in_turn(owner, name, error):
        real = getattr(owner, name)

        def maybe(*arguments, **options):
            if next(calls) == number:
                failed.append(name)
                raise error
            return real(*arguments, **options)

        patch.setattr(owner, name, maybe)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("execute", "execute_many"):
            fail_in_turn(store_of(repo).database, name, StorageError("The disk failed."))
        for name in ("fsync", "replace", "unlink", "chmod"):
            fail_in_turn(os, name, OSError(errno.EIO, "The disk failed"))
        yield failed


@pytest.mark.parametrize("kind", OPERATIONS)
def test_an_error_at_each_write_in_turn_loses_nothing(kind, lasting_location, tmp_path):
    operation, outcomes = kind(lasting_location, tmp_path), Counter()
    stride = runs(4, 1) if "://" in lasting_location else 1
    with operation.open() as repo:
        for number in count(0, stride):
            if kind is operations.Gc:
                # Otherwise each failure would leave the next gc more to write.
                operation.run(repo)
            operation.prepare(repo)
            error = None
            with failing_write(repo, number) as failed:
                try:
                    operation.run(repo)
                except StorageError as raised:
                    error = raised

            has_written = operation.source.exists() and (
                files_in(operation.source) != operation.files(operation.step)
            )
            took_effect = operation.check(repo, acknowledged=error is None)
            if error and has_written:
                assert "repo.restore('safety-" in error.hint
            if error and took_effect:
                assert kind is operations.Gc and "was removed" in str(error)
            if not failed:
                break
            outcomes["reported" if error else "harmless"] += 1

    assert outcomes["reported"]
    report("failed writes", outcomes)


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


def _interrupt(operation, repo, at_call):
    """Raise KeyboardInterrupt as the repository's code makes a call. Return how many it made."""
    calls = 0

    def on_event(frame, event, argument):
        nonlocal calls
        module = frame.f_globals.get("__name__", "")
        is_watched = module.startswith(
            (
                "stillframe._api",
                "stillframe._core",
                "stillframe._operations",
                "stillframe._storage.s",
            )
        )
        # An exception is ignored in a generator that is being finalised, so those are left out.
        if event == "c_return" and is_watched and sys.exc_info()[0] is not GeneratorExit:
            calls += 1
            if calls == at_call:
                raise KeyboardInterrupt

    sys.setprofile(on_event)
    try:
        operation.run(repo)
    except KeyboardInterrupt:
        return None
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("kind", OPERATIONS)
def test_ctrl_c_at_a_random_call_loses_nothing(kind, tmp_path):
    outcomes, chance = Counter(), random.Random(kind.__name__)
    for round in range(runs(1, 10)):
        folder = tmp_path / str(round)
        folder.mkdir()
        operation = kind(folder / ".stillframe", folder)
        with operation.open() as repo:
            calls = None
            for _ in range(runs(8, 20)):
                operation.prepare(repo)
                made = _interrupt(operation, repo, calls and chance.randint(1, calls))
                operation.check(repo, acknowledged=made is not None)
                calls = made or calls
                outcomes["finished" if made else "interrupted"] += 1

    assert outcomes["interrupted"]
    report("runs under Ctrl-C", outcomes)
