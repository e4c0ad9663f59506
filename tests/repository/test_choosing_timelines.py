import pytest

import stillframe
from tests.support.graphs import write_graph


@pytest.fixture
def on(tmp_path):
    """Opens one repository, in which the timeline `a` has captured a file as `v1`."""

    def opened(timeline=None):
        return stillframe.open(tmp_path / ".stillframe", timeline=timeline)

    write_graph(tmp_path / "graph.json", a={})
    with opened("a") as repo:
        repo.capture(tmp_path / "graph.json", name="v1")
        repo.timelines.fork("b")
    return opened


def test_an_absent_main_is_not_taken_for_an_empty_head(on):
    with on() as repo:
        for attempt in (repo.capture, repo.status, repo.log, lambda: repo.diff("v1", "head")):
            with pytest.raises(stillframe.InvalidInput, match="none is main: a, b"):
                attempt()

        assert [it.name for it in repo.timelines.list()] == ["a", "b"]
        assert repo.restore("v1").version.timeline == "a"


def test_a_fork_says_that_it_neither_reads_nor_writes_the_source(on):
    with on("b") as repo:
        assert "graph.json was not read" in repo.capture().warnings[0]
        assert "graph.json was not written" in repo.restore("v1").warnings[0]


def test_a_snapshot_of_nothing_says_why_it_is_empty(on):
    with on("new") as repo:
        assert "No source was named" in repo.capture().warnings[0]
