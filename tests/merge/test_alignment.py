"""Two states are compared record by true record, not key by key."""

import random
from collections import Counter

import pytest

from stillframe._merge.alignment import aligned_changes, follow
from stillframe._records.changes import changes_in
from stillframe._values.encoding import decode
from tests.merge.states import Blocks, edge, node, state


def changes(old, new, collection="relationships"):
    blocks = Blocks()
    found = aligned_changes(state(blocks, old), state(blocks, new), collection)
    return [tuple(it and decode(it)["properties"] for it in (each.old, each.new)) for each in found]


@pytest.mark.parametrize("ids", [("e1", "e2"), (None, None)])
def test_one_edit_among_parallel_edges_is_one_pair(ids):
    other = edge(ids[1], w=20, state="open")
    old, new = edge(ids[0], w=10, state="open"), edge(ids[0], w=30, state="open")
    assert changes([old, other], [new, other]) == [
        (old.value["properties"], new.value["properties"])
    ]


@pytest.mark.parametrize("id", ["a", '"quoted"', 7, ["a", 1], "#tag"])
def test_removing_the_first_of_four_rows_with_one_id_is_one_removal(id):
    rows = [node(id, n=number) for number in range(4)]
    assert changes(rows, rows[1:], "entities") == [({"n": 0}, None)]


def test_ids_pair_edges_that_have_nothing_else_in_common():
    old, new = [edge("e1", w=1), edge("e2", w=2)], [edge("e1", w=9), edge("e2", w=8)]
    assert changes(old, new) == [({"w": 2}, {"w": 8}), ({"w": 1}, {"w": 9})]


def test_renumbered_ids_are_not_believed():
    def edges(first, state):
        rows = [("ab", 1), ("ab", 2), ("ab", 3), ("cd", 4), ("ef", 5)][first:]
        return [edge(str(id), ends, w=w, state=state) for id, (ends, w) in enumerate(rows)]

    found = changes(edges(0, "open"), edges(1, "paid"))
    assert {(old["w"], new and new["w"]) for old, new in found} == {
        (1, None),
        *((w, w) for w in range(2, 6)),
    }


def test_a_record_is_followed_through_a_renumbering():
    blocks = Blocks()
    old = state(blocks, [edge(w=10), edge(w=20), edge(w=25)])
    new = state(blocks, [edge(w=20), edge(w=25), edge(w=30)])
    keys = ["a -[R]-> b", "a -[R]-> b [##2]", "a -[R]-> b [##3]"]

    assert [follow(old, new, "relationships", key) for key in keys] == [keys[2], *keys[:2]]
    assert [follow(new, old, "relationships", key) for key in keys] == [*keys[1:], keys[0]]
    assert follow(old, state(blocks, []), "relationships", keys[0]) is None


@pytest.mark.long
@pytest.mark.parametrize("seed", range(60))
def test_changes_are_ordered_resumable_and_lead_to_the_new_state(seed):
    rng = random.Random(seed)
    ids = ["a", "a 2", "a!", '"q"', "#x", 1, 10, ["a", 1]]

    def records():
        for number in range(rng.randrange(40)):
            local_id = f"e{number}" if seed % 2 else None
            fields = {"w": rng.randrange(4), "s": rng.randrange(2)}
            yield node(rng.choice(ids), **fields)
            yield edge(local_id, ("a", rng.choice(ids)), **fields)

    blocks = Blocks()
    old, new = state(blocks, records()), state(blocks, records())
    for collection in ("entities", "relationships"):
        found = list(aligned_changes(old, new, collection))
        keys = [it.key for it in found]
        assert keys == sorted(set(keys))

        net = Counter(it.new for it in found)
        net.subtract(it.old for it in found)
        for change in changes_in(old, new, collection):
            net.update({change.old: 1})
            net.subtract({change.new: 1})
        assert not any(net.values()) or set(+net | -net) == {None}

        for change in found:
            assert change.old == (change.old_key and old.stored(collection, change.old_key))
            assert change.new == (change.new_key and new.stored(collection, change.new_key))
        for start in (*keys, *(key + "\0" for key in keys)):
            rest = [it for it in found if it.key >= start]
            assert list(aligned_changes(old, new, collection, start=start)) == rest
