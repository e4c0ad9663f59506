"""A pipeline damages a real database, and somebody mends one value by hand before the revert."""

import pytest

import stillframe
from tests.neo4j.conftest import _server, repo, server  # noqa: F401

pytestmark = pytest.mark.long

BUILD = [
    "CREATE CONSTRAINT code FOR (n:Airport) REQUIRE n.code IS UNIQUE",
    """UNWIND range(0, 1199) AS i
    CREATE (:Airport {code: 'A' + i, number: i, elev: 10 * i + 1, city: 'City ' + i})""",
    """MATCH (a:Airport) MATCH (b:Airport {code: 'A' + (a.number + 1) % 1200})
    CREATE (a)-[:ROUTE {fare: 10, carrier: 'north', gate: 1}]->(b),
        (a)-[:ROUTE {fare: 20, carrier: 'south', gate: 2}]->(b)""",
]
DAMAGE = [
    "MATCH (a:Airport) WHERE a.number < 900 SET a.elev = 0",
    # The new fare sorts after that of the parallel route.
    "MATCH (a)-[r {carrier: 'north'}]->() WHERE a.number < 200 SET r.fare = 30",
    """MATCH (a)-[r {carrier: 'south'}]->(b) WHERE 300 <= a.number < 350
    CREATE (a)-[copy:ROUTE]->(b) SET copy = properties(r)""",
    "MATCH (a)-[r {carrier: 'north'}]->() WHERE 400 <= a.number < 450 DELETE r",
    "MATCH (a:Airport) WHERE 1000 <= a.number < 1040 DETACH DELETE a",
]
LATER = [
    "MATCH (a:Airport {code: 'A7'}) SET a.elev = 75",
    "MATCH (a:Airport {code: 'A8'}) SET a.city = 'Renamed'",
    "MATCH (:Airport {code: 'A9'})-[r {carrier: 'north'}]->() SET r.gate = 9",
]


def elements(server):  # noqa: F811
    """What each node and relationship holds, by its element id."""
    rows = server.run("MATCH (n) RETURN elementId(n), labels(n), properties(n)")
    rows += server.run(
        "MATCH (a)-[r]->(b) RETURN elementId(r), [a.code, type(r), b.code], properties(r)"
    )
    return {id: (tuple(place), tuple(sorted(fields.items()))) for id, place, fields in rows}


def test_the_damage_goes_and_the_hand_fix_stays(server, repo):  # noqa: F811
    def run(queries):
        for query in queries:
            server.run(query)
        return elements(server)

    expected = sorted(run(BUILD + LATER).values())
    server.wipe()
    good = run(BUILD)
    repo.capture(server.uri, name="good")
    damaged = run(DAMAGE)
    repo.capture(server.uri, name="damaged")
    assert len(list(repo.diff("good", "damaged"))) > 1300
    mended = run(LATER)

    with pytest.raises(stillframe.Conflict) as stopped:
        repo.revert("damaged")
    (conflict,) = stopped.value.details
    assert "A7" in conflict.key
    assert (conflict.theirs, conflict.base, conflict.ours) == (71, 0, 75)
    assert elements(server) == mended

    result = repo.revert("damaged", on_conflict="keep")
    found = elements(server)
    assert [(it.conflict, it.choice) for it in result.conflicts] == [(conflict, "keep")]
    assert sorted(found.values()) == expected

    # All that the pipeline did not delete keeps its id. So of two equal routes, the older stays.
    later_ids = {id for id in good if id in mended and mended[id] != damaged[id]}
    assert len(later_ids) == len(LATER)
    assert found.keys() >= later_ids
    assert all(found.get(id) == good[id] for id in (good.keys() & mended.keys()) - later_ids)
