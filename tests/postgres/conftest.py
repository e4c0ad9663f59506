from contextlib import closing

import pytest

from tests.postgres.proxy import Proxy
from tests.support.backends import new_postgres_database


@pytest.fixture
def url():
    with new_postgres_database() as url:
        yield url


@pytest.fixture
def sql(url):
    """Runs a statement as another client of the database."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def proxy(url):
    with closing(Proxy(url)) as proxy:
        yield proxy
