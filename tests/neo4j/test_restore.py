"""A restore gives back exactly what was there, and touches only what differs."""

import random

import pytest

import stillframe
from stillframe._operations.capture import recapture

pytestmark = pytest.mark.long

EVERY_TYPE = """CREATE (n {name: 'types'})-[r:HOLDS]->(n) WITH n, r, {
    big: 9007199254740993, least: -9223372036854775808, one: 1.0, zero: -0.0, nan: 0.0 / 0.0,
    text: '2020-01-02', odd: $odd, bytes: $bytes, no_bytes: $no_bytes, empty: [], flags: [true],
    day: date('2020-01-02'), days: [date('2020-01-02'), date('-0044-03-15')],
    clock: localtime('01:02:03.000000004'), offset: time({hour: 1, timezone: '+01:00:30'}),
    local: localdatetime('+999999999-12-31T23:59:59'), utc: datetime('2020-01-02T03:04Z'),
    named_utc: datetime('2020-01-02T03:04[UTC]'), first: datetime('0001-01-01T00:00+01:00'),
    early: datetime({year: 1800, timezone: 'Europe/Berlin'}),
    late: datetime({year: 2100, month: 7, timezone: 'Europe/Berlin'}),
    repeated: [hour IN ['00', '01'] | datetime({timezone: 'Europe/Berlin',
        datetime: datetime('2021-10-31T' + hour + ':30:00.000000001Z')})],
    month: duration('P1M'), spans: [duration('P30D'), duration('PT-0.000000001S')],
    flat: point({x: 1, y: 2}), solid: point({x: 1, y: 2, z: 3}),
    places: [point({latitude: 1, longitude: 2, height: 3})]
} AS values SET n += values, r += values"""

SCHEMA = [
    "CREATE CONSTRAINT pair FOR (n:Person) REQUIRE (n.first, n.last) IS UNIQUE",
    "CREATE CONSTRAINT ticket FOR ()-[r:KNOWS]-() REQUIRE r.ticket IS UNIQUE",
    "CREATE INDEX `by ``age` FOR (n:`Odd``One`) ON (n.`a.ge`, n.`\\u005Cu0060`)",
    "CREATE TEXT INDEX notes FOR ()-[r:KNOWS]-() ON r.note",
    """CREATE POINT INDEX near FOR (n:Person) ON n.home
        OPTIONS {indexConfig: {`spatial.cartesian.min`: [-5.0, -5.0]}}""",
    """CREATE FULLTEXT INDEX words FOR (n:Person|Work) ON EACH [n.first, n.title]
        OPTIONS {indexConfig: {`fulltext.analyzer`: 'english'}}""",
    """CREATE VECTOR INDEX alike FOR (n:Person) ON n.embedding
        OPTIONS {indexConfig: {`vector.dimensions`: 3, `vector.hnsw.m`: 8}}""",
    "CALL db.awaitIndexes()",
]


def survives(server, repo, damage):
    before = server.dump()
    repo.capture(server.uri, name="before")
    damage()
    assert server.dump() != before

    result = repo.restore("before")
    assert server.dump() == before
    repo.capture()
    assert list(repo.diff("before")) == []
    return result


def test_every_type_returns_after_a_wipe(server, repo):
    server.run(EVERY_TYPE, odd="\0\f\r\n\u2028😀", bytes=b"\0\xff", no_bytes=b"")
    survives(server, repo, server.wipe)


def test_values_that_neo4j_calls_equal_return_too(server, repo):
    server.run("CREATE (n {name: 'n', a: -0.0, b: 1, c: [1], d: date()})-[:R {a: -0.0}]->(n)")
    damage = """MATCH (n)-[r]->() REMOVE n.a, r.a
        SET n.a = 0.0, r.a = 0.0, n.b = 1.0, n.c = [1.0], n.d = toString(n.d)"""
    survives(server, repo, lambda: server.run(damage))


def test_constraints_and_indexes_return_with_kind_name_and_options(server, repo):
    for command in SCHEMA:
        server.run(command)
    server.run(
        "CREATE (:Person {first: 'A', last: 'L'})-[:KNOWS {ticket: 1}]->(:Person {first: 'B'})"
    )
    survives(server, repo, server.wipe)


def test_schema_that_was_added_or_dropped_since_is_put_back(server, repo):
    server.run("CREATE INDEX kept FOR (n:A) ON n.x")
    server.run("CALL db.awaitIndexes()")

    def damage():
        server.run("DROP INDEX kept")
        server.run("CREATE CONSTRAINT kept FOR (n:A) REQUIRE n.x IS UNIQUE")
        server.run("DROP INDEX $name", name=server.value("SHOW LOOKUP INDEXES YIELD name"))

    result = survives(server, repo, damage)
    repo.restore(result.safety.id)
    assert server.run("SHOW INDEXES YIELD type, owningConstraint ORDER BY type") == [
        ["LOOKUP", None],
        ["RANGE", "kept"],
    ]


def test_odd_names_and_keyless_nodes_return_and_nothing_is_left_behind(server, repo):
    names = ["back`tick", "\\u0060) DETACH DELETE e //", "a:b", " $x ", "知识"]
    server.run(
        """UNWIND $names AS name CREATE (a:$(name))-[r:$(name)]->(), (a)-[:$(name)]->(a)
        SET a[name] = 1, r[name] = date()""",
        names=names,
    )
    tokens = server.value("CALL db.propertyKeys() YIELD propertyKey RETURN collect(propertyKey)")

    survives(server, repo, server.wipe)
    assert [name for (name,) in server.run("CALL db.propertyKeys()")] == tokens


def test_duplicates_and_parallel_relationships_keep_their_own_ends(server, repo):
    server.run("""CREATE (a:P {name: 'x'}), (b:P {name: 'x'}), (:P {name: 'x'}), (c:Q {name: 'x'}),
        (a)-[:R]->(c), (a)-[:R]->(c), (a)-[:R {n: 1}]->(c), (b)-[:R]->(a), (c)-[:S]->(b)""")
    survives(server, repo, server.wipe)


def test_two_nodes_and_two_relationships_can_swap_unique_values(server, repo):
    server.run("CREATE CONSTRAINT FOR (n:P) REQUIRE n.code IS UNIQUE")
    server.run("CREATE CONSTRAINT FOR (n:P) REQUIRE n.email IS UNIQUE")
    server.run("CREATE CONSTRAINT FOR ()-[r:R]-() REQUIRE r.code IS UNIQUE")
    server.run("CREATE CONSTRAINT FOR ()-[r:R]-() REQUIRE r.email IS UNIQUE")
    server.run("UNWIND [1, 2] AS i CREATE (n:P {code: i, email: i})-[:R {code: i, email: i}]->(n)")

    def swap():
        server.run("MATCH (n)-[r]->() REMOVE n.email, r.email")
        server.run("MATCH (n)-[r]->() SET n.email = 3 - n.code, r.email = 3 - r.code")

    survives(server, repo, swap)


@pytest.mark.parametrize("drops_constraint", [False, True])
def test_only_the_difference_is_written(server, repo, drops_constraint):
    server.run("CREATE CONSTRAINT one FOR (n:P) REQUIRE n.name IS UNIQUE")
    server.run("CREATE (:P {name: 'a', n: 1})-[:R]->(:P {name: 'b'})-[:R]->(:P {name: 'c'})")
    ids = "MATCH (a)-[r]->(b) RETURN id(a), id(r), id(b) ORDER BY a.name"
    before = server.run(ids)

    def damage():
        server.run("MATCH (n {name: 'a'}) SET n.n = 2, n:Extra CREATE (n)-[:R]->(:P {name: 'd'})")
        if drops_constraint:
            server.run("DROP CONSTRAINT one")

    counts = survives(server, repo, damage).changes.summary["entities"]
    assert (counts.added, counts.removed, counts.modified) == (0, 1, 1)
    assert server.run(ids) == before


def test_a_dry_run_shows_the_plan_and_the_safety_snapshot_undoes_a_restore(server, repo):
    server.run("CREATE ({name: 'a'})")
    repo.capture(server.uri, name="before")
    server.run("MATCH (a) CREATE (a)-[:R]->({name: 'unsaved'})")
    unsaved, last_commit = server.dump(), server.last_commit()

    plan = repo.restore("before", dry_run=True)
    assert [it.key for it in plan.changes] == ["unsaved", "a -[R]-> unsaved"]
    assert (plan.applied, server.last_commit()) == (False, last_commit)

    result = repo.restore("before")
    assert server.run("MATCH (n) RETURN n.name") == [["a"]]
    repo.restore(result.undo[1])
    assert server.dump() == unsaved


def test_revert_removes_a_property_and_keeps_later_work(server, repo):
    server.run("""CREATE (a {name: 'a'}), (b {name: 'b'})
        FOREACH (i IN range(1, 8) | CREATE (a)-[:R {uuid: 'u' + i}]->(b))""")
    repo.capture(server.uri, name="valid")
    server.run("MATCH ()-[r]->() SET r.invalid_at = datetime()")
    repo.capture(name="invalid")
    server.run("CREATE ({name: 'later'})")
    server.run("CREATE CONSTRAINT FOR (n:Unrelated) REQUIRE n.x IS UNIQUE")

    assert repo.diff("valid", "invalid").summary["relationships"].modified == 8
    repo.revert("invalid")
    assert server.run("MATCH ()-[r]->() RETURN DISTINCT keys(r), count(r)") == [[["uuid"], 8]]
    assert server.value("MATCH (n) RETURN count(n)") == 3
    assert not repo.status()


def test_a_partial_restore_needs_the_same_keys_and_both_ends(server, repo):
    server.run("CREATE (:P {name: 'a', n: 1})-[:R]->(:P {name: 'b', n: 1})")
    repo.capture(server.uri, name="before")
    server.run("MATCH (n) SET n.n = 2")
    server.run("CREATE CONSTRAINT FOR (n:P) REQUIRE n.name IS UNIQUE")

    with pytest.raises(stillframe.Conflict, match="keyed differently"):
        repo.restore("before", only=["a"])
    repo.restore("before", only=["constraints"])
    repo.restore("before", only=["a"])
    assert server.run("MATCH (n) RETURN n.n ORDER BY n.name") == [[1], [2]]

    server.run("MATCH (n {name: 'b'}) DETACH DELETE n")
    with pytest.raises(stillframe.DataLoss) as raised:
        repo.restore("before", only=["relationships"])
    assert raised.value.losses == ("relationships a -[R]-> b: there is no node b",)


@pytest.mark.parametrize("seed", range(3))
def test_any_earlier_state_of_a_messy_graph_returns(server, repo, seed):
    chance = random.Random(seed)
    pick = "MATCH (n) WITH n ORDER BY id(n) WITH collect(n) AS ns WHERE size(ns) > 0 "
    pick += "WITH ns[$a % size(ns)] AS a, ns[$b % size(ns)] AS b "
    edits = [
        *["CREATE (n:$($labels)) SET n = $values"] * 2,
        *[pick + "CREATE (a)-[r:R]->(b) SET r = $values"] * 3,
        pick + "SET a = $values, b:$($labels)",
        pick + "DETACH DELETE a",
    ]

    dumps = {}
    for step in range(4):
        for _ in range(10):
            names = chance.sample(["id", "name", "x"], chance.randrange(3))
            server.run(
                chance.choice(edits),
                a=chance.randrange(99),
                b=chance.randrange(99),
                labels=chance.sample(["A", "B"], chance.randrange(3)),
                values={name: chance.choice([1, "1", 1.0]) for name in names},
            )
        dumps[repo.capture(server.uri, name=f"s{step}").snapshot.name] = server.dump()

    for name in chance.sample(sorted(dumps), len(dumps)):
        repo.restore(name)
        assert server.dump() == dumps[name]
        assert not repo.status()


def test_a_variable_set_later_does_not_send_a_restore_to_another_database(server, repo, tmp_path):
    repo.capture(server.uri, name="empty")
    server.run("CREATE ()")

    credentials = {**server.credentials, "NEO4J_DATABASE": "absent"}
    with stillframe.open(tmp_path / ".stillframe", credentials=credentials) as later:
        later.restore("empty")
    assert server.value("MATCH (n) RETURN count(n)") == 0


@pytest.mark.parametrize("held_bytes", [10_000, 10_000_000])
def test_the_safety_snapshot_is_what_a_plain_capture_gives(server, repo, monkeypatch, held_bytes):
    monkeypatch.setattr(recapture, "_MAX_HELD_BYTES", held_bytes)
    server.run(
        """UNWIND range(1, 100) AS i CREATE (n:P {id: i, text: $text})
        FOREACH (k IN [1, 1, 3] | CREATE (n)-[:R {k: k}]->(n))""",
        text="long " * 5000,
    )
    server.run("CREATE CONSTRAINT gone FOR ()-[r:S]-() REQUIRE r.x IS UNIQUE")
    plain = []

    def damage():
        server.run("MATCH (n {id: 1}) SET n.text = n.text + '!' CREATE (n)-[:R {k: 2}]->(n)")
        server.run("MATCH (n {id: 2}) DETACH DELETE n CREATE ({id: 'new'})")
        server.run("MATCH ({id: 3})-[r {k: 3}]->() SET r.k = 0")
        server.run("DROP CONSTRAINT gone")
        with stillframe.open(":memory:", credentials=server.credentials) as other:
            plain.append(other.capture(server.uri).snapshot)

    safety = survives(server, repo, damage).safety
    assert (safety.state, safety.size_bytes) == (plain[0].state, plain[0].size_bytes)
    assert repo.verify().ok
