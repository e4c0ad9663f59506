"""The values, times to live and item times of the LangGraph store."""

import asyncio
import enum
import threading
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import stillframe

pytest.importorskip("langgraph")

import numpy
from pydantic import AnyUrl, BaseModel

from stillframe.langgraph import StillframeStore
from tests.support.backends import Clock

M = ("m",)


class Mood(enum.Enum):
    GLAD = "glad"
    BOTH = (1, 2)


class Level(enum.IntEnum):
    HIGH = 3


class Colour(enum.StrEnum):
    RED = "red"


@dataclass
class Place:
    at: tuple
    _cache: int = 0


class Profile(BaseModel):
    mood: Mood
    pair: tuple[int, int]
    tags: set[str]
    seen: datetime
    id: UUID
    site: AnyUrl
    file: PurePosixPath
    by_colour: dict[Colour, Decimal]


def sqlite_store(**options):
    return pytest.importorskip("langgraph.store.sqlite").SqliteStore.from_conn_string(
        ":memory:", **options
    )


def test_values_come_back_as_from_the_sqlite_store():
    value = {
        "tuple": (1, ("a", [None, (2.5,)])),
        "enums": [Mood.GLAD, Mood.BOTH, Level.HIGH, Colour.RED],
        "mood": Mood.GLAD,
        "ordered": OrderedDict(b=1, a=(True,)),
        "place": Place((1, 2)),
        "text": numpy.str_("a"),
    }
    with sqlite_store() as theirs, StillframeStore(":memory:") as ours:
        for store in (theirs, ours):
            store.put(M, "k", value)
        assert ours.get(M, "k").value == theirs.get(M, "k").value
        assert ours.search(M, filter={"mood": Mood.GLAD, "tuple": value["tuple"]})


def test_a_dumped_model_is_stored_embedded_and_valid_again():
    profile = Profile(
        mood="glad",
        pair=(1, 2),
        tags={"b", "a"},
        seen="2026-01-05T10:00:00+02:00",
        id=UUID(int=7),
        site="https://example.com/",
        file="a/b",
        by_colour={"red": "1.10"},
    )
    index = {"dims": 2, "embed": lambda texts: [[1.0, len(it)] for it in texts]}
    with StillframeStore(":memory:", index=index) as store:
        asyncio.run(store.aput(M, "k", profile.model_dump()))
        (found,) = store.search(M, query="glad")
    assert Profile(**found.value) == profile
    assert found.value["tags"] == ["a", "b"]
    assert found.score


def test_numpy_numbers_become_plain_and_what_was_exact_stays_so():
    exact = {
        "times": [datetime(2026, 1, 5, tzinfo=UTC), date(2026, 1, 5), timedelta(1)],
        "others": [UUID(int=7), Decimal("1.10"), b"a", 2**70, stillframe.Vector.of([0.5])],
    }
    numbers = [numpy.float32(0.5), numpy.float64(2), numpy.int8(3), numpy.True_, numpy.eye(1)]
    with StillframeStore(":memory:") as store:
        store.put(M, "k", {"numbers": numbers} | exact)
        wanted = {"numbers": [0.5, 2.0, 3, True, [[1.0]]], **dict(sorted(exact.items()))}
        assert repr(store.get(M, "k").value) == repr(wanted)


def test_what_has_no_faithful_form_is_refused():
    loop = []
    loop += [loop, loop]
    with StillframeStore(":memory:") as store:
        for bad in (loop, {1: 2}, {Mood.GLAD: 1, "glad": 2}, numpy.datetime64(1, "ns")):
            with pytest.raises((stillframe.UnsupportedValue, stillframe.LimitExceeded)):
                store.put(M, "k", {"v": bad})
        for bad in ("5", float("nan"), True):
            with pytest.raises(stillframe.InvalidInput, match="minutes"):
                store.put(M, "k", {}, ttl=bad)
        assert store.repository.log() == []


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def repo(clock):
    with stillframe.open(":memory:", clock=clock) as repo:
        yield repo


def keys(store):
    return sorted(it.key for it in store.search(M, refresh_ttl=False))


def test_a_sweep_deletes_what_the_sqlite_store_deletes():
    config = {"default_ttl": -1, "refresh_on_read": False}
    with sqlite_store(ttl=config) as theirs, StillframeStore(":memory:", ttl=config) as ours:
        seen = []
        for store in (theirs, ours):
            store.put(M, "default", {})
            store.put(M, "long", {}, ttl=60)
            store.put(M, "saved", {})
            store.put(M, "saved", {}, ttl=None)
            seen.append([keys(store), store.sweep_ttl(), keys(store), store.sweep_ttl()])
    assert seen[0] == seen[1] == [["default", "long", "saved"], 1, ["long", "saved"], 0]


def test_reading_or_putting_again_restarts_the_time_without_a_version(repo, clock):
    store = StillframeStore(repo, ttl={"default_ttl": 10})
    for key in ("got", "found", "put", "peeked", "idle"):
        store.put(M, key, {"name": key})
    clock.advance(minutes=8)
    store.get(M, "got")
    asyncio.run(store.asearch(M, filter={"name": "found"}))
    store.put(M, "put", {"name": "put"})
    store.get(M, "peeked", refresh_ttl=False)
    assert len(store.repository.log()) == 5

    clock.advance(minutes=8)
    assert StillframeStore(repo).sweep_ttl() == 2
    assert keys(store) == ["found", "got", "put"]


def test_an_item_that_is_forked_or_brought_back_is_never_swept_early(repo, clock):
    store = StillframeStore(repo)
    store.put(M, "k", {}, ttl=10)
    clock.advance(minutes=8)
    store.get(M, "k")
    clock.advance(minutes=8)
    assert store.fork("trial").sweep_ttl() == 0

    clock.advance(minutes=8)
    assert store.sweep_ttl() == 1
    store.repository.revert("head")
    assert store.sweep_ttl() == 0
    clock.advance(minutes=11)
    assert asyncio.run(store.asweep_ttl()) == 1


def test_expired_items_can_be_hidden_before_a_sweep(repo, clock):
    store = StillframeStore(repo, ttl={"omit_expired": True})
    store.put(("m", "old"), "a", {}, ttl=1)
    store.put(M, "b", {})
    clock.advance(minutes=2)
    assert store.get(("m", "old"), "a") is None
    assert (keys(store), store.list_namespaces()) == (["b"], [M])
    assert store.sweep_ttl() == 1


def test_the_sweeper_runs_until_the_store_closes(repo, monkeypatch):
    swept = threading.Event()
    with StillframeStore(repo, ttl={"sweep_interval_minutes": 0.0001}) as store:
        sweep = store.sweep_ttl
        monkeypatch.setattr(store, "sweep_ttl", lambda: sweep() and swept.set())
        store.put(M, "k", {}, ttl=-1)
        ended = store.start_ttl_sweeper()
        assert store.start_ttl_sweeper() is ended
        assert swept.wait(60)
    assert ended.done()
    assert keys(store) == []


values = st.none() | st.dictionaries(st.sampled_from("xy"), st.integers(0, 1))
steps = st.tuples(st.booleans(), st.sampled_from(["a", "b", "merge", "cross"]), values)


@pytest.mark.long
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(steps, max_size=8))
@example([(True, "a", {"x": 1})])
@example([(True, "b", {"x": 1}), (False, "b", {"x": 1})])
def test_stores_that_have_merged_each_other_give_equal_results(steps):
    with StillframeStore(":memory:") as first:
        first.put(M, "a", {"x": 0})
        second = first.fork("second")
        for is_second, key, value in steps:
            own, other = (second, first) if is_second else (first, second)
            head = own.repository.at().version.id
            if key in ("merge", "cross"):
                own.merge(other, on_conflict="take")
            else:
                own.delete(M, key) if value is None else own.put(M, key, value)
            if key == "cross":
                other.merge(head, on_conflict="keep")

        first.merge(second, on_conflict="keep")
        second.merge(first)
        assert [it.dict() for it in first.search(M)] == [it.dict() for it in second.search(M)]
