"""The command line against a live Neo4j, logging in by the usual variables."""

import json
import subprocess

import pytest

from tests.cli.running import PROGRAM
from tests.neo4j.conftest import _server  # noqa: F401
from tests.support.outside import alone_with

pytestmark = pytest.mark.long


@pytest.fixture
def server(_server, shell, monkeypatch):  # noqa: F811
    for name, value in _server.credentials.items():
        monkeypatch.setenv(name, value)

    with alone_with(_server.uri):
        _server.wipe()
        _server.run("CREATE (:Person {name: 'Ada', born: 1815})")
        yield _server


def test_a_database_is_snapshotted_compared_and_restored(shell, server):
    address = server.uri.replace("://", f"://neo4j:{server.password}@")
    results = [shell("snap", address, "--name", "v1", "--key", "name")]
    server.run("MATCH (it:Person) SET it.born = 1851")
    results += [
        shell("status", address, status=1),
        shell("restore", "v1"),
        shell("log"),
        shell("audit"),
    ]

    assert "born  1815 → 1851" in results[1].out
    assert f"Wrote {server.uri}" in results[2].out
    assert server.value("MATCH (it:Person) RETURN it.born") == 1815
    assert server.password not in repr(results)


def test_watch_polls_a_database(shell, server):
    command = [*PROGRAM, "watch", server.uri, "--interval", "0.2", "--json"]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            first = json.loads(process.stdout.readline())
            server.run("CREATE (:Person {name: 'Charles'})")
            second = json.loads(process.stdout.readline())
        finally:
            process.terminate()

    assert [it["counts"]["entities"] for it in (first, second)] == [1, 2]
    assert len(shell.json("log")) == 2
