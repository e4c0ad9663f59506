import asyncio
import random
from typing import TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe

pytest.importorskip("langgraph")

from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from stillframe.langgraph import StillframeStore


def embed(texts):
    return [[rng.uniform(-1, 1) for _ in range(8)] for rng in map(random.Random, texts)]


INDEX = {"dims": 8, "embed": embed, "fields": ["text", "notes[*]"]}

prefixes = st.lists(st.sampled_from(["u", "a_b", "a-b", "a_b2", "u/a_b", "#%2F"]), max_size=2)
namespaces = st.tuples(st.just("u"), prefixes).map(lambda it: (it[0], *it[1]))
keys = st.sampled_from(["k", "a_b", "a_b/k", ""])
numbers = st.integers(0, 2) | st.just(1.5)
values = st.fixed_dictionaries(
    {"n": numbers},
    optional={
        "text": st.sampled_from(["tea", "coffee"]),
        "notes": st.lists(st.sampled_from("xyz"), unique=True),
        "deep": st.fixed_dictionaries({"n": numbers}),
    },
)
operators = st.dictionaries(
    st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), numbers, max_size=2
)
filters = st.none() | values | st.fixed_dictionaries({"n": numbers | operators})
puts = st.tuples(namespaces, keys, st.none() | values | values, st.sampled_from([None, False]))
searches = st.tuples(st.just(()) | namespaces, filters, st.sampled_from([None, "tea", "x"]))


def by_place(items):
    return {(it.namespace, it.key): it.value for it in items}


def without_history(store):
    """`InMemoryStore` goes on listing namespaces that were only read, or have been emptied."""
    fresh = InMemoryStore()
    for item in store.search((), limit=1000):
        fresh.put(item.namespace, item.key, item.value)
    return fresh


class ThroughAsync:
    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return lambda *args, **kw: asyncio.run(getattr(self._store, f"a{name}")(*args, **kw))


@pytest.mark.long
@pytest.mark.parametrize("form", [lambda store: store, ThroughAsync], ids=["sync", "async"])
@given(st.lists(st.tuples(puts, searches), max_size=12), prefixes, st.sampled_from([None, 1, 2]))
def test_generated_operations_agree_with_the_in_memory_store(form, steps, suffix, depth):
    expected = InMemoryStore(index=INDEX)
    with StillframeStore(":memory:", index=INDEX) as store:
        actual = form(store)
        for (namespace, key, value, index), (prefix, filter, query) in steps:
            # Without this, `InMemoryStore` would keep the vectors of the value before.
            expected.delete(namespace, key)
            for each in (expected, actual):
                each.put(namespace, key, value, index) if value else each.delete(namespace, key)
            assert getattr(actual.get(namespace, key), "value", None) == value

            asked = {"filter": filter, "query": query}
            wanted, found = (it.search(prefix, **asked, limit=99) for it in (expected, actual))
            assert by_place(found) == by_place(wanted)
            scores = {(it.namespace, it.key): it.score for it in wanted}
            assert [it.score for it in found] == pytest.approx(list(scores.values()), abs=1e-6)
            assert {(it.namespace, it.key): it.score for it in found} == pytest.approx(
                scores, abs=1e-6
            )
            assert actual.search(prefix, **asked, limit=2, offset=1) == found[1:3]

        for asked in ({"suffix": tuple(suffix)}, {"prefix": ("*", *suffix)}, {"offset": 1}):
            wanted = without_history(expected).list_namespaces(**asked, max_depth=depth, limit=3)
            assert actual.list_namespaces(**asked, max_depth=depth, limit=3) == wanted


class State(TypedDict):
    user: str
    fact: str
    known: list[str]


def compiled(store, *, is_async):
    def remember(state, *, store):
        store.put(("users", state["user"]), state["fact"], {"text": state["fact"]})
        return {"known": [it.key for it in store.search(("users", state["user"]))]}

    async def aremember(state, *, store):
        await store.aput(("users", state["user"]), state["fact"], {"text": state["fact"]})
        return {"known": [it.key for it in await store.asearch(("users", state["user"]))]}

    builder = StateGraph(State).add_node("remember", aremember if is_async else remember)
    graph = builder.add_edge(START, "remember").compile(store=store)

    def tell(user, fact):
        arguments = {"user": user, "fact": fact}, {"configurable": {"thread_id": "t7"}}
        result = asyncio.run(graph.ainvoke(*arguments)) if is_async else graph.invoke(*arguments)
        return result["known"]

    return tell


@pytest.mark.parametrize("is_async", [False, True])
def test_a_compiled_graph_is_rolled_back_for_one_user_and_for_all(tmp_path, is_async):
    with StillframeStore(tmp_path, index=INDEX) as store:
        tell, repo = compiled(store, is_async=is_async), store.repository
        tell("ann", "tea")
        before = store.get(("users", "ann"), "tea")
        repo.snapshots.create("good")
        tell("ann", "false")
        tell("bob", "cats")

        (entry,) = repo.history("users/ann/false")
        assert entry.version.message == "Put users/ann/false (node remember, thread t7)"
        assert entry.version.timeline == "langgraph"

        repo.restore("good", only="namespace:users/ann")
        assert tell("ann", "milk") == ["milk", "tea"]
        assert store.get(("users", "bob"), "cats")
        repo.restore("good")

    with StillframeStore(tmp_path, index=INDEX) as store:
        (found,) = store.search(("users",), query="tea")
        assert (found, found.score) == (before, pytest.approx(1))


def test_items_have_times_that_stay_out_of_the_snapshot_id():
    ids = set()
    for earlier in ({"n": 0}, {"n": 1}):
        with stillframe.open(":memory:") as repo, StillframeStore(repo) as store:
            store.put(("u",), "k", earlier)
            first = store.get(("u",), "k")
            store.put(("u",), "k", {"n": 2})
            second = store.get(("u",), "k")
            store.put(("u",), "k", {"n": 2})

            assert first.updated_at == second.created_at <= second.updated_at
            assert store.get(("u",), "k") == second
            assert len(repo.log()) == 2
            ids.add(repo.snapshots.create().id)
    assert len(ids) == 1


def test_a_batch_is_one_version_and_a_value_without_a_plain_form_stores_nothing():
    with StillframeStore(":memory:") as store:
        good = [PutOp(("u",), "a", {"n": 2**70}), GetOp(("u",), "a"), PutOp(("u",), "b", {})]
        with pytest.raises(stillframe.UnsupportedValue, match=r"value\.pair"):
            store.batch([*good, PutOp(("u",), "c", {"pair": (1, object())})])
        assert store.search(()) == []

        assert store.batch(good) == [None, None, None]
        assert by_place(store.search(())) == {(("u",), "a"): {"n": 2**70}, (("u",), "b"): {}}
        assert len(store.repository.log()) == 1


def test_an_ordering_skips_items_that_lack_the_field_and_compares_iso_dates():
    with StillframeStore(":memory:") as store:
        for key, value in {"a": {}, "b": {"on": "2026-01-05"}, "c": {"on": "2025-01-05"}}.items():
            store.put(("u",), key, value)

        assert [it.key for it in store.search((), filter={"on": {"$gt": "2026-01-01"}})] == ["b"]
        with pytest.raises(stillframe.InvalidInput, match="like"):
            store.search((), filter={"on": {"$like": "2026"}})


def test_two_forks_of_a_store_are_merged_into_it(tmp_path):
    with StillframeStore(tmp_path / "memory") as store:
        first, second = store.fork("first"), asyncio.run(store.afork("second", author="bob"))
        first.put(("users",), "ann", {"drink": "tea"})
        second.put(("users",), "bob", {"drink": "milk"})
        first.close()
        assert store.search(("users",)) == []

        assert store.merge(first).message == "Merged first"
        asyncio.run(store.amerge("second"))
        assert store.get(("users",), "bob") == second.get(("users",), "bob")

        store.put(("users",), "ann", {"drink": "tea", "city": "York"})
        first.put(("users",), "ann", {"drink": "coffee"})
        store.merge(first)
        assert store.get(("users",), "ann").value == {"drink": "coffee", "city": "York"}
