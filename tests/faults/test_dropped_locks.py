"""No commit is lost when a process reads the files of a repository that it has open."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count

import pytest

import stillframe
from stillframe import StorageError
from stillframe._storage import sqlite_locks
from stillframe._storage.sqlite_locks import LastingLocks
from tests.faults.bystanders import commit_each, read_every_file, reading_every_file
from tests.faults.children import child, in_child, receive
from tests.faults.scale import runs
from tests.support.graphs import entities, put
from tests.support.inside import store_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="locks there belong to a handle")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project" / ".stillframe"


def _stored(folder):
    with stillframe.open(folder) as repo:
        assert repo.verify().problems == ()
        return set(entities(repo))


def _plain_sqlite(folder, *statements):
    """Act as an older release does, with SQLite's own locks alone. Return the first failure."""
    file = folder / "repository.sqlite"
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as connection:
        try:
            for statement in statements:
                connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            return str(error)


@pytest.mark.long
@pytest.mark.parametrize("visitor", [(commit_each, []), (_plain_sqlite, "SELECT * FROM format")])
def test_commits_outlast_a_copy_of_the_project_and_a_visitor(folder, tmp_path, visitor):
    with stillframe.open(folder) as repo:
        put(repo, before={})
        shutil.copytree(folder.parent, tmp_path / "copy")
        in_child(visitor[0], folder, visitor[1])

        for number in range(3):
            put(repo, **{f"ours{number}": {}})
            in_child(commit_each, folder, [f"theirs{number}"])
        assert len(in_child(_stored, folder)) == 7
    assert len(_stored(folder)) == 7


def test_the_write_lock_outlasts_a_read_in_the_middle_of_a_write(folder):
    with stillframe.open(folder) as repo, ThreadPoolExecutor() as threads:
        with repo.edit() as tx:
            tx.graph.put_entity("ours")
            threads.submit(read_every_file, folder).result()
            assert in_child(_plain_sqlite, folder, "BEGIN IMMEDIATE") == "database is locked"
        assert in_child(_plain_sqlite, folder, "BEGIN IMMEDIATE") is None


def test_closing_one_handle_leaves_another_its_locks(folder):
    with stillframe.open(folder) as repo:
        with repo.edit() as tx:
            tx.graph.put_entity("first")
            stillframe.open(folder).close()
            assert in_child(_plain_sqlite, folder, "BEGIN IMMEDIATE") == "database is locked"
        put(repo, second={})
        assert in_child(_stored, folder) == {"first", "second"}
    assert not list(folder.glob("*-wal"))


def _on_each_connection(monkeypatch, prepare):
    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        prepare(connection)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect)


def test_a_read_that_a_checkpoint_overtakes_still_sees_one_moment(folder, monkeypatch):
    rewrite = ("UPDATE numbers SET value = 2", "PRAGMA wal_checkpoint(TRUNCATE)")
    overtaken = []

    def overtake(value):
        if not overtaken:
            read_every_file(folder)
            overtaken.append(in_child(_plain_sqlite, folder, *rewrite))
        return value

    _on_each_connection(monkeypatch, lambda it: it.create_function("overtake", 1, overtake))
    with stillframe.open(folder) as repo:
        database = store_of(repo).database
        with database.transaction():
            database.execute("CREATE TABLE numbers (value, padding)")
            database.execute_many("INSERT INTO numbers VALUES (1, ?)", [(bytes(500),)] * 200)
        database.compact()
        database.execute("PRAGMA shrink_memory")

        assert database.query("SELECT overtake(value) FROM numbers") == [(2,)] * 200
        assert overtaken == [None]


def _commit_without_waiting(folder):
    sqlite_locks.LOCK_WAIT_SECONDS = 0.2
    try:
        commit_each(folder, ["theirs"])
    except StorageError as error:
        return str(error)


def test_nobody_writes_while_the_database_is_being_compacted(folder, monkeypatch):
    refusals, running = [], []

    def intrude():
        is_writing = lambda: in_child(_plain_sqlite, folder, "BEGIN IMMEDIATE")  # noqa: E731
        if "VACUUM" in running and not refusals and is_writing():
            read_every_file(folder)
            refusals.append(in_child(_commit_without_waiting, folder))

    def watch(connection):
        connection.set_trace_callback(running.append)
        connection.set_progress_handler(intrude, 50)

    _on_each_connection(monkeypatch, watch)
    with stillframe.open(folder) as repo:
        put(repo, ours={})
        store_of(repo).database.compact()
    assert "Another writer" in refusals[0]
    assert _stored(folder) == {"ours"}


@pytest.mark.parametrize("moment", ["before the lasting lock", "after it"])
def test_an_older_release_cannot_write_beside_a_compaction(folder, monkeypatch, moment):
    outcomes = []

    def intrude():
        if not outcomes:
            read_every_file(folder)
            outcomes.append(in_child(_plain_sqlite, folder, "CREATE TABLE theirs (value)"))

    def take_over(locks, last_commit, real=LastingLocks.take_over_write_lock):
        intrude()
        return real(locks, last_commit)

    def watch(connection):
        def step():
            if connection.in_transaction and is_compacting and next(steps) > 100:
                intrude()

        connection.set_progress_handler(step, 1)

    is_compacting, steps = False, count()
    _on_each_connection(monkeypatch, watch)
    with stillframe.open(folder) as repo:
        put(repo, ours={})
        if moment == "before the lasting lock":
            monkeypatch.setattr(LastingLocks, "take_over_write_lock", take_over)
        is_compacting = True
        store_of(repo).database.compact()

        tables = store_of(repo).database.query("SELECT 1 FROM sqlite_master WHERE name = 'theirs'")
    expected = ([None], 1) if moment == "before the lasting lock" else (["database is locked"], 0)
    assert (outcomes, len(tables)) == expected
    assert _stored(folder) == {"ours"}


def test_a_commit_during_the_exchange_of_the_write_lock_waits_or_is_kept(folder, monkeypatch):
    visits = []

    def set_lock(descriptor, kind, span, command=0, real=sqlite_locks._set_lock):
        if span == sqlite_locks._ANY_WRITER and kind == sqlite_locks._EXCLUSIVE and not visits:
            visits.append(in_child(_commit_without_waiting, folder))
            visits.append(in_child(_plain_sqlite, folder, "CREATE TABLE older (value)"))
        return real(descriptor, kind, span, command)

    with stillframe.open(folder) as repo:
        put(repo, before={})
        monkeypatch.setattr(sqlite_locks, "_set_lock", set_lock)
        put(repo, after={})

    assert "Another writer" in visits[0]
    assert visits[1] is None
    assert _plain_sqlite(folder, "SELECT * FROM older") is None
    assert _stored(folder) == {"before", "after"}


def test_an_older_release_cannot_delete_the_log_of_a_handle_that_is_opening(folder, monkeypatch):
    commit_each(folder, ["before"])

    def open_with_a_visitor(locks, path, connect, real=LastingLocks.open):
        def connect_then_visit():
            connect()
            read_every_file(folder)
            in_child(_plain_sqlite, folder, "SELECT * FROM format")

        real(locks, path, connect_then_visit)

    with monkeypatch.context() as patch:
        patch.setattr(LastingLocks, "open", open_with_a_visitor)
        commit_each(folder, ["after"])
    assert _stored(folder) == {"before", "after"}


def _commit_while_reading(pipe, folder, writer, rounds):
    with reading_every_file(folder):
        for round in range(rounds):
            commit_each(folder, [f"{writer}-{round}-{it}" for it in range(5)])
    pipe.send("done")


def test_writers_that_keep_reading_every_file_lose_nothing(folder):
    rounds = runs(15, 300)
    with ExitStack() as cleanup:
        writers = [child(_commit_while_reading, folder, it, rounds) for it in range(3)]
        for _, pipe in list(map(cleanup.enter_context, writers)):
            assert receive(pipe) == "done"
    assert len(_stored(folder)) == 3 * rounds * 5


def test_a_system_without_lasting_locks_refuses_the_commit(folder, monkeypatch):
    monkeypatch.setattr("stillframe._storage.sqlite_locks._SET_LOCK", -1)
    monkeypatch.setattr("stillframe._storage.sqlite_locks._unsupported_devices", set())
    with stillframe.open(folder) as repo:
        put(repo, before={})
        read_every_file(folder)
        in_child(commit_each, folder, ["theirs"])
        with pytest.raises(StorageError, match="removed or replaced"):
            put(repo, after={})
    assert _stored(folder) == {"before", "theirs"}


def test_a_program_that_never_closes_leaves_everything_in_the_database(folder):
    code = "import stillframe, sys\nrepo = stillframe.open(sys.argv[1])\nrepo.snapshots.create('a')"
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    assert not list(folder.glob("*-wal"))


def test_a_handle_that_is_dropped_is_closed(folder):
    put(stillframe.open(folder), a={})
    assert not list(folder.glob("*-wal"))


def test_closing_gives_back_every_descriptor(folder):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    commit_each(folder, ["one"])
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208


@pytest.mark.parametrize("in_a_new_thread", [False, True])
@pytest.mark.parametrize("fate", ["removed", "moved", "replaced", "file replaced"])
def test_a_commit_fails_once_the_repository_is_gone(folder, tmp_path, fate, in_a_new_thread):
    commit_each(tmp_path / "other", ["other"])
    with stillframe.open(folder) as repo, ThreadPoolExecutor() as threads:
        put(repo, before={})
        if fate == "file replaced":
            (tmp_path / "other" / "repository.sqlite").replace(folder / "repository.sqlite")
        elif fate == "moved":
            folder.rename(tmp_path / "moved")
        else:
            shutil.rmtree(folder)
        if fate == "replaced":
            (tmp_path / "other").rename(folder)

        with pytest.raises(StorageError, match="removed or replaced"):
            threads.submit(put, repo, after={}).result() if in_a_new_thread else put(repo, after={})

    if fate == "replaced":
        assert _stored(folder) == {"other"}
    if fate == "moved":
        assert _stored(tmp_path / "moved") == {"before"}
    assert folder.exists() == ("replaced" in fate)


def test_a_commit_fails_if_the_repository_is_removed_in_the_middle_of_it(folder):
    refused = pytest.raises(StorageError, match="removed or replaced")
    with stillframe.open(folder) as repo, refused, repo.edit() as tx:
        tx.graph.put_entity("lost")
        shutil.rmtree(folder)


@pytest.mark.parametrize("pattern", ["*-wal", "*-shm", "*.sqlite-*"])
def test_closing_rescues_the_commits_of_a_log_that_was_deleted(folder, pattern):
    with stillframe.open(folder) as repo:
        put(repo, before={})
        for path in folder.glob(pattern):
            path.unlink()
        with pytest.raises(StorageError, match="removed or replaced"):
            put(repo, after={})

    assert _stored(folder) == {"before"}
