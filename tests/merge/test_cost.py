"""A merge costs what changed."""

import pytest

import stillframe
from stillframe import Conflict
from stillframe._merge import matching
from stillframe._merge.alignment import aligned_changes
from stillframe._operations.write_back.merging import revert_changes
from tests.merge.states import Blocks, edge, state
from tests.support.inside import counted_reads

GROUP = 5000


def reads_of_a_revert(path, size):
    with stillframe.open(path) as repo:
        with repo.edit() as tx:
            for number in range(size):
                tx.graph.put_entity(f"n{number}", properties={"a": 0, "b": 0})
                tx.graph.put_relationship(f"n{number}", "R", f"n{number // 2}")
        with repo.edit() as tx:
            tx.graph.put_entity("n7", properties={"a": 1, "b": 0})
            tx.graph.delete_entity("n900")
            tx.graph.put_entity("new")
            tx.graph.put_relationship("new", "R", "n5")
        with repo.edit() as tx:
            for number in range(7, size, 10):
                tx.graph.put_entity(f"n{number}", properties={"a": int(number == 7), "b": 1})

        with counted_reads(repo) as reads:
            repo.revert("head~1", dry_run=True)
        repo.revert("head~1")
        assert repo.at().graph.entity("n7").properties == {"a": 0, "b": 1}
        return len(reads)


def test_a_revert_reads_no_more_of_a_larger_state_with_more_later_edits(tmp_path):
    small, large = (reads_of_a_revert(tmp_path / str(size), size) for size in (3_000, 30_000))
    assert large <= 2 * small


@pytest.fixture
def comparisons(monkeypatch):
    made, compared = [], matching.compared
    monkeypatch.setattr(matching, "compared", lambda *pair: made.append(1) or compared(*pair))
    return made


@pytest.mark.long
def test_a_large_group_in_which_every_edge_was_edited_is_not_compared_pair_by_pair(comparisons):
    blocks = Blocks()
    before, after, now, wanted = (
        state(blocks, (edge(n=n, w=w, paid=paid and n % 2) for n in range(GROUP)))
        for w, paid in ((1, 0), (2, 0), (2, 1), (1, 1))
    )
    assert {it.kind for it in aligned_changes(before, after, "relationships")} == {2}

    merged = revert_changes(blocks, now, [(before.holding, after.holding)])
    assert merged.holding.state == wanted.holding.state
    assert len(comparisons) <= 3 * GROUP


def test_a_large_group_that_cannot_be_aligned_is_one_conflict(comparisons):
    blocks = Blocks()
    before, after, now = (
        state(blocks, (edge(w=n + start, paid=paid and n == 7) for n in range(GROUP)))
        for start, paid in ((0, False), (GROUP, False), (GROUP, True))
    )
    with pytest.raises(Conflict) as caught:
        revert_changes(blocks, now, [(before.holding, after.holding)])
    assert [it.kind for it in caught.value.details] == ["cannot tell which record"]
    assert len(comparisons) <= GROUP
