"""A revert tells apart the nodes and relationships that have no key of their own."""

import pytest

import stillframe

pytestmark = pytest.mark.long


def history(server, repo, *statements):
    for number, statement in enumerate(statements):
        server.run(statement)
        repo.capture(server.uri, name=f"v{number}")


def rows(server, query):
    return sorted(map(tuple, server.run(query)))


def test_two_edits_to_a_node_without_a_key_leave_one_node(server, repo):
    history(
        server,
        repo,
        "CREATE ({name: 'ann'})-[:TAKES]->(:Dose {mg: 5, note: 'x', unit: 'mg'})",
        "MATCH (d:Dose) SET d.mg = 500",
        "MATCH (d:Dose) SET d.note = 'y' CREATE ({name: 'bob'})-[:TAKES]->(d)",
    )
    repo.revert("v1")

    assert rows(server, "MATCH (d:Dose) RETURN d.mg, d.note") == [(5, "y")]
    assert rows(server, "MATCH (p)-->(:Dose) RETURN p.name") == [("ann",), ("bob",)]
    reverted = repo.at().state
    repo.capture()
    assert repo.at().state == reverted


def test_a_node_without_a_key_that_was_edited_later_is_a_conflict(server, repo):
    history(
        server,
        repo,
        "CREATE ({name: 'ann'})",
        "CREATE (:Dose {mg: 5, note: 'x'})",
        "MATCH (d:Dose) SET d.note = 'y'",
    )
    with pytest.raises(stillframe.Conflict) as caught:
        repo.revert("v1")
    assert [it.kind for it in caught.value.details] == ["edited and removed"]


def test_a_later_edit_stays_on_its_own_parallel_relationship(server, repo):
    history(
        server,
        repo,
        "CREATE (a {name: 'a'})-[:R {w: 10, state: 'open'}]->(a),"
        " (a)-[:R {w: 20, state: 'open'}]->(a)",
        "MATCH ()-[r {w: 10}]->() SET r.w = 30",
        "MATCH ()-[r {w: 30}]->() SET r.state = 'paid'",
    )
    (edited,) = rows(server, "MATCH ()-[r {w: 30}]->() RETURN elementId(r)")
    repo.revert("v1")

    assert rows(server, "MATCH ()-[r]->() RETURN r.w, r.state") == [(10, "paid"), (20, "open")]
    assert rows(server, "MATCH ()-[r {w: 10}]->() RETURN elementId(r)") == [edited]
