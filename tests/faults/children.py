"""Child processes, forked from a server that has imported everything and opened nothing."""

import multiprocessing
import traceback
from contextlib import contextmanager

import pytest

_PRELOADED = [
    "pytest",
    "psycopg",
    "psycopg_pool",
    "pyfastcdc",
    "stillframe._operations.transfer.archives",
    "stillframe._operations.erase.forget",
    "stillframe._operations.upkeep.verification",
    "stillframe._operations.write_back.requests",
    "stillframe._operations.write_back.file_target",
    "stillframe._operations.transfer.push_and_pull",
    "stillframe._sources.files.tables.neo4j",
    "stillframe._storage.remote.s3",
    "tests.faults.every_operation",
]
_PATIENCE_SECONDS = 600


def context():
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork and POSIX signals")
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(_PRELOADED)
    return server


@contextmanager
def child(function, *arguments):
    """Start `function(pipe, *arguments)`, and give the process and the pipe's other end."""
    ours, theirs = context().Pipe()
    process = context().Process(target=_main, args=(theirs, function, arguments))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()
        process.close()
        ours.close()


def receive(pipe):
    """The child's next message. If it has failed instead, so does the test."""
    assert pipe.poll(_PATIENCE_SECONDS), "the child hangs"
    message = pipe.recv()
    if isinstance(message, ChildProcessError):
        raise message
    return message


def in_child(function, *arguments):
    with child(_answer, function, arguments) as (_, pipe):
        return receive(pipe)


def _answer(pipe, function, arguments):
    pipe.send(function(*arguments))


def _main(pipe, function, arguments):
    try:
        function(pipe, *arguments)
    except BaseException:
        pipe.send(ChildProcessError(traceback.format_exc()))
