"""Conflicts are data, and each has a way forward."""

import json
from datetime import date

import pytest

from stillframe import Conflict, InvalidInput
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.decisions import Decisions
from tests.merge.states import Blocks, edge, node, reverted, state

ABSENT = MergeConflict.ABSENT


def states(*graphs):
    blocks = Blocks()
    return [state(blocks, records) for records in graphs]


def one_field(*values):
    return states(*([node("a", n=value, other=index > 0)] for index, value in enumerate(values)))


def conflicts_of(*merging):
    with pytest.raises(Conflict) as caught:
        reverted(*merging)
    return caught.value


def properties(result):
    return result.reader.get("entities", "a")["properties"]


@pytest.mark.parametrize(
    "value", [ABSENT, None, {"$absent": True}, {"$map": 1}, 2**70, b"\0", date(2020, 1, 2), [1.0]]
)
def test_the_json_form_is_exact(value):
    conflict = MergeConflict("entities", "a", "properties.n", "both edited", value, None, ABSENT)
    data = json.loads(json.dumps(conflict.to_json(), allow_nan=False))
    assert list(data) == ["collection", "key", "path", "kind", "base", "ours", "theirs"]
    assert repr(MergeConflict.from_json(data)) == repr(conflict)


def test_the_message_shows_three_values_of_the_first_few_and_stays_short():
    graphs = (
        [node(f"n{n}\x1b", text=word * 5000) for n in range(100)] for word in ("old", "bad", "new")
    )
    error = conflicts_of(*states(*graphs))

    assert len(error.details) == len(error.conflicts) == 100
    assert error.conflicts[0] == "entities n0\x1b: properties.text was changed later"
    assert all(part in str(error) for part in ('"oldold', '"badbad', '"newnew', "and 95 more"))
    assert len(str(error)) < 3000
    assert "\x1b" not in str(error)


A, B = node("a"), node("b")
KINDS = {
    "both edited": ([node("a", n=1)], [node("a", n=2)], [node("a", n=3)]),
    "both added": ([node("a", n=1)], [], [node("a", n=3)]),
    "edited and removed": ([], [node("a", n=2)], [node("a", n=3)]),
    "would dangle": ([A], [A, B], [A, B, edge()]),
    "cannot tell which record": (
        [A, B, edge(w=1), edge(w=2)],
        [A, B, edge(w=3), edge(w=4)],
        [A, B, edge(w=3), edge(w=4, paid=True)],
    ),
}


@pytest.mark.parametrize(
    ("kind", "graphs"), [*KINDS.items(), ("would dangle", ([A, B, edge()], [A, B], [A]))]
)
def test_every_kind_can_be_kept_or_taken(kind, graphs):
    before, after, now = states(*graphs)
    (conflict,) = conflicts_of(before, after, now).details
    assert conflict.kind == kind

    for choice, wanted in (("keep", now), ("take", before)):
        result = reverted(before, after, now, choice)
        assert result.state == wanted.holding.state
        assert [(it.conflict, it.choice) for it in result.merged.decided] == [(conflict, choice)]


@pytest.mark.parametrize(
    "graphs",
    [
        ([A], [A, B], [A, node("b", n=1), edge()]),
        ([A, node("b", n=1), edge()], [A, B], [A]),
        ([A], [A, B, edge(w=1)], [A, B, edge(w=2)]),
    ],
)
def test_one_decision_holds_for_an_entity_and_its_relationship(graphs):
    before, after, now = states(*graphs)
    (conflict,) = conflicts_of(before, after, now).details
    for choice, wanted in (("keep", now), ("take", before)):
        resolve = [conflict.to_json() | {"choice": choice}]
        assert reverted(before, after, now, resolve=resolve).state == wanted.holding.state


@pytest.mark.parametrize(
    ("policies", "values", "wanted"),
    [
        (["keep"], (1, 2, 3), 3),
        (["n=take", "keep"], (1, 2, 3), 1),
        (["properties.n=max"], ("10", "2", "9"), "10"),
        (["n=min"], (date(2021, 1, 1), date(2022, 1, 1), date(2020, 1, 1)), date(2020, 1, 1)),
        (["n=max"], ("2021-03-01", "2020", "2021-02-01"), "2021-03-01"),
        (["n=union"], (["a", "x"], ["b", "x"], ["c", "x"]), ["c", "x", "a"]),
        (["n=union"], ("a\nx", "b\nx", "c\nx"), "c\nx\na"),
        (["n=union", "keep"], ("202", "201", "203"), "203"),
        (["n=max", "take"], ("text", 2, 3), "text"),
    ],
)
def test_a_policy_decides_and_the_rest_is_done(policies, values, wanted):
    assert properties(reverted(*one_field(*values), *policies)) == {"n": wanted, "other": False}


@pytest.mark.parametrize("policy", ["m=take", "n=union", "n=max"])
def test_a_policy_that_does_not_fit_leaves_the_conflict(policy):
    assert len(conflicts_of(*one_field("text", 2, 3), policy).details) == 1


@pytest.mark.parametrize(
    "given", ["ours", "max", "=keep", "n=stop", "n=", 7, ["keep", "take"], [None]]
)
def test_a_bad_policy_is_refused(given):
    with pytest.raises(InvalidInput, match="on_conflict"):
        Decisions.of(given)


@pytest.mark.parametrize(
    ("value", "wanted"), [(7, {"n": 7}), (None, {"n": None}), ({"$absent": True}, {})]
)
def test_a_given_value_stands(value, wanted):
    merging = one_field(1.0, 2, 3)
    (conflict,) = conflicts_of(*merging).details
    through_javascript = conflict.to_json() | {"theirs": 1, "value": value}
    assert properties(reverted(*merging, resolve=[through_javascript])) == wanted | {"other": False}


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ({"choice": "take", "ours": 4}, "has other values now"),
        ({"choice": "take", "key": "b"}, "is not in conflict"),
        ({"choice": "union"}, "cannot be resolved with that choice"),
        ({"choice": "mine"}, "has the choice"),
        ({"choice": "take", "value": 1}, "both a choice and a value"),
        ({"choice": "take", "kind": "odd"}, "no kind of conflict"),
    ],
)
def test_an_entry_that_does_not_fit_is_an_error_even_beside_a_policy(edit, fault):
    merging = one_field(1, 2, 3)
    (conflict,) = conflicts_of(*merging).details
    with pytest.raises(InvalidInput, match=fault):
        reverted(*merging, "keep", resolve=[conflict.to_json() | edit])


@pytest.mark.parametrize("given", ["text", [1], [{}], {"a": 1}, 7])
def test_what_is_no_list_of_conflicts_is_refused(given):
    with pytest.raises(InvalidInput):
        Decisions.of(resolve=given)


def test_a_given_record_is_checked_and_made_canonical():
    merging = states(*KINDS["both added"])
    entry = conflicts_of(*merging).details[0].to_json()

    result = reverted(*merging, resolve=[entry | {"value": {"labels": ["A"], "properties": {}}}])
    assert result.reader.get("entities", "a") == {"type": "A", "properties": {}}
    for value in (7, {"n": 1}, {"properties": {}, "name": 7}, {"properties": {}, "n": 1}):
        with pytest.raises(InvalidInput, match="cannot be resolved with that value"):
            reverted(*merging, resolve=[entry | {"value": value}])


def test_an_edge_that_cannot_move_back_keeps_the_entity_that_it_was_moved_to():
    c = node("c")
    before, after, now = states(
        [A, B, edge("e1")], [A, B, c, edge("e1", "ac")], [A, c, edge("e1", "ac")]
    )
    assert reverted(before, after, now, "keep").state == now.holding.state
    assert reverted(before, after, now, "take").state == before.holding.state
