import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe
from stillframe._api.json_forms import to_json
from tests.support.graphs import counts, entities, fill, put
from tests.support.inside import block_holding, flip_byte, forget_cache

CONTENTS = st.dictionaries(st.integers(0, 400).map(str), st.integers(0, 2), max_size=300)


@pytest.mark.long
@given(CONTENTS, CONTENTS)
def test_a_diff_agrees_with_comparing_dicts(old, new):
    with stillframe.open(":memory:") as repo:
        put(repo, **{id: {"n": n} for id, n in old.items()})
        repo.snapshots.create("old")
        put(repo, **dict.fromkeys(old) | {id: {"n": n} for id, n in new.items()})
        diff = repo.diff("old")

        expected = {
            id: "added" if id not in old else "removed" if id not in new else "modified"
            for id in sorted(old | new)
            if old.get(id) != new.get(id)
        }
        same = sorted(id for id in old if id not in expected)
        assert [(it.key, it.change) for it in diff] == list(expected.items())
        assert (diff.summary["entities"].unchanged, bool(diff)) == (len(same), bool(expected))
        assert list(diff.common("entities")) == same
        later = repo.diff("old").changes(after=("entities", "2"))
        assert [it.key for it in later] == [id for id in expected if id > "2"]


def test_a_change_to_only_a_claim_or_an_edge_property_shows(repo):
    for confidence, weight in ((0.5, 1), (0.6, 1), (0.6, 2)):
        with repo.edit() as tx:
            tx.graph.put_claim("c", subject="a", predicate="p", confidence=confidence)
            tx.graph.put_relationship("a", "R", "b", properties={"weight": weight})

    assert [it.fields[0].path for it in repo.diff("head~2", "head~1")] == ["confidence"]
    (edge,) = repo.diff("head~1")
    assert (edge.key, edge.fields[0].path) == ("a -[R]-> b", "properties.weight")
    assert repo.diff("head~1").seconds_between > 0


def test_a_large_integer_change_is_legible_to_javascript(repo):
    put(repo, a={"n": 9007199254740992})
    put(repo, a={"n": 9007199254740993})
    (change,) = repo.diff("head~1")

    (field,) = json.loads(json.dumps(to_json(change)), parse_int=float)["fields"]
    assert field["old"] == {"$int": "9007199254740992"}
    assert field["new"] == {"$int": "9007199254740993"}


def test_ignored_fields_and_scopes(repo):
    put(repo, a={"seen": 1, "n": 1}, b={"seen": 1, "seen at": 1}, c={})
    put(repo, a={"seen": 2, "n": 2}, b={"seen": 2, "seen at": 2}, d={})

    diff = repo.diff("head~1", ignore=["seen", "seen at"])
    assert str(diff) == "+1 -0 ~1 =2"
    assert [field.path for field in next(iter(diff)).fields] == ["properties.n"]
    assert str(repo.diff("head~1", only=["entities:b", "c"])) == "+0 -0 ~1 =1"
    assert not repo.diff("head~1", only="claims")
    with pytest.raises(stillframe.InvalidInput, match="not a collection or a record"):
        repo.diff("head~1", only="entites")


def test_restore_gives_exactly_the_old_state_and_appends(repo):
    put(repo, a={})
    repo.snapshots.create("v1")
    head = put(repo, b={})

    plan = repo.restore("v1", dry_run=True)
    refused = repo.restore("v1", confirm=lambda plan: False)
    assert (counts(plan.changes), plan.applied, refused.applied) == ((0, 1, 0), False, False)
    assert len(repo.log()) == 2

    done = repo.restore("v1")
    assert entities(repo) == {"a": {}}
    assert (done.version.parents, done.changes.summary) == ((head.id,), plan.changes.summary)
    repo.restore(done.undo[1])
    assert sorted(entities(repo)) == ["a", "b"]


def test_restoring_damage_raises_with_both_hashes_even_if_it_is_cached(repo):
    put(repo, a={"text": "needle"})
    repo.snapshots.create("v1")
    put(repo, a={"text": "hay"})
    hash = block_holding(repo, "needle")
    flip_byte(repo, hash)

    with pytest.raises(stillframe.SnapshotCorrupted) as caught:
        repo.restore("v1")
    assert caught.value.expected == hash.hex()
    assert caught.value.actual not in (None, hash.hex())
    assert len(repo.log()) == 2
    assert repo.audit(outcome="damaged")[0].action == "restore"


def test_restore_is_the_way_out_of_a_damaged_head(repo):
    fill(repo, 200)
    repo.snapshots.create("good")
    put(repo, e0000100={"text": "needle"})
    flip_byte(repo, block_holding(repo, "needle"))
    forget_cache(repo)

    repo.restore("good")
    assert len(entities(repo)) == 200


def test_revert_removes_a_property_from_eight_edges(repo):
    for properties in ({}, {"invalid_at": "2026"}):
        with repo.edit() as tx:
            for number in range(8):
                tx.graph.put_relationship("a", "R", number, properties=properties)
    assert counts(repo.diff("head~1"), "relationships") == (0, 0, 8)

    repo.revert("head")
    assert [it.properties for it in repo.at().graph.relationships()] == [{}] * 8


def test_revert_names_a_conflict_and_does_nothing(repo):
    imported = put(repo, x={"n": 1}, z={})
    put(repo, x={"n": 2}, y={})

    with pytest.raises(stillframe.Conflict) as caught:
        repo.revert(imported)
    assert caught.value.conflicts == ("entities x: it was changed later",)
    assert entities(repo) == {"x": {"n": 2}, "y": {}, "z": {}}


def test_revert_merges_by_field_and_by_list_item(repo):
    put(repo, a={"born": 1815, "facts": ["true"]})
    bad = put(repo, a={"born": 1851, "facts": ["true", "false"]})
    put(repo, a={"born": 1851, "died": 1852, "facts": ["first", "true", "false", "later"]})

    repo.revert(bad)
    assert entities(repo)["a"] == {"born": 1815, "died": 1852, "facts": ["first", "true", "later"]}


def test_reverting_what_is_already_undone_makes_no_version(repo):
    put(repo, a={"n": 1})
    bad = put(repo, a={"n": 2})
    assert [repo.revert(bad).applied for _ in range(2)] == [True, False]


def test_revert_will_not_leave_a_later_relationship_dangling(repo):
    added = put(repo, a={})
    with repo.edit() as tx:
        tx.graph.put_relationship("b", "LIKES", "a")
    with pytest.raises(stillframe.Conflict, match="LIKES"):
        repo.revert(added)


def test_history_misses_no_change_that_was_undone(repo):
    put(repo, "born", a={"n": 1})
    put(repo, "other", b={})
    put(repo, "wrong", a={"n": 2})
    repo.revert("head", message="undone")
    put(repo, "bulk", a=None, **{f"x{n}": {} for n in range(300)})

    found = [(it.version.message, it.change.change) for it in repo.history("a")]
    assert found == [
        ("bulk", "removed"),
        ("undone", "modified"),
        ("wrong", "modified"),
        ("born", "added"),
    ]


def test_a_restore_does_not_undo_a_commit_that_its_confirmed_plan_did_not_show():
    with stillframe.open(":memory:") as repo:

        def add(id):
            with repo.edit(id) as tx:
                tx.graph.put_entity(id)
            return True

        add("first")
        add("second")
        with pytest.raises(stillframe.Conflict, match="Head has moved"):
            repo.restore("head~1", confirm=lambda plan: add("late"))
        repo.revert("head~1", confirm=lambda plan: add("later"))

        assert [it.id for it in repo.at().graph.entities()] == ["first", "late", "later"]
