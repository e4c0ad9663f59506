"""The command line against a live Neo4j, logging in by the usual variables."""

import json
import subprocess

import pytest

from tests.cli.running import PROGRAM
from tests.support.outside import service


@pytest.fixture
def server(shell, monkeypatch):
    uri = service("STILLFRAME_TEST_NEO4J_URI", "a Neo4j server")
    from tests.neo4j.server import Server

    server = Server(uri, service("STILLFRAME_TEST_NEO4J_PASSWORD", "a Neo4j server"))
    for name, value in server.credentials.items():
        monkeypatch.setenv(name, value)

    server.wipe()
    server.run("CREATE (:Person {name: 'Ada', born: 1815})")
    yield server
    server.wipe()
    server.driver.close()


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
