"""Renumbered ids, and the key that a diff advises for them."""

import random

import pytest

from tests.renames.drawn import diff_of, people, with_keys


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_the_advice_counts_what_a_diff_with_that_key_lists(tmp_path, seed):
    choose = random.Random(seed)
    old = nodes, edges = people(seed, 200, "n")
    edited = {id: it | {"age": 0} if choose.random() < 0.1 else it for id, it in nodes.items()}
    moved = choose.sample(sorted(nodes), (20, 200)[seed % 2])
    targets = choose.sample(moved, len(moved)) if seed < 4 else [it + "00x" for it in moved]
    new = with_keys((edited, edges[5:]), dict(zip(moved, targets, strict=True)))

    diff = diff_of(tmp_path, old, new)
    advice = diff.explain().key_advice
    assert advice.changes == len(list(diff))
    assert advice.changes_by_key == len(list(diff_of(tmp_path, old, new, key=advice.key)))


def test_edits_and_a_few_renames_get_no_advice(tmp_path):
    old = nodes, edges = people(1, 100, "n")
    edited = {id: it | {"email": f"{id}@example.com"} for id, it in nodes.items()}

    assert diff_of(tmp_path, old, (edited, edges)).explain().key_advice is None
    assert diff_of(tmp_path, old, with_keys(old, {"n1": "m1"})).explain().key_advice is None


def test_ids_that_close_up_after_a_removal_are_no_merge(tmp_path):
    old = nodes, edges = people(1, 50, "n")
    rest = (
        {id: it for id, it in nodes.items() if id != "n7"},
        [it for it in edges if "n7" not in it],
    )
    new = with_keys(rest, {f"n{it}": f"n{it - 1}" for it in range(8, 50)})

    explanation = diff_of(tmp_path, old, new).explain()
    assert (explanation.renames, explanation.key_advice.key) == ((), ("name",))
