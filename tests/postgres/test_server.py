import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from threading import Barrier
from urllib.parse import quote, urlsplit

import pytest

import stillframe
from tests.support.backends import Clock, new_postgres_database, shrink_by
from tests.support.graphs import entities, fill, put
from tests.support.inside import block_hashes, store_of

pytestmark = pytest.mark.long

TABLES = "SELECT count(*) FROM pg_tables WHERE schemaname NOT LIKE ALL ('{pg_%,information%}')"


def test_postgresql_and_sqlite_give_the_same_hashes(url, tmp_path):
    def work(location):
        with stillframe.open(location, clock=Clock(), author="ada") as repo:
            fill(repo, 500)
            for name in ("b", "Z", "é", "a_", "a b", "😀"):
                put(repo, name, **{name: {"text": name * 3000}})
                repo.snapshots.create(name, tags=["tag"])
            repo.restore("Z")
            audit_tip = store_of(repo).database.query("SELECT seal FROM audit ORDER BY seq")[-1]
            return repo.log(), repo.snapshots.list(sort="name"), block_hashes(repo), audit_tip

    assert work(url) == work(tmp_path)


def test_many_who_create_it_at_once_all_write_to_one_repository(url):
    start = Barrier(6)

    def write(writer):
        start.wait()
        with stillframe.open(url) as repo:
            for number in range(5):
                put(repo, **{f"{writer}-{number}": {}})

    with ThreadPoolExecutor(start.parties) as pool:
        list(pool.map(write, range(start.parties)))
    with stillframe.open(url) as repo:
        assert len(entities(repo)) == len(repo.log()) == 30
        assert repo.verify().ok


def test_opening_without_create_creates_nothing(url, sql):
    with pytest.raises(stillframe.NotFound):
        stillframe.open(url, create=False)
    assert sql(TABLES).fetchone() == (0,)
    assert sql("SELECT to_regnamespace('stillframe')").fetchone() == (None,)


def test_an_applications_tables_of_the_same_names_are_left_alone(url, sql):
    sql("CREATE TABLE tags AS SELECT 'theirs' AS tag")
    with stillframe.open(url.replace("postgresql://", "postgres://")) as repo:
        repo.snapshots.create(tags=["ours"])
    assert sql("SELECT * FROM public.tags").fetchall() == [("theirs",)]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_waits_for_the_disk_whatever_the_default(url, given, used):
    options = f"-c synchronous_commit={given} -c default_transaction_isolation=serializable"
    with stillframe.open(f"{url}?options={quote(options)}") as repo:
        database = store_of(repo).database
        with database.transaction():
            assert database.query("SHOW synchronous_commit") == [(used,)]
            assert database.query("SHOW transaction_isolation") == [("read committed",)]


def test_blocks_move_in_batches(proxy):
    with stillframe.open(proxy.url) as repo:
        before = proxy.questions
        fill(repo, 20_000)
        assert proxy.questions - before < 20 < len(block_hashes(repo)) / 20

    with stillframe.open(proxy.url) as repo:
        before = proxy.questions
        assert len(entities(repo)) == 20_000
        assert proxy.questions - before < 40


def test_a_patch_comes_with_its_bases_in_one_round_trip(proxy):
    with stillframe.open(proxy.url) as repo:
        fill(repo, 15)
        for number in range(4):
            put(repo, e0000001={"text": str(number) * 100})

        store = store_of(repo)
        bases = dict(store.patches())
        (newest,) = bases.keys() - bases.values()
        before = proxy.questions
        assert store.blocks.fresh().get(newest).depth == 4
        assert proxy.questions - before == 1


def leave_three_megabytes_for_gc(repo):
    put(repo, large={"bytes": Random(1).randbytes(3_000_000)})
    put(repo, large=None, small={})
    repo.snapshots.create("kept")
    repo.prune(stillframe.Retention(keep_last=1, expire_versions=True))


def test_gc_gives_space_back_to_the_server(url, sql):
    def size():
        return sql("SELECT pg_database_size(current_database())").fetchone()[0]

    with stillframe.open(url) as repo:
        leave_three_megabytes_for_gc(repo)
        before = size()

        shrink_by(repo, 2_500_000)

        assert before - size() > 2_500_000
        assert repo.verify().ok


def test_space_that_a_write_in_another_database_holds_goes_with_a_later_gc(url):
    psycopg = pytest.importorskip("psycopg")
    pauses = []

    def end_the_write(seconds):
        pauses.append(seconds)
        writer.commit()
        time.sleep(seconds)

    with (
        stillframe.open(url) as repo,
        new_postgres_database() as other,
        psycopg.connect(other) as writer,
    ):
        leave_three_megabytes_for_gc(repo)
        writer.execute("CREATE TABLE unrelated ()")

        shrink_by(repo, 2_500_000, pause=end_the_write)

        assert pauses
        assert repo.verify().ok


def test_a_read_only_session_reads_and_is_refused_a_write(url):
    with stillframe.open(url) as repo:
        put(repo, a={})
        assert not store_of(repo).database.is_read_only

    with stillframe.open(f"{url}?options={quote('-c default_transaction_read_only=on')}") as repo:
        assert store_of(repo).database.is_read_only
        assert entities(repo) == {"a": {}}
        with pytest.raises(stillframe.StorageError, match="read-only"):
            put(repo, b={})


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://{user}:hunter2@{place}?{pinned}",
        "postgresql://{user}:hunter2@hunter2@{place}?{pinned}",
        "postgresql://{user}:hunter2/hunter2@{place}?{pinned}",
        "postgresql://{user}:hunter2%zz@{place}?{pinned}",
        "postgresql://{user}:hunter2?hunter2#hunter2@{place}?{pinned}",
        "postgresql://{user}:hunter2@{place}?{pinned}&no_such_option=1",
        "postgresql://{user}@{place}?{pinned}&password=hunter2",
        "postgresql://{user}@{place}?{pinned}&password=hunter2@hunter2",
        "postgresql+psycopg://{user}:hunter2@{place}_missing?{pinned}",
    ],
)
def test_no_failure_shows_the_password(url, form):
    parts = urlsplit(url)
    # However an address is misread, it leads to the test's own server.
    pinned = f"hostaddr={parts.hostname}&port={parts.port}"
    address = form.format(user=parts.username, place=url.rpartition("@")[2], pinned=pinned)

    with pytest.raises((stillframe.InvalidInput, stillframe.StorageError)) as failure:
        stillframe.open(address)
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))
    assert failure.value.hint


def test_a_closed_repository_says_so(url):
    with stillframe.open(url) as repo:
        put(repo, a={})
    with pytest.raises(stillframe.StorageError, match="closed"):
        repo.log()


def test_a_login_that_may_not_insert_is_known_to_be_read_only(url):
    stillframe.open(url).close()
    with stillframe.open(f"{url}?options={quote('-c role=pg_read_all_data')}") as repo:
        assert store_of(repo).database.is_read_only


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
def test_closing_leaves_no_thread_whose_locks_a_fork_could_inherit(url):
    for _ in range(20):
        before = set(threading.enumerate())
        with stillframe.open(url):
            started = set(threading.enumerate()) - before
        (worker,) = [it for it in started if "worker" in it.name]
        assert not Path(f"/proc/self/task/{worker.native_id}").exists()
