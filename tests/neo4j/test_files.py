"""Graphs that go from files into Neo4j, and back."""

import json
from datetime import datetime
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import networkx
import pytest

import stillframe
from stillframe import Duration, Point, Vector
from tests.support.outside import real_data

pytestmark = pytest.mark.long


def capture_file(repo, folder, nodes, edges=()):
    path = folder / "graph.json"
    path.write_text(json.dumps({"directed": True, "nodes": nodes, "edges": list(edges)}))
    return repo.capture(path).snapshot.id


def test_a_file_goes_into_neo4j_and_a_second_time_only_the_difference_does(server, repo, tmp_path):
    server.run("CREATE CONSTRAINT mine FOR (n:Person) REQUIRE n.name IS UNIQUE")
    server.run("CREATE (:Old)")
    old = server.dump()
    nodes = [{"id": "ada", "type": "Person", "name": "Ada", "born": 1816}, {"id": 1}, {"id": "1"}]
    edges = [{"source": "ada", "target": 1, "type": "WROTE"}, {"source": 1, "target": "1"}]

    first = repo.restore(capture_file(repo, tmp_path, nodes, edges), to=server.uri)
    assert server.run(
        "MATCH (a)-[r]->(b) RETURN labels(a), a{.*}, type(r), b.id ORDER BY a.id"
    ) == [
        [["Person"], {"id": "ada", "name": "Ada", "born": 1816}, "WROTE", 1],
        [[], {"id": 1}, "RELATED_TO", "1"],
    ]
    assert server.run("SHOW CONSTRAINTS YIELD name") == [["mine"]]

    nodes[0]["born"] = 1815
    second = repo.restore(capture_file(repo, tmp_path, nodes, edges), to=server.uri)
    assert [(it.change, it.key) for it in second.changes] == [("modified", "Person:Ada")]

    repo.restore(first.safety.id)
    assert server.dump() == old


def test_a_property_named_id_is_not_overwritten_by_the_entitys_id(server):
    with stillframe.open(":memory:", credentials=server.credentials) as repo:
        with repo.edit() as edit:
            edit.graph.put_entity("ada", name="Ada", properties={"id": 7, "name": "A. L."})
        repo.export("head", server.uri)

    assert server.value("MATCH (n) RETURN n{.*}") == {
        "_id": "ada",
        "id": 7,
        "name": "Ada",
        "_name": "A. L.",
    }


def test_neo4j_goes_to_a_file_and_back_with_nothing_added(server, repo, tmp_path):
    server.run("CREATE CONSTRAINT one FOR (n:P) REQUIRE (n.a, n.b) IS UNIQUE")
    server.run("""CREATE (a:P {a: 1, b: 'x', day: date()})-[:R {uuid: 'u'}]->(:Q:R {id: 1}),
        (a)-[:R]->(), (a)-[:R]->(), (:S {name: 's'}), (:S {name: 's'}), (:T {name: 's'})""")
    before = server.dump()
    repo.capture(server.uri)
    repo.export("head", tmp_path / "graph.jsonl", format="stillframe")
    server.wipe()

    with stillframe.open(":memory:", credentials=server.credentials) as other:
        other.capture(tmp_path / "graph.jsonl")
        other.restore("head", to=server.uri)
    assert server.dump() == before


def test_networkx_reads_an_export(server, repo, tmp_path):
    server.run("CREATE (:Person {name: 'Ada', born: 1815})-[:WROTE]->(:Work {name: 'Notes'})")
    repo.capture(server.uri)
    repo.export("head", tmp_path / "graph.graphml")

    graph = networkx.read_graphml(tmp_path / "graph.graphml")
    assert graph.nodes["Ada"] == {"type": "Person", "name": "Ada", "born": 1815}
    assert list(graph.edges.data("type")) == [("Ada", "Notes", "WROTE")]


UNSTORABLE = [
    None,
    {"a": 1},
    [1, 2.0],
    [[1]],
    [None],
    2**70,
    Decimal(1),
    Point(4326, (0, 91)),
    Point(1, (0, 0)),
    Duration(days=2**62),
    Vector.of([1.0]),
    UUID(int=1),
    datetime(2021, 3, 28, 2, 30, tzinfo=ZoneInfo("Europe/Berlin")),
    [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=ZoneInfo("UTC"))],
    {"neo4j_time": "2020-13-01"},
]


@pytest.mark.parametrize("value", UNSTORABLE, ids=repr)
def test_what_neo4j_cannot_hold_is_refused_before_any_write(server, repo, value):
    server.run("CREATE (:Old)")
    last_commit = server.last_commit()
    with repo.edit() as edit:
        edit.graph.put_entity("ada", properties={"odd": value})

    with pytest.raises(stillframe.DataLoss) as raised:
        repo.restore("head", to=server.uri)

    (loss,) = raised.value.losses
    assert "ada" in loss and "properties.odd" in loss
    assert server.last_commit() == last_commit


def test_a_lossy_restore_says_what_it_lost(server, repo, tmp_path):
    nodes = [{"id": "a", "map": {"k": [1]}, "none": None}]
    ref = capture_file(repo, tmp_path, nodes, [{"source": "a", "target": "gone"}])

    assert len(repo.restore(ref, to=server.uri, lossy=True).losses) == 3
    assert server.run("MATCH (n) RETURN n{.*}") == [[{"id": "a", "map": '{"k": [1]}'}]]


def test_a_file_that_breaks_a_constraint_is_refused_before_any_write(server, repo, tmp_path):
    server.run("CREATE CONSTRAINT FOR (n:P) REQUIRE n.name IS UNIQUE")
    last_commit = server.last_commit()
    ref = capture_file(repo, tmp_path, [{"id": id, "type": "P", "name": "x"} for id in "ab"])

    with pytest.raises(stillframe.DataLoss) as raised:
        repo.restore(ref, to=server.uri, lossy=True)

    assert raised.value.losses == ("entities a and b: a constraint on P forbids the same name",)
    assert server.last_commit() == last_commit


@pytest.mark.parametrize(
    ("folder", "nodes", "relationships"),
    [("neo4j-admin-stock", 3400, 12350), ("apoc-academy", 174, 258)],
)
def test_real_graphs_load_whole_and_a_second_load_changes_nothing(
    server, repo, folder, nodes, relationships
):
    repo.capture(real_data(folder))

    assert repo.restore("head", to=server.uri).losses == ()
    assert server.value("MATCH (n) RETURN count(n)") == nodes
    assert server.value("MATCH ()-[r]->() RETURN count(r)") == relationships
    assert not repo.restore("head", to=server.uri, dry_run=True).changes
