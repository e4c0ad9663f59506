"""Fixtures that run a test on every storage backend."""

import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

import stillframe
from stillframe._storage.sqlite import SqliteDatabase
from tests.support.inside import store_of
from tests.support.outside import service

_GC_ATTEMPTS, _GC_PAUSE_SECONDS = 120, 0.5


class Clock:
    """Moves a second each time it is read, and further when told to."""

    def __init__(self):
        self.time = datetime(2026, 1, 1, tzinfo=UTC)

    def __call__(self):
        self.time += timedelta(seconds=1)
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)


@contextmanager
def new_postgres_database():
    server = service("STILLFRAME_TEST_POSTGRES", "a PostgreSQL server")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def new_location(backend, folder):
    if backend == "postgres":
        with new_postgres_database() as url:
            yield url
    else:
        yield ":memory:" if backend == "memory" else str(folder / ".stillframe")


def shrink_by(repo, wanted_bytes, pause=time.sleep):
    """Run `gc` until it has freed so much. On PostgreSQL, another test's write can put that off."""
    before = None
    for _ in range(_GC_ATTEMPTS):
        result = repo.gc(grace=timedelta())
        before = before or result.bytes_before
        if before - result.bytes_after > wanted_bytes:
            return
        assert not isinstance(store_of(repo).database, SqliteDatabase), result
        pause(_GC_PAUSE_SECONDS)
    pytest.fail(f"gc got from {before:,} bytes only to {result.bytes_after:,}")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def location(request, tmp_path):
    with new_location(request.param, tmp_path) as location:
        yield location


@pytest.fixture(params=["sqlite", "postgres"])
def lasting_location(request, tmp_path):
    """A location that can be opened again."""
    with new_location(request.param, tmp_path) as location:
        yield location


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def repo(location, clock):
    with stillframe.open(location, clock=clock, author="ada") as repo:
        yield repo
