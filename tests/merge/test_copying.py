"""Copying stored bytes gives what the full merge of each record gives."""

import random

import pytest

from stillframe._merge import collection_merge, groups, rewriting
from stillframe._merge.decisions import Decisions
from stillframe._operations.write_back.merging import merge_sides
from stillframe._records.changes import tally_between
from stillframe._records.reader import StateReader
from tests.merge.states import Blocks, checked, edge, node, state

IDS = ["a", "b", "c", "d", "#e", 1, 10, 2]


def random_record(rng, local_id):
    properties = {"x": rng.randrange(3), "y": rng.choice([0, 1, "long" * 600])}
    if rng.random() < 0.5:
        return node(rng.choice(IDS), local_id, **properties)
    return edge(local_id, rng.choices(IDS[:5], k=2), **properties)


def edited(rng, records):
    kept = [it for it in records if rng.random() < 0.9]
    for index, it in enumerate(kept):
        if rng.random() < 0.3:
            properties = it.value["properties"] | {rng.choice("xy"): rng.randrange(5)}
            kept[index] = it._replace(value=it.value | {"properties": properties})
    return kept + [random_record(rng, None) for _ in range(rng.randrange(3))]


@pytest.mark.long
@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("choice", ["keep", "take"])
def test_the_result_is_that_of_the_full_merge(has_ids, choice, monkeypatch):
    rng, copies = random.Random(1), 0
    for _ in range(60):
        blocks = Blocks()
        records = [random_record(rng, n if has_ids else None) for n in range(12)]
        base, ours, theirs = (
            state(blocks, it) for it in (records, edited(rng, records), edited(rng, records))
        )
        sides, decisions = (blocks, ours, base.holding, theirs.holding), Decisions(choice)

        quick = checked(ours, merge_sides(*sides, decisions=decisions)).merged
        with monkeypatch.context() as patch:
            patch.setattr(collection_merge, "copyable", lambda *_: {})
            full = merge_sides(*sides, decisions=decisions)

        for name in ("holding", "changes", "decided", "warnings"):
            assert getattr(quick, name) == getattr(full, name)
        if quick.tally:
            assert quick.tally.changes == tally_between(ours, StateReader(blocks, full.holding))[0]
        copies += sum(len(it.copies) for it in quick.rewritings)
    assert copies > 10


def test_edits_of_other_records_are_merged_without_decoding_any(monkeypatch):
    blocks = Blocks()
    base, ours, theirs, wanted = (
        state(blocks, (node(f"n{n}", x=int(n % 3 in edits)) for n in range(3000)))
        for edits in ((), (1,), (2,), (1, 2))
    )
    monkeypatch.setattr(groups, "load_value", None)
    monkeypatch.setattr(rewriting, "decode", None)
    merged = merge_sides(blocks, ours, base.holding, theirs.holding)
    assert merged.holding == wanted.holding
    assert merged.tally.changes == {"entities": [0, 0, 1000]}


def test_a_copy_that_another_record_joins_is_numbered_with_it():
    blocks = Blocks()
    ours, theirs = (state(blocks, [edge(w=it)]) for it in (1, 3))
    (key,) = ours.keys("relationships")
    stored = (it.stored("relationships", key) for it in (ours, theirs))
    copy = rewriting.StoredChange("relationships", key, *stored)
    result = rewriting.rewrite(blocks, ours, [(None, edge(w=2))], [copy])
    assert result.state.holding.state == state(blocks, [edge(w=2), edge(w=3)]).holding.state
