"""Random histories, against an oracle that knows which record is which.

A graph is a map from each record's true identity to its fields. The merge sees only what a file
would show: repeats numbered by content, with lasting ids, with ids by position, or with none.
"""

import copy
import itertools
import random

import pytest

from stillframe import Conflict
from stillframe._operations.write_back.merging import revert_changes
from stillframe._records.record import entity_record, relationship_record
from tests.merge.states import Blocks, all_records, checked, reverted, state

pytestmark = pytest.mark.long

FIELDS = ("u", "v", "w")
CLASH = object()


class History:
    """With `is_distinct`, a value is never used twice, so that records can be told apart."""

    def __init__(self, seed, ids, *, is_distinct):
        self.rng = random.Random(seed)
        self.ids = ids
        self.is_distinct = is_distinct
        self.counter = itertools.count(10)
        self.blocks = Blocks()
        self.first = {name: {"is": "node", "id": name, **self.fields()} for name in "abcd"}
        for _ in range(self.rng.randrange(4, 12)):
            self.add(self.first)

    def value(self):
        return next(self.counter) if self.is_distinct else self.rng.randrange(3)

    def fields(self):
        return {name: self.value() for name in FIELDS}

    def add(self, graph):
        if self.rng.random() < 0.2:
            shape = {"is": "node", "id": "repeated"}
        else:
            shape = {"is": "edge", "source": "a", "target": self.rng.choice("bbbc"), "type": "R"}
        graph[f"e{next(self.counter)}"] = shape | self.fields()

    def edited(self, graph, steps):
        graph = copy.deepcopy(graph)
        for identity in self.rng.sample(sorted(graph), min(steps, len(graph))):
            record, roll = graph[identity], self.rng.random()
            if roll < 0.15:
                self.add(graph)
            elif roll < 0.3 and identity not in "abcd":
                del graph[identity]
            elif roll < 0.4 and record["is"] == "edge" and self.ids == "lasting":
                record.update(
                    self.rng.choice([{"type": f"T{next(self.counter)}"}, {"target": "d"}])
                )
            else:
                record[self.rng.choice(FIELDS)] = self.value()
        return graph

    def state(self, graph):
        records = []
        for position, (identity, record) in enumerate(graph.items()):
            local_id = {"lasting": identity, "positions": str(position), "none": None}[self.ids]
            properties = {name: record[name] for name in FIELDS}
            if record["is"] == "node":
                records.append(
                    entity_record(record["id"], properties=properties, local_id=local_id)
                )
            else:
                ends = (record["source"], record["type"], record["target"])
                records.append(relationship_record(*ends, properties=properties, local_id=local_id))
        return state(self.blocks, records)


def oracle(before, after, now):
    """The graph after the revert, or CLASH."""

    def merged(base, ours, theirs):
        if theirs in (base, ours):
            return ours
        if ours == base:
            return theirs
        if not all(type(it) is dict for it in (base, ours, theirs)):
            return CLASH
        names = {**theirs, **ours}
        fields = {name: merged(base.get(name), ours.get(name), theirs.get(name)) for name in names}
        return (
            CLASH
            if CLASH in fields.values()
            else {k: v for k, v in fields.items() if v is not None}
        )

    return merged(after, now, before)


def attempt(*states):
    try:
        return reverted(*states)
    except Conflict as conflict:
        for choice in ("keep", "take"):
            assert reverted(*states, choice).merged.decided
            resolve = [it.to_json() | {"choice": choice} for it in conflict.details]
            assert reverted(*states, resolve=resolve).state == reverted(*states, choice).state
        return None


@pytest.mark.parametrize("ids", ["lasting", "positions", "none"])
def test_a_result_is_the_oracles_or_a_conflict(ids):
    merged = 0
    for seed in range(150):
        history = History(seed, ids, is_distinct=True)
        after = history.edited(history.first, 3)
        graphs = (history.first, after, history.edited(after, 3))
        wanted, result = oracle(*graphs), attempt(*map(history.state, graphs))

        if result:
            merged += 1
            assert wanted is not CLASH, seed
            assert result.state == history.state(wanted).holding.state, seed
        if ids == "lasting":
            assert bool(result) == (wanted is not CLASH), seed
            assert not result or all_records(result.reader) == all_records(history.state(wanted)), (
                seed
            )
    assert merged > 75


@pytest.mark.parametrize("ids", ["lasting", "positions", "none"])
def test_edits_to_different_fields_never_conflict(ids):
    for seed in range(100):
        history = History(seed, ids, is_distinct=True)
        after = copy.deepcopy(history.first)
        for identity in history.rng.sample(sorted(after), 5):
            after[identity]["u"] = history.value()
        now = copy.deepcopy(after)
        for identity in history.rng.sample(sorted(now), 5):
            now[identity]["v"] = history.value()

        graphs = (history.first, after, now)
        wanted = history.state(oracle(*graphs))
        assert all_records(reverted(*map(history.state, graphs)).reader) == all_records(wanted), (
            seed
        )


@pytest.mark.parametrize("ids", ["lasting", "positions", "none"])
def test_among_look_alikes_the_result_is_canonical_and_the_same_from_either_side(ids):
    for seed in range(100):
        history = History(seed, ids, is_distinct=False)
        after = history.edited(history.first, 3)
        before, after, now = map(history.state, (history.first, after, history.edited(after, 3)))

        assert reverted(before, after, after).state == before.holding.state, seed
        assert reverted(before, after, before).merged.changes == [], seed
        results = [attempt(before, after, now), attempt(now, after, before)]
        assert len({it and it.state for it in results}) == 1, seed


def test_several_steps_give_changes_from_the_first_state_to_the_last():
    for seed in range(60):
        history = History(seed, "lasting", is_distinct=True)
        graphs = [history.first]
        for _ in range(3):
            graphs.append(history.edited(graphs[-1], 3))
        states = list(map(history.state, graphs))
        steps = [(old.holding, new.holding) for old, new in itertools.pairwise(states)][::-1]

        result = checked(states[-1], revert_changes(history.blocks, states[-1], steps))
        assert all_records(result.reader) == all_records(states[0]), seed
        assert all(
            old.local_id == new.local_id for old, new in result.merged.changes if old and new
        )
