"""What differs between Neo4j's releases and editions, and other servers that speak Bolt."""

import socketserver
import struct
import threading
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

import stillframe

pytest.importorskip("neo4j")

from stillframe._sources.live.neo4j import schema, value_checks

pytestmark = pytest.mark.long

FILTERED = "CYPHER 25 CREATE VECTOR INDEX plots FOR (m:Movie|Show) ON m.e WITH [m.rating, m.year]"
SHOWN = "SHOW VECTOR INDEXES YIELD name, labelsOrTypes, properties, options"
HELLO, SUCCESS, FAILURE = 0x01, 0x70, 0x7F


def is_newest(server):
    return server.driver.get_server_info().agent.startswith("Neo4j/20")


def with_index(repo, value):
    with repo.edit() as edit:
        edit.graph.put_entity("ada")
        edit.records.put("indexes", "plots", {"kind": "VECTOR", "on": "NODE"} | value)


def test_a_probe_that_fails_is_an_error_and_no_answer(server, repo, monkeypatch):
    monkeypatch.setattr(value_checks, "_ECHO_TIME", "RETURN RETURN")
    with repo.edit() as edit:
        moment = datetime(2020, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
        edit.graph.put_entity("ada", properties={"seen": moment})

    with pytest.raises(stillframe.StorageError, match="Nothing was changed"):
        repo.restore("head", to=server.uri, lossy=True)
    assert server.value("MATCH (it) RETURN count(it)") == 0


def test_a_vector_index_with_filters_returns_or_is_refused_before_any_write(server, repo):
    if not is_newest(server):
        with_index(repo, {"labels": ["Movie"], "fields": ["e", "rating"]})
        with pytest.raises(stillframe.DataLoss) as raised:
            repo.restore("head", to=server.uri)
        assert "needs Neo4j 2026" in raised.value.losses[0]
        assert server.value("MATCH (it) RETURN count(it)") == 0
        return

    server.run(FILTERED)
    before = server.run(SHOWN)
    repo.capture(server.uri, name="before")
    server.wipe()

    repo.restore("before")
    assert server.run(SHOWN) == before
    assert not repo.status()


@pytest.mark.parametrize("is_enabled", [True, False])
def test_a_vector_index_in_the_old_spelling_is_made_once(server, repo, is_enabled):
    options = {"vector.dimensions": 3, "vector.quantization.enabled": is_enabled}
    with_index(repo, {"labels": ["Movie"], "fields": ["e"], "options": options})

    repo.restore("head", to=server.uri)
    ((_, _, _, made),) = server.run(SHOWN)
    made = made["indexConfig"]
    found = made.get("vector.quantization.enabled", made.get("vector.quantization.type") != "NONE")
    assert found is is_enabled
    assert repo.interrupted_restores() == []

    last_commit = server.last_commit()
    repo.restore("head", to=server.uri)
    assert server.last_commit() == last_commit


def graph_type_row(name, type, properties=None, enforced=None):
    return {
        "name": name,
        "type": type,
        "entityType": type.partition("_")[0],
        "labelsOrTypes": ["Pet"],
        "properties": properties,
        "enforcedLabel": enforced,
        "classification": "dependent",
    }


def test_a_graph_type_is_captured_and_never_altered(server, repo, monkeypatch):
    """Community has no graph types, so the rows that Enterprise shows are added to its answer."""
    rows = [
        graph_type_row("implied", "NODE_LABEL_EXISTENCE", enforced="Animal"),
        graph_type_row("named", "NODE_PROPERTY_EXISTENCE", ["name"]),
        graph_type_row("target", "RELATIONSHIP_TARGET_LABEL", enforced="City"),
    ]
    read_schema = schema.read_schema

    def with_graph_type(session):
        def run(query, **parameters):
            is_asked = "SHOW CONSTRAINTS" in query
            return SimpleNamespace(data=lambda: rows) if is_asked else session.run(query)

        return read_schema(SimpleNamespace(run=run))

    monkeypatch.setattr(schema, "read_schema", with_graph_type)
    repo.capture(server.uri, name="before")
    server.run("CREATE (:Pet {name: 'Rex'})")
    repo.restore("before")
    assert server.value("MATCH (it) RETURN count(it)") == 0

    server.run("CREATE (:Pet {name: 'Rex'})")
    rows[0]["enforcedLabel"] = "Friend"
    del rows[1]
    changed = {it.key: it for it in repo.status() if it.collection == "constraints"}
    assert changed.keys() == {"implied", "named"}
    assert changed["implied"].old["kind"] == "NODE_LABEL_EXISTENCE"
    assert changed["implied"].new["enforced_label"] == "Friend"

    with pytest.raises(stillframe.DataLoss) as raised:
        repo.restore("before")
    assert ["graph type" in it for it in raised.value.losses] == [True, True]
    assert server.value("MATCH (it) RETURN count(it)") == 1

    repo.restore("before", only=["entities", "relationships"])
    assert server.value("MATCH (it) RETURN count(it)") == 0


def bolt_message(tag, **texts):
    """One chunk that holds a message with a small map of strings."""
    packed = b"".join(b"\xd0%c%b" % (len(it), it.encode()) for pair in texts.items() for it in pair)
    body = b"\xb1%c%c%b" % (tag, 0xA0 + len(texts), packed)
    return struct.pack(">H", len(body)) + body + b"\0\0"


class Memgraph(socketserver.StreamRequestHandler):
    """Greets in Bolt 5.2, and fails on Neo4j's own commands as Memgraph does."""

    def handle(self):
        self.rfile.read(20)
        self.wfile.write(bytes([0, 0, 2, 5]))
        while size := int.from_bytes(self.rfile.read(2)):
            message = self.rfile.read(size + 2)
            if b"SHOW" in message:
                code = "Memgraph.ClientError.MemgraphError.MemgraphError"
                self.wfile.write(bolt_message(FAILURE, code=code, message="mismatched input"))
            elif message[1] == HELLO:
                self.wfile.write(bolt_message(SUCCESS, server=self.server.agent))
            else:
                self.wfile.write(bolt_message(SUCCESS))


@pytest.mark.parametrize(
    "agent", ["Neo4j/v5.11.0 compatible graph database server - Memgraph", "Neo4j/5.2.0"]
)
def test_memgraph_is_refused_by_name(agent):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Memgraph) as mock:
        mock.agent, mock.daemon_threads = agent, True
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        with stillframe.open(":memory:") as repo, pytest.raises(stillframe.SourceError) as raised:
            repo.capture(f"bolt://127.0.0.1:{mock.server_address[1]}")
        mock.shutdown()
    assert "is Memgraph" in str(raised.value)
