"""Joining one timeline into another."""

from datetime import UTC, datetime

import pytest

import stillframe
from stillframe import Conflict, Masking, SnapshotNotFound
from stillframe._core.merge_bases import divergence
from stillframe._operations.write_back.job import is_nothing_to_do
from stillframe._storage.versions import Versions
from tests.support.timelines import captured_sides, fork, head, put, values


@pytest.fixture
def other(repo):
    put(repo, a=0, b=0, c=0)
    return fork(repo, "other")


def row_of(repo):
    return repo._context.store.versions.head(repo.timelines.current)


def test_both_sides_changes_are_in_a_version_with_two_parents(repo, other):
    ours, theirs = put(repo, a=1), put(other, b=2, c=None, d=3)
    assert not repo._context.store.features.read()

    done = repo.merge(theirs)

    assert values(repo) == {"a": 1, "b": 2, "d": 3}
    assert done.version.parents == (ours.id, theirs.id)
    assert head(other) == theirs
    assert repo._context.store.features.read() == {"merges"}
    assert "merge" in [it.action for it in repo.audit()]
    repo.restore(done.undo[1])
    assert values(repo) == {"a": 1, "b": 0, "c": 0}


def test_merging_again_brings_only_what_is_new(repo, other):
    repo.merge(put(other, a=1))
    last = put(repo, a=0)
    assert is_nothing_to_do(repo.merge(head(other))) and head(repo) == last

    repo.merge(put(other, b=2))
    assert values(repo) == {"a": 0, "b": 2, "c": 0}


def test_new_history_is_joined_even_if_no_record_changes(repo, other):
    put(repo, a=1)
    assert len(repo.merge(put(other, a=1)).version.parents) == 2


def test_a_dry_run_and_a_refused_plan_store_nothing(repo, other):
    ours, theirs = head(repo), put(other, a=1)
    assert [it.key for it in repo.merge(theirs, dry_run=True).changes] == ["a"]
    assert not repo.merge(theirs, confirm=lambda plan: False).applied
    assert head(repo) == ours and not repo._context.store.features.read()


def test_a_merge_that_lands_while_the_plan_is_shown_is_not_made_twice(repo, other):
    theirs = put(other, a=1)
    done = repo.merge(theirs, confirm=lambda plan: repo.merge(theirs) and put(repo, a=0))
    assert is_nothing_to_do(done) and values(repo)["a"] == 0


def test_a_selection_leaves_the_rest_to_be_merged(repo, other):
    theirs = put(other, a=1, b=2)
    assert len(repo.merge(theirs, only="a").version.parents) == 1
    assert values(repo) == {"a": 1, "b": 0, "c": 0}
    assert is_nothing_to_do(repo.merge(theirs, only="a"))

    repo.merge(theirs)
    assert values(repo) == {"a": 1, "b": 2, "c": 0}


@pytest.mark.parametrize(("choice", "value"), [("keep", 1), ("take", 2), ("v=max", 2)])
def test_a_conflict_stops_the_merge_until_it_is_decided(repo, other, choice, value):
    ours, theirs = put(repo, a=1), put(other, a=2, b=2)
    with pytest.raises(Conflict, match=r"the other side has +2") as caught:
        repo.merge(theirs)
    assert [(it.base, it.ours, it.theirs) for it in caught.value.details] == [(0, 1, 2)]
    assert head(repo) == ours

    assert len(repo.merge(theirs, on_conflict=choice).conflicts) == 1
    assert values(repo) == {"a": value, "b": 2, "c": 0}


def test_unrelated_timelines_merge_from_the_empty_state(repo):
    put(repo, a=1, b=1)
    done = repo.merge(put(repo.using(timeline="other"), b=1, c=2))
    assert values(repo) == {"a": 1, "b": 1, "c": 2}
    assert "no common ancestor" in done.warnings[0]


def test_an_empty_timeline_continues_from_the_other_side(repo):
    theirs, new = put(repo, a=1), repo.using(timeline="new")
    assert new.merge(theirs).version.parents == (theirs.id,)
    assert values(new) == {"a": 1}


@pytest.mark.parametrize("reverted", ["a", "b"])
def test_a_revert_after_a_criss_cross_is_not_lost(repo, other, reverted):
    edits = {"a": put(repo, a=1), "b": put(other, b=1)}
    repo.merge(edits["b"])
    other.merge(edits["a"])
    put(other, **{reverted: 0})

    repo.merge(head(other))
    assert values(repo) == {"a": 1, "b": 1, "c": 0, reverted: 0}


@pytest.mark.parametrize("later", [1, 0, None])
def test_a_conflict_that_the_sides_settled_differently_comes_up_again(repo, other, later):
    ours, theirs = put(repo, a=1), put(other, a=2)
    repo.merge(theirs, on_conflict="keep")
    other.merge(ours, on_conflict="keep")
    put(repo, a=later)

    with pytest.raises(Conflict) as caught:
        repo.merge(head(other))
    assert [it.key for it in caught.value.details] == ["a"]


def test_a_conflict_that_the_sides_settled_alike_stays_settled(repo, other):
    ours, theirs = put(repo, a=1), put(other, a=2)
    repo.merge(theirs, on_conflict="keep")
    other.merge(ours, on_conflict="take")
    repo.merge(put(other, b=5))
    assert values(repo) == {"a": 1, "b": 5, "c": 0}


def test_an_expired_base_is_an_error(repo, other):
    base = row_of(repo)
    ours, theirs = put(repo, a=1), put(other, b=1)
    store = repo._context.store
    with store.database.transaction():
        store.versions.set_expired(base.hash, True)

    with pytest.raises(SnapshotNotFound, match=r"parted at version .* expired"):
        repo.merge(theirs)
    assert head(repo) == ours


@pytest.mark.parametrize("is_stopped", [False, True])
def test_finding_the_base_reads_nothing_from_before_the_fork(clock, is_stopped, monkeypatch):
    time = (lambda: datetime(2026, 1, 1, tzinfo=UTC)) if is_stopped else clock
    with stillframe.open(":memory:", clock=time) as repo:
        for step in range(200):
            put(repo, a=step)
        base, other = row_of(repo), fork(repo, "other")
        put(repo, b=1)
        for step in range(10):
            put(other, c=step)

        reads, get = [], Versions.get
        monkeypatch.setattr(Versions, "get", lambda self, it: reads.append(it) or get(self, it))
        found = divergence(repo._context.store.versions, [row_of(repo)], row_of(other))

    assert found.bases == [base] and len(found.incoming) == 10
    assert len(reads) < 25


BASE = b"id,v\n1,a\n2,b\n3,c\n4,d\n"


def test_a_file_keeps_its_layout_and_can_be_put_back(repo, tmp_path):
    ours = b'id,v\n4,d\n1,A\n2,"b"\n3,c\n'
    file, other = captured_sides(repo, tmp_path, BASE, ours, BASE.replace(b"4,d", b"4,D"))
    unsnapped = ours + b"5,e\n"
    file.write_bytes(unsnapped)

    done = repo.merge(head(other))

    assert file.read_bytes() == unsnapped.replace(b"4,d", b"4,D")
    assert done.version.parents[1] == head(other).id and not repo.status()
    repo.restore(done.undo[1])
    assert file.read_bytes() == unsnapped


def test_the_other_sides_comments_arrive(repo, tmp_path):
    pytest.importorskip("pyoxigraph")
    base = b"@prefix : <http://e/> .\n:a :p 1 .\n\n:b :p 2 .\n\n:c :p 3 .\n"
    ours, theirs = base.replace(b"1", b"10"), base.replace(b":c :p 3", b"# Checked.\n:c :p 30")
    file, other = captured_sides(repo, tmp_path, base, ours, theirs, ".ttl")
    repo.merge(head(other))
    assert file.read_bytes() == theirs.replace(b"1", b"10")


def test_a_file_that_has_the_changes_already_still_joins_the_history(repo, tmp_path):
    both = BASE.replace(b"a", b"A")
    _, other = captured_sides(repo, tmp_path, BASE, both, both)
    done = repo.merge(head(other))
    assert len(done.version.parents) == 2 and not done.written


def test_a_merge_can_move_head_without_writing_the_source(repo, tmp_path):
    ours = BASE.replace(b"a", b"A")
    file, other = captured_sides(repo, tmp_path, BASE, ours, BASE.replace(b"c", b"C"))
    done = repo.merge(head(other), head_only=True)
    assert head(repo) == done.version
    assert file.read_bytes() == ours and [it.key for it in done.changes] == ["3"]


@pytest.fixture
def masked(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", mask_key="k" * 64) as repo:
        sides = BASE, BASE.replace(b"a", b"A"), BASE.replace(b"c", b"C")
        _, other = captured_sides(repo, tmp_path, *sides, mask=Masking(fields=["v"]))
        yield repo, other


def test_timelines_that_are_masked_alike_merge(masked):
    repo, other = masked
    repo.merge(head(other), head_only=True)
    assert values(repo)["3"] == values(other)["3"] != "C"


@pytest.mark.parametrize("way", ["edited", "captured", "masked again"])
def test_clear_values_never_enter_a_masked_timeline(masked, tmp_path, way):
    repo, other = masked
    if way == "edited":
        other = fork(other, "edited")
        put(other, secret="clear")
    else:
        other.capture(mask=False)
    if way == "masked again":
        other.capture(mask=Masking(fields=["v"]))

    before = head(repo)
    with pytest.raises(Conflict, match="clear values"):
        repo.merge(head(other), head_only=True)
    assert head(repo) == before


TURTLE = b"@prefix e: <http://e/1#> .\ne:a e:p 1 .\ne:b e:p 2 .\n"
MOVED, GROWN = TURTLE.replace(b"e/1#", b"e/2#"), TURTLE.replace(b"e:a", b"e:new e:p 0 .\ne:a")


@pytest.mark.parametrize("head_only", [False, True])
@pytest.mark.parametrize("sides", [(MOVED, GROWN), (GROWN, MOVED)], ids=["ours", "theirs"])
def test_new_terms_follow_a_namespace_that_the_other_side_moved(repo, tmp_path, sides, head_only):
    pytest.importorskip("pyoxigraph")
    captured_sides(repo, tmp_path, TURTLE, *sides, ".ttl")
    assert "namespace was moved" in repo.merge("other", head_only=head_only).warnings[0]
    keys = list(repo.at().records.keys("entities"))
    assert keys == [f"http://e/2#{name}" for name in ("a", "b", "new")]
    assert repo.verify().ok


def test_two_moves_of_one_namespace_conflict(repo, tmp_path):
    pytest.importorskip("pyoxigraph")
    theirs = GROWN.replace(b"e/1#", b"e/3#")
    captured_sides(repo, tmp_path, TURTLE, MOVED, theirs, ".ttl")
    with pytest.raises(Conflict) as caught:
        repo.merge("other")
    repo.merge("other", resolve=[it.to_json() | {"choice": "keep"} for it in caught.value.details])
    assert {it[:11] for it in repo.at().records.keys("entities")} == {"http://e/2#"}


def test_a_moved_namespace_that_cannot_be_followed_is_a_warning(repo, tmp_path):
    pytest.importorskip("pyoxigraph")
    captured_sides(repo, tmp_path, TURTLE, MOVED, GROWN, ".ttl", records_only=True)
    assert "stay in the old one" in repo.merge("other", dry_run=True).warnings[-1]


@pytest.mark.parametrize("undo", ["restore", "revert"])
def test_merging_again_names_the_version_that_undid_the_merge(repo, other, undo):
    before = put(repo, a=1)
    put(other, b=2)
    merge = repo.merge("other").version
    assert repo.merge("other").warnings == ()
    if undo == "revert":
        put(repo, a=2)
    undoing = (repo.restore(before) if undo == "restore" else repo.revert(merge)).version

    assert undoing.id[:12] in repo.merge("other").warnings[0]
    put(other, c=3)
    assert undoing.id[:12] in repo.merge("other", dry_run=True).warnings[0]

    repo.revert(undoing)
    assert repo.merge("other").warnings == ()
    assert (values(repo)["b"], values(repo)["c"]) == (2, 3)


def test_a_name_of_both_a_snapshot_and_a_timeline_is_not_guessed(repo, other):
    repo.snapshots.create("other")
    put(other, b=2)
    with pytest.raises(stillframe.AmbiguousRef, match="timeline:other"):
        repo.merge("other")
    repo.merge("timeline:other")
    assert values(repo)["b"] == 2
