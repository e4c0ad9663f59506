"""Merging a timeline into one that follows a database."""

import pytest


@pytest.mark.long
def test_the_other_sides_changes_are_written_and_their_history_is_joined(server, repo):
    server.run("CREATE CONSTRAINT FOR (n:P) REQUIRE n.name IS UNIQUE")
    server.run("CREATE (:P {name: 'a', ours: 0, theirs: 0})")
    repo.capture(server.uri)
    repo.timelines.fork("other")
    other = repo.using(timeline="other")
    server.run("MATCH (n) SET n.theirs = 1")
    other.capture(server.uri)
    server.run("MATCH (n) SET n.theirs = 0, n.ours = 1")

    assert len(repo.merge("other").version.parents) == 2
    assert server.run("MATCH (n) RETURN n.ours, n.theirs") == [[1, 1]]
    assert not repo.status()

    other.capture()
    joined = repo.merge("other")
    assert len(joined.version.parents) == 2 and not joined.changes
