"""Killing an operation at random moments, and checking what is left each time.

One process prepares and checks, and forks a victim for each kill. The victim therefore starts with
all its modules loaded, and a kill lands in the operation and not in an import.
"""

import gc
import os
import select
import signal
import time
import traceback
from collections import Counter
from multiprocessing import Pipe

from tests.faults.children import receive
from tests.support.backends import new_location

# Each check reads the whole repository, so a long history would make kills dear.
_KILLS_FOR_A_REPOSITORY = 12
_WINDOW_GROWTH = 1.05


def _be_killed(pipe, operation):
    try:
        with operation.open() as repo:
            pipe.send("begun")
            start = time.perf_counter()
            operation.run(repo)
            pipe.send(time.perf_counter() - start)
            pipe.recv()
    except BaseException:
        pipe.send(ChildProcessError(traceback.format_exc()))
    finally:
        os._exit(1)


def _kill_after(operation, seconds):
    """Return how long the operation took, or None if the kill came before it had returned."""
    ours, theirs = Pipe()
    if not (victim := os.fork()):
        ours.close()
        _be_killed(theirs, operation)

    theirs.close()
    with ours:
        try:
            receive(ours)
            # `poll` would round the time up to a millisecond, which some operations do not take.
            select.select([ours], [], [], seconds)
        finally:
            os.kill(victim, signal.SIGKILL)
            _, status = os.waitpid(victim, 0)

        try:
            return receive(ours)
        except EOFError:
            assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL
            return None


def kill_repeatedly(operation, kills, chance, window=None):
    """Return the outcomes, and the time within which to kill next.

    Only kills that land between the operation's start and its return are counted.
    """
    outcomes = Counter()
    with operation.open() as repo:
        operation.prepare(repo)
    while True:
        taken = _kill_after(operation, window and chance.uniform(0, window))
        with operation.open() as repo:
            took_effect = operation.check(repo, acknowledged=taken is not None)

            # The window grows until the operation outruns it, so that its end is hit as well.
            window = taken or window * _WINDOW_GROWTH
            if taken is None:
                outcomes["after its commit" if took_effect else "before its commit"] += 1
            if operation.bars_forks and not took_effect and operation.step % 2:
                # Its check cannot run it again. Every other time, the next kill meets what is left.
                _kill_after(operation, None)
                operation.check(repo, acknowledged=True)
            if outcomes.total() == kills:
                return outcomes, window
            operation.prepare(repo)


def kill_in_new_repositories(kind, backend, folder, kills, chance):
    """Run this in a child process, which has no threads and so can fork."""
    # Otherwise each victim's collector would touch, and so copy, all that is loaded.
    gc.freeze()

    outcomes, window = Counter(), None
    while left := kills - outcomes.total():
        place = folder / str(left)
        place.mkdir()
        with new_location(backend, place) as location:
            operation = kind(location, place)
            if not (window or operation.bars_forks):
                window = _rehearse(operation)
            more, window = kill_repeatedly(
                operation, min(left, _KILLS_FOR_A_REPOSITORY), chance, window
            )
        outcomes += more
    return outcomes


def _rehearse(operation):
    """Run an operation to its end, which loads what it needs. Return how long it took."""
    with operation.open() as repo:
        operation.prepare(repo)
        start = time.perf_counter()
        operation.run(repo)
        taken = time.perf_counter() - start
        operation.check(repo, acknowledged=True)
    return taken
