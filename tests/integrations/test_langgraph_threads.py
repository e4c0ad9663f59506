"""Who wrote an item, what they had read, and taking back what came of it, with compiled graphs."""

import asyncio
import io
import json
import operator
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest

import stillframe
from stillframe import aio

pytest.importorskip("langgraph")

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph

from stillframe.langgraph import StillframeStore
from tests.cli.running import Shell
from tests.support import backends
from tests.support.inside import store_of
from tests.team.people import ANN, KEY, SSN, login

M = ("m",)
lasting_location = backends.lasting_location


class State(TypedDict):
    seen: Annotated[list, operator.add]


def one_node(name, action):
    return StateGraph(State).add_node(name, action).add_edge(START, name)


def turn(store, thread, *, get=(), search=None, put=None, is_async=False):
    """Run a graph that reads in one node and writes in the next."""

    def recall(state, *, store):
        found = [store.get(M, key) for key in get]
        return {"seen": [len(found + (store.search(M, **search) if search else []))]}

    def remember(state, *, store):
        for key, value in (put or {}).items():
            store.put(M, key, value if isinstance(value, dict) else {"text": value})

    async def arecall(state, *, store):
        found = [await store.aget(M, key) for key in get]
        return {"seen": [len(found + (await store.asearch(M, **search) if search else []))]}

    async def aremember(state, *, store):
        for key, value in (put or {}).items():
            await store.aput(M, key, value if isinstance(value, dict) else {"text": value})

    builder = one_node("recall", arecall if is_async else recall)
    builder.add_node("remember", aremember if is_async else remember).add_edge("recall", "remember")
    graph = builder.compile(store=store)
    arguments = {"seen": []}, {"configurable": {"thread_id": thread}}
    asyncio.run(graph.ainvoke(*arguments)) if is_async else graph.invoke(*arguments)
    return store.repository.at().version


def keys(store):
    return [it.key for it in store.search(M, limit=99)]


def derived(repo, key, entry=0):
    return [key for it in repo.history(key, derived=True)[entry].derived for key in it.keys]


@pytest.fixture
def store(tmp_path):
    with StillframeStore(tmp_path / "repo", author="bot") as store:
        yield store


def spread(store, is_async=False):
    """Poison `fact`, let it spread through two threads, and return the poisoning version."""
    turn(store, "setup", put={"fact": "tea", "other": "cats"})
    turn(store, "early", get=["fact"])
    poison = turn(store, "evil", put={"fact": "bleach"})
    turn(store, "a", put={"before": "1"})
    turn(store, "a", get=["fact"], put={"summary": "2"}, is_async=is_async)
    turn(store, "b", search={"filter": {"text": "2"}}, put={"plan": "3"}, is_async=is_async)
    turn(store, "c", search={"filter": {"text": "cats"}}, put={"clean": "4"})
    turn(store, "early", put={"old": "5"})
    return poison


@pytest.mark.parametrize("is_async", [False, True])
def test_what_came_of_a_value_is_listed_and_taken_along_on_request(store, is_async):
    poison, repo = spread(store, is_async), store.repository
    assert (poison.author, poison.thread, poison.node) == ("bot", "evil", "remember")
    assert derived(repo, "m/fact") == ["m/summary", "m/plan"]
    assert derived(repo, "m/fact", 1) == ["m/old"]
    assert repo.history("m/fact")[0].derived is None

    assert [it.key for it in repo.revert(poison.id, dry_run=True).changes] == ["m/fact"]
    done = repo.revert(poison.id, with_derived=True)
    assert "with 2 derived versions" in done.message
    assert "checkpoints are not touched" in done.warnings[0]
    assert keys(store) == ["before", "clean", "fact", "old", "other"]
    assert store.get(M, "fact").value == {"text": "tea"}

    turn(store, "late", get=["fact"], put={"fresh": "6"})
    assert derived(repo, "m/fact", 1) == ["m/summary", "m/plan"]


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ({"thread": "a"}, ["before", "summary"]),
        ({"thread": "a", "by": "bot", "with_derived": True}, ["before", "plan", "summary"]),
        ({"only": "m/before", "with_derived": True}, ["before"]),
        ({"only": "m/summary", "with_derived": True}, ["plan", "summary"]),
        ({"only": "m/fact", "with_derived": True}, ["plan", "summary"]),
    ],
)
def test_a_range_is_narrowed_by_thread_and_by_record(store, options, gone):
    poison = spread(store)
    before = keys(store)
    store.repository.revert(f"{poison.id}~1..head", **options)
    assert sorted(set(before) - set(keys(store))) == gone


def test_a_whole_range_takes_along_what_was_derived_after_its_end(store):
    poison = spread(store)
    store.repository.revert(f"{poison.id}~1..head~3", with_derived=True)
    assert keys(store) == ["clean", "fact", "old", "other"]


def test_a_thread_is_data_and_never_read_from_a_message(store):
    turn(store, "t1", put={"a": "1"})
    with store.repository.edit("Put m/b (node remember, thread t2)") as tx:
        tx.memory.add("b")
    with pytest.raises(stillframe.InvalidInput, match="from thread 't2'") as error:
        store.repository.revert("@1h..head", thread="t2")
    assert "t1" in error.value.hint

    for odd in (0, "x), thread y\n\0" + "z" * 300):
        assert turn(store, odd, get=["a"], put={"c": str(odd)}).thread == str(odd)
        store.repository.revert("@1h..head", thread=str(odd))
        assert keys(store) == ["a"]


def test_a_later_value_is_affected_only_while_it_keeps_the_poison(store):
    store.put(M, "bank", {"iban": "good", "city": "York"})
    store.put(M, "bank", {"iban": "evil", "city": "York"})
    store.put(M, "bank", {"iban": "evil", "city": "Hull"})
    turn(store, "a", get=["bank"], put={"paid": "1"})
    store.put(M, "bank", {"iban": "new", "city": "Hull"})
    turn(store, "b", get=["bank"], put={"safe": "2"})
    assert derived(store.repository, "m/bank", 2) == ["m/paid"]


@pytest.mark.parametrize("is_async", [False, True])
def test_parallel_nodes_and_subgraphs_of_two_threads_at_once(store, is_async):
    store.put(M, "fact", {"text": "bleach"})
    together = threading.Barrier(2, timeout=60)

    def recall(state, config, *, store):
        if config["configurable"]["thread_id"] == "reads":
            store.get(M, "fact")
        together.wait()

    def writer(name):
        return lambda state, config, *, store: store.put(
            M, f"{config['configurable']['thread_id']}-{name}", {}
        )

    builder = one_node("recall", recall).add_node("left", writer("left"))
    builder.add_node("sub", one_node("inner", writer("inner")).compile())
    builder.add_edge("recall", "left").add_edge("recall", "sub")
    graph = builder.compile(store=store, checkpointer=MemorySaver())
    configs = [{"configurable": {"thread_id": it}} for it in ("reads", "blind")]

    async def both():
        await asyncio.gather(*(graph.ainvoke({"seen": []}, it) for it in configs))

    if is_async:
        asyncio.run(both())
    else:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda it: graph.invoke({"seen": []}, it), configs))

    repo = store.repository
    assert {(it.thread, it.node) for it in repo.log(take=4)} == {
        (thread, node) for thread in ("reads", "blind") for node in ("left", "sub/inner")
    }
    assert sorted(derived(repo, "m/fact")) == ["m/reads-inner", "m/reads-left"]
    checkpoint = graph.get_state(configs[1])
    repo.revert("@1h..head", thread="blind")
    assert keys(store) == ["fact", "reads-inner", "reads-left"]
    assert graph.get_state(configs[1]) == checkpoint


def test_a_read_makes_no_version_and_is_known_to_another_process_and_to_a_fork(store, tmp_path):
    store.put(M, "fact", {"text": "bleach"})
    turn(store, "a", get=["fact"])
    assert len(store.repository.log()) == 1

    with StillframeStore(tmp_path / "repo") as restarted:
        trial = restarted.fork("trial")
        turn(trial, "a", put={"tried": "1"})
        turn(restarted, "a", put={"summary": "2"})
        restarted.merge(trial)
    assert derived(store.repository, "m/fact") == ["m/tried", "m/summary"]
    store.repository.revert(store.repository.log()[-1].id, with_derived=True)
    assert keys(store) == []


def test_each_read_is_stored_once_however_often_it_is_repeated(lasting_location):
    for number in range(6):
        with StillframeStore(lasting_location) as restarted:
            turn(restarted, "a", search={"limit": 99}, put={f"k{number}": "x"})
            sizes = [len(it.reads or b"") for it in store_of(restarted.repository).versions.all()]
    assert sizes == [0] + [8] * 5


def test_reads_can_be_left_unrecorded(tmp_path):
    with StillframeStore(tmp_path, record_reads=False) as store:
        assert spread(store).thread == "evil"
        assert derived(store.repository, "m/fact") == []


def test_a_reader_can_run_a_graph_and_is_refused_only_once(store):
    store.put(M, "fact", {"text": "tea"}, ttl=5)
    reader = StillframeStore(login(store.repository, "reader"), timeline="langgraph")
    for thread in "abc":
        turn(reader, thread, get=["fact"])
    assert len(store.repository.audit(outcome="refused")) == 1


def test_provenance_travels_with_push_and_pull_and_an_archive_keeps_fingerprints(store, tmp_path):
    poison, repo = spread(store), store.repository
    repo.push(tmp_path / "remote")
    with stillframe.open(tmp_path / "clone") as clone:
        clone.pull(tmp_path / "remote")
        assert clone.verify().ok
        assert clone.log() == repo.log()
        assert derived(clone, "m/fact") == ["m/summary", "m/plan"]

    archive = io.BytesIO()
    repo.snapshots.download(repo.snapshots.create(at=poison.id).id, archive)
    with stillframe.open(":memory:") as other:
        uploaded = other.snapshots.upload(io.BytesIO(archive.getvalue()))
        assert other.at(uploaded.id).fingerprint("m/fact") == repo.at().fingerprint("m/fact")


def test_an_expired_version_is_listed_and_stops_a_revert(store):
    poison, repo = spread(store), store.repository
    summary = repo.history("m/summary")[0].version
    with store_of(repo).database.transaction():
        store_of(repo).versions.set_expired(bytes.fromhex(summary.id), True)

    first = repo.history("m/fact", derived=True)[0].derived[0]
    assert (first.version.id, first.keys) == (summary.id, ())
    with pytest.raises(stillframe.SnapshotNotFound, match="expired"):
        repo.revert(poison.id, with_derived=True)


@pytest.mark.parametrize("fields", [[], ["ssn"]])
def test_a_masked_reader_follows_the_trail_by_masked_keys_alone(fields):
    with stillframe.open(":memory:", timeline="langgraph", mask_key=KEY) as repo:
        store, thread = StillframeStore(repo), SSN if fields else ANN
        turn(store, "evil", put={ANN: {"ssn": SSN}})
        turn(store, thread, get=[ANN], put={f"about {ANN}": "1"})
        repo.masking.set_for_readers(stillframe.Masking(patterns="all", fields=fields))

        reader = login(repo, "reader")
        about, key = reader.at().records.keys("atoms")
        assert derived(reader, key) == [about]
        shown = repr([reader.log(), reader.history(key, derived=True)[0].derived])
        assert ANN not in shown
        assert SSN not in shown
        assert reader.at().fingerprint(f"m/{ANN}") is None
        assert reader.at().fingerprint(key) != repo.at().fingerprint(f"m/{ANN}")


def test_the_command_line_shows_threads_and_reverts_by_them(store, tmp_path, capsys, monkeypatch):
    spread(store)
    monkeypatch.setenv("STILLFRAME_REPO", str(tmp_path / "repo"))
    shell = Shell(capsys)
    assert "Put m/plan  node remember, thread b" in shell("log").out
    assert "m/plan  node remember, thread b" in shell("history", "m/fact").out
    entry = json.loads(shell("history", "m/fact", "--derived", "--json").out)[0]
    assert [it["version"]["thread"] for it in entry["derived"]] == ["a", "b"]

    done = shell("revert", "@1h..head", "--thread", "evil", "--with-derived")
    assert "checkpoints are not touched" in done.err
    assert keys(store) == ["before", "clean", "fact", "old", "other"]


def test_asyncio_records_and_reverts_threads():
    async def run():
        async with aio.open(":memory:") as repo:
            async with repo.edit(thread="evil") as tx:
                await tx.memory.add("bleach", id="fact")
            async with repo.edit(thread="a", node="n") as tx:
                await tx.add_reads([await tx.before.fingerprint("fact")])
                await tx.memory.add("summary")
            await repo.revert("@1h..head", thread="evil", with_derived=True)
            assert (await repo.log())[0].changes["atoms"].removed == 2

    asyncio.run(run())


def test_reads_need_a_thread_and_real_fingerprints(store):
    for thread, read in ((None, bytes(8)), ("a", "m/fact"), ("a", None)):
        with pytest.raises(stillframe.InvalidInput), store.repository.edit(thread=thread) as tx:
            tx.add_reads([read])


@pytest.mark.long
def test_the_routes_list_and_revert_what_was_derived(store):
    pytest.importorskip("fastapi")
    from tests.web.served import serving

    spread(store)
    with serving(store.repository) as site:
        entry = site.get("/history", key="m/fact", derived=True)["history"][0]
        assert [it["keys"] for it in entry["derived"]] == [["m/summary"], ["m/plan"]]
        site.post("/versions/@1h..head/revert", thread="evil", with_derived=True)
    assert keys(store) == ["before", "clean", "fact", "old", "other"]


@pytest.mark.long
def test_an_mcp_client_lists_and_reverts_what_was_derived(store, tmp_path):
    from tests.mcp_server.client import ours

    spread(store)
    with ours(tmp_path, "--repo", "repo", "--timeline", "langgraph") as agent:
        entry = agent("memory_history", item="m/fact")["versions"][0]
        assert (entry["thread"], entry["node"]) == ("evil", "remember")
        assert [it["items"] for it in entry["may_be_derived"]] == [["m/summary"], ["m/plan"]]
        done = agent("memory_revert", version="@1h..head", thread="evil", with_derived=True)
    assert "checkpoints" in done["notes"][0]
    assert keys(store) == ["before", "clean", "fact", "old", "other"]
