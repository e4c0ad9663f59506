"""Random histories of edits, reverts and merges on three timelines, with many criss-crosses."""

import random
from datetime import UTC, datetime
from itertools import count

import pytest

import stillframe
from stillframe import Conflict
from stillframe._core.merge_bases import divergence
from stillframe._operations.write_back.job import is_nothing_to_do
from tests.support.timelines import fork, head, put, values

pytestmark = pytest.mark.long

_STEPS = 36


@pytest.fixture(params=range(3))
def world(request, lasting_location, clock):
    """A seed, and three timelines. In the first world, all versions have the same time."""
    time = clock if request.param else lambda: datetime(2026, 1, 1, tzinfo=UTC)
    with stillframe.open(lasting_location, clock=time) as repo:
        put(repo, start=0)
        yield random.Random(request.param), [fork(repo, name) for name in "xyz"]


def count_bases(repo, *sides):
    versions = repo._context.store.versions
    ours, theirs = (versions.require(bytes.fromhex(it.id)) for it in sides)
    return len(divergence(versions, [ours], theirs).bases)


def test_each_record_ends_as_its_only_writer_last_left_it(world):
    """What a timeline has seen of a writer is a prefix of its writes, so the result is known."""
    chance, lines = world
    states = [[{}] for _ in lines]
    seen = [[0] * len(lines) for _ in lines]
    last_edits, criss_crosses = {}, 0

    for _ in range(_STEPS * 2):
        one, two = chance.sample(range(len(lines)), 2)
        if chance.random() < 0.4:
            heads = head(lines[one]), head(lines[two])
            criss_crosses += count_bases(lines[one], *heads) > 1
            lines[one].merge(heads[1])
            lines[two].merge(heads[0])
            seen[one] = list(map(max, seen[one], seen[two]))
            seen[two] = list(seen[one])
        else:
            if one in last_edits and chance.random() < 0.5:
                lines[one].revert(last_edits.pop(one))
                states[one].append(states[one][-2])
            else:
                key = f"{one}{chance.choice('ab')}"
                edit = {key: states[one][-1].get(key, 0) + 1}
                last_edits[one] = put(lines[one], **edit)
                states[one].append(states[one][-1] | edit)
            seen[one][one] += 1

        for line in (one, two):
            parts = (states[writer][writes] for writer, writes in enumerate(seen[line]))
            assert values(lines[line]) == {"start": 0} | {
                k: v for it in parts for k, v in it.items()
            }
    assert criss_crosses


def test_swapping_the_sides_gives_the_same_state_and_merging_twice_changes_nothing(world):
    chance, lines = world
    names, last_edits, criss_crosses = count(), {}, 0

    def outcome(line, theirs, choice):
        trial = fork(line, f"trial-{next(names)}")
        try:
            trial.merge(theirs, on_conflict=choice)
        except Conflict as error:
            return sorted({it.key for it in error.details})

        merged = head(trial)
        assert is_nothing_to_do(trial.merge(theirs)) and head(trial) == merged
        return trial.at().state

    for _ in range(_STEPS):
        one, two = chance.sample(lines, 2)
        if chance.random() < 0.4:
            ours, theirs = head(one), head(two)
            criss_crosses += count_bases(one, ours, theirs) > 1
            assert outcome(one, theirs, "stop") == outcome(two, ours, "stop")
            assert outcome(one, theirs, "keep") == outcome(two, ours, "take")
            one.merge(theirs, on_conflict=chance.choice(["keep", "take"]))
            two.merge(ours, on_conflict=chance.choice(["keep", "take"]))
        elif one in last_edits and chance.random() < 0.3:
            one.revert(last_edits.pop(one), on_conflict="take")
        else:
            key = chance.choice("abc")
            goes = key in values(one) and chance.random() < 0.3
            last_edits[one] = put(one, **{key: None if goes else chance.randrange(4)})
    assert criss_crosses
