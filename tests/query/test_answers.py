"""What each language sees of a state."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import stillframe
import stillframe.aio
from stillframe import InvalidInput
from tests.support.outside import real_data

ROUTES = {
    "sql": "SELECT json_extract(e.properties, '$.code') AS code, json_extract(r.properties,"
    " '$.dist') AS dist FROM relationships r JOIN entities e ON e.key = r.target"
    " WHERE r.source = 'atl' ORDER BY 1;",
    "sparql": "SELECT ?code ?dist { ?a a type:airport; :code 'ATL'; :route ?b . ?b :code ?code ."
    " [] rdf:subject ?a; rdf:object ?b; :dist ?dist } ORDER BY ?code",
    "cypher": "MATCH (a:airport)-[r:route]->(b) WHERE a.code = 'ATL' // from Atlanta\n"
    " RETURN b.code AS code, r.dist AS dist ORDER BY code;",
}
TRIG = """@prefix ex: <http://example.org/> .
ex:ada a ex:Person; ex:name "Ada"@en; ex:born 1815; ex:knows ex:bob, [ ex:name "Anon" ] .
ex:old { ex:ada ex:knows ex:eve . }
"""
AWKWARD = ["", " ", "NULL", "\\N", 'a,"b"', "it's", "a\r\nb\\", "[x]", "\ufeffü\0", "007"]


@pytest.mark.long
@pytest.mark.parametrize("language", ROUTES)
def test_each_language_asks_the_past_and_the_present(flights, needs, language):
    needs(language)
    past = flights.query(**{language: ROUTES[language]}, at="head~1")
    assert (past.columns, past.rows) == (["code", "dist"], [["AUS", 811], ["LHR", 4198]])
    assert flights.query(**{language: ROUTES[language]}).rows == [["LHR", 4198]]


def test_an_empty_repository_has_no_rows(fresh, needs):
    assert fresh.query(sql="SELECT * FROM entities").columns == [
        "key",
        "type",
        "name",
        "properties",
    ]
    needs("sparql"), needs("cypher")
    assert fresh.query(sparql="ASK { ?s ?p ?o }").rows == [[False]]
    assert fresh.query(cypher="MATCH (n) RETURN count(*)").rows == [[0]]


def test_sql_sees_every_collection(fresh):
    odd = {"born": date(1815, 12, 10), "nan": float("nan"), "price": Decimal("1.50")}
    with fresh.edit() as tx:
        tx.graph.put_entity(1, labels=["Actor", "Person"], name="Ada", properties=odd)
        tx.graph.put_relationship(1, "knows", "1")
        tx.graph.put_claim("c", subject=1, predicate="age", object=36, confidence=0.5)
        tx.memory.add("likes tea", namespace="users/ann", metadata={"n": 2}, embedding=[0.5])
        tx.records.put('my "notes"', "n1", {"done": True})

    def rows(sql):
        return fresh.query(sql=sql).rows

    assert rows("SELECT name, label FROM entities JOIN labels USING (key) ORDER BY 2") == [
        ["Ada", "Actor"],
        ["Ada", "Person"],
    ]
    assert rows("SELECT it.key, it.value FROM entities, json_each(properties) it") == [
        ["born", "1815-12-10"],
        ["nan", '{"$float":"nan"}'],
        ["price", 1.5],
    ]
    assert rows("SELECT source, target FROM relationships") == [["#1", "1"]]
    assert rows("SELECT subject, predicate, object, confidence FROM claims") == [
        ["#1", "age", 36, 0.5]
    ]
    assert rows(
        "SELECT namespace, embedding, json_extract(properties, '$.metadata.n') FROM atoms"
        " WHERE content REGEXP 'te+a'"
    ) == [["users/ann", "[0.5]", 2]]
    assert rows('SELECT * FROM "my ""notes"""') == [["n1", '{"done":true}']]
    assert len(rows("SELECT * FROM pragma_table_info('atoms')")) == 7


def test_a_captured_database_answers_as_it_did_itself(fresh, tmp_path):
    join = 'SELECT * FROM users u JOIN orders o ON o."user id" = u.id ORDER BY o.id'
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, photo BLOB);
            CREATE TABLE orders (id INTEGER PRIMARY KEY, "user id" INT, sum DOUBLE PRECISION);
            CREATE TABLE Entities (id INTEGER PRIMARY KEY, what TEXT);
            INSERT INTO users VALUES (1, 'Ann', x'00ff'), (2, NULL, NULL);
            INSERT INTO orders VALUES (1, 1, 2.5), (2, 2, 4), (10, 1, NULL);
        """)
        cursor = shop.execute(join)
        expected = [it[0] for it in cursor.description], list(map(list, cursor))
    fresh.capture(tmp_path / "shop.db")

    found = fresh.query(sql=join)
    assert (found.columns, found.rows) == expected
    assert "Entities_2" in found.warnings[0]
    assert fresh.query(sql="SELECT * FROM Entities_2").columns == ["id", "what"]


@pytest.mark.long
@pytest.mark.parametrize("links", ["properties", "relationships"])
def test_rdf_keeps_its_graphs_and_prefixes_and_gives_its_edges(fresh, tmp_path, needs, links):
    needs("sparql")
    (tmp_path / "people.trig").write_text(TRIG)
    fresh.capture(tmp_path / "people.trig", options={"links": links})
    ada, knows = "http://example.org/ada", "http://example.org/knows"

    def rows(sparql):
        return fresh.query(sparql=sparql).rows

    assert rows("SELECT ?g ?o { GRAPH ?g { ?s ex:knows ?o } }") == [
        ["http://example.org/old", "http://example.org/eve"]
    ]
    assert rows("SELECT ?n (LANG(?n) AS ?l) ?b ?no { ?s a ex:Person; ex:name ?n; ex:born ?b }") == [
        ["Ada", "en", 1815, None]
    ]
    ((subject, _, blank),) = rows("CONSTRUCT { ?s ex:met ?o } { ?s ex:knows ?o . ?o ex:name [] }")
    assert subject == ada
    assert fresh.at().graph.entity(blank)

    pytest.importorskip("networkx")
    edges = fresh.at().graph.to_networkx().edges(data="type")
    others = [blank, "http://example.org/bob", "http://example.org/eve"]
    assert sorted(edges) == [(ada, other, knows) for other in others]

    needs("cypher")
    cypher = "MATCH (a:Person)-[:knows]->(b) WHERE 1815 IN a.born RETURN b.id ORDER BY b.id"
    assert fresh.query(cypher=cypher).rows == [[other] for other in others]


def test_cypher_gives_back_each_value_as_it_was(fresh, needs):
    needs("cypher")
    usual = {
        "number": -(2**63),
        "real": 1e-7,
        "flag": False,
        "day": date(1815, 12, 10),
        "time": datetime(2020, 1, 2, 3, 4, 5, 6),
        "instant": datetime(2020, 1, 2, tzinfo=UTC),
        "texts": AWKWARD,
        "reals": [0.1, 2.0],
    }
    with fresh.edit() as tx:
        for text in AWKWARD:
            tx.graph.put_entity(text or "empty", type="Text", properties={"text": text})
        tx.graph.put_entity("full", type="Row", properties=usual | {"map": {"a": [1]}})
        tx.graph.put_entity("bare", type="Row", properties={"texts": []})
        tx.graph.put_entity("none", type="Row")
        tx.graph.put_relationship("full", "to", "bare", properties=usual)

    texts = fresh.query(cypher="MATCH (n:Text) RETURN n.text").rows
    assert sorted(text for (text,) in texts) == sorted(AWKWARD)
    bare, full, none = fresh.query(cypher="MATCH (n:Row) RETURN n ORDER BY n.id").rows
    assert full == [{"_LABEL": "Row", "_key": "full", "id": "full", "map": '{"a":[1]}', **usual}]
    assert (bare[0]["texts"], set(none[0])) == ([], {"_LABEL", "_key", "id"})
    ((edge,),) = fresh.query(cypher="MATCH ()-[r]->() RETURN r").rows
    assert edge == {"_LABEL": "to", "_key": "full -[to]-> bare", **usual}


@pytest.mark.long
def test_cypher_matches_labels_as_a_graph_database_would(fresh, needs):
    needs("cypher")
    with fresh.edit() as tx:
        tx.graph.put_entity("a", labels=["Actor", "Person"], properties={"age": 1, "Age": 2})
        tx.graph.put_entity("b", type="Person", properties={"age": 3})
        tx.graph.put_entity("c", type="person")
        tx.graph.put_entity("d", type="it's a.`b`")
        tx.graph.put_relationship("a", "Person", "d")
        tx.graph.put_relationship("d", "x.y", "gone")

    def ids(pattern):
        return "".join(
            it for (it,) in fresh.query(cypher=f"{pattern} RETURN n.id ORDER BY n.id").rows
        )

    assert ids("MATCH (n:Person)") == "ab"
    assert ids("MATCH (n:Person:Actor {age: 1, Age_2: 2})") == "a"
    assert ids("MATCH (n:Actor|person) WHERE n.id <> '(n:Nothing)'") == "ac"
    assert ids("MATCH (:Actor)-[:Person|`x.y`*1..2]->(n)") == "dgone"
    assert ids("MATCH (n)-[r]->() WHERE type(r) = 'Person'") == "a"
    assert ids("MATCH (n:`it's a.``b```)") == "d"
    with pytest.raises(InvalidInput, match="Its labels are Actor, Person"):
        ids("MATCH (n:Persn)")
    assert len(fresh.query(cypher="RETURN 1").warnings) == 2


@pytest.mark.long
def test_a_real_ontology_has_the_triples_that_rdflib_reads(fresh, needs):
    needs("sparql")
    rdflib = pytest.importorskip("rdflib")
    (path,) = real_data("schemaorg/28.1").iterdir()
    fresh.capture(path)
    assert fresh.query(sparql="ASK { schema:Book a rdfs:Class }").rows == [[True]]
    with pytest.raises(InvalidInput, match="a prefix is not declared"):
        fresh.query(sparql="ASK { shema:Book a rdfs:Class }")

    sparql = "SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p"
    expected = [[str(p), int(n)] for p, n in rdflib.Graph().parse(path).query(sparql)]
    assert sorted(fresh.query(sparql=sparql).rows) == sorted(expected)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sql": "SELECT 1", "cypher": "RETURN 1"},
        {"sql": " "},
        {"sql": b"SELECT 1"},
        {"sql": "SELECT '\udc80'"},
        {"sql": "SELECT 1" + " " * 70_000},
        {"sql": "SELECT 1", "take": -1},
        {"sql": "SELECT 1", "timeout_seconds": float("nan")},
        {"sql": "SELECT 1", "max_memory_mb": 1},
        {"sql": "SELEC 1"},
        {"sql": "SELECT 1; SELECT 2"},
        {"sql": "-- nothing"},
    ],
)
def test_bad_input_is_refused(flights, arguments):
    with pytest.raises(InvalidInput):
        flights.query(**arguments)


def test_the_async_twin_answers(tmp_path):
    async def ask():
        async with await stillframe.aio.open(tmp_path / "repo") as repo:
            return await repo.query(sql="SELECT json_array(1)")

    assert json.loads(asyncio.run(ask()).rows[0][0]) == [1]


def test_sql_says_why_rdf_has_no_relationships(fresh, tmp_path):
    (tmp_path / "a.ttl").write_text("<x:a> <x:p> <x:b> .")
    fresh.capture(tmp_path / "a.ttl")
    assert "is empty" in fresh.query(sql="SELECT * FROM relationships").warnings[0]
    assert not fresh.query(sql="SELECT * FROM entities").warnings
