"""What other code does around an open repository: reading its files, forking, and opening it."""

import os
import threading
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

import stillframe
from tests.support.graphs import put


def read_every_file(folder):
    """Do as an indexer or a backup does. POSIX then drops this process's locks on each file."""
    for path in Path(folder).rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as stream:
            stream.read(64)


@contextmanager
def reading_every_file(folder):
    """Keep reading every file from a second thread."""
    stop = threading.Event()

    def keep_reading():
        while not stop.wait(0.001):
            read_every_file(folder)

    thread = threading.Thread(target=keep_reading)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def commit_each(location, names):
    """Open the repository, commit one entity for each name, and close it."""
    with stillframe.open(location) as repo:
        for name in names:
            put(repo, **{name: {}})


@contextmanager
def forked(function, *arguments):
    """Run a function in a forked child, beside the block. The child must succeed."""
    process = os.fork()
    if not process:
        try:
            function(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    try:
        yield
    finally:
        status = os.waitpid(process, 0)[1]
    assert status == 0
