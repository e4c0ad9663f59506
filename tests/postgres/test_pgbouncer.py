"""A repository works behind PgBouncer in transaction mode, and leaves no trace on its sessions."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

import stillframe
from tests.support.graphs import entities, fill, put
from tests.support.inside import store_of
from tests.support.outside import service

pytestmark = pytest.mark.long

_SESSION_STATE = """SELECT name || '=' || setting FROM pg_settings
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT 'a lock' FROM pg_locks
        WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""


@pytest.fixture
def pooled(url):
    pooler = service("STILLFRAME_TEST_PGBOUNCER", "PgBouncer")
    return urlsplit(pooler)._replace(path=urlsplit(url).path).geturl()


def _state_of_both_sessions(pooled):
    """Two transactions at once occupy all the sessions that the pooler has."""
    import psycopg

    with psycopg.connect(pooled) as one, psycopg.connect(pooled) as other:
        return {line for it in (one, other) for (line,) in it.execute(_SESSION_STATE)}


def test_every_kind_of_work_leaves_the_sessions_as_they_were(pooled, url, sql, tmp_path):
    sql("CREATE TABLE tags AS SELECT 'theirs' AS tag")
    before = _state_of_both_sessions(pooled)

    with stillframe.open(pooled) as repo:
        fill(repo, 500)
        for number in range(8):
            put(repo, changing={"number": number})
            repo.snapshots.create(f"s{number}", tags=["ours"])
        repo.restore("s3")
        repo.snapshots.delete("s0")
        repo.gc(grace=timedelta())
        repo.push(tmp_path / "remote")
        with pytest.raises(stillframe.InvalidInput):
            store_of(repo).database.query("SELECT 1 / 0")

        assert not store_of(repo).database.is_read_only
        assert repo.verify().problems == ()
        assert _state_of_both_sessions(pooled) == before

    with stillframe.open(url) as direct:
        assert entities(direct)["changing"] == {"number": 3}
    assert sql("SELECT * FROM public.tags").fetchall() == [("theirs",)]


def test_more_writers_than_sessions_take_turns(pooled):
    def write(writer):
        with stillframe.open(pooled) as repo:
            for number in range(8):
                put(repo, **{f"{writer}-{number}": {}})
                assert f"{writer}-{number}" in entities(repo)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    with stillframe.open(pooled) as repo:
        assert len(entities(repo)) == len(repo.log()) == 32
