import asyncio
import functools
import inspect
import threading

import pytest

import stillframe
from stillframe import aio
from stillframe._storage.sqlite_connections import SqliteConnections
from tests.support.inside import forget_cache

_PATIENCE_SECONDS = 60


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), _PATIENCE_SECONDS))

    return run


async def add(repo, *ids):
    async with repo.edit() as tx:
        for id in ids:
            await tx.memory.add(id, id=id)
    return tx.version


async def ids(repo):
    return [atom.id async for atom in (await repo.at()).memory.atoms()]


@on_a_loop
async def test_no_query_runs_on_the_loop_even_for_lazy_results(tmp_path, monkeypatch):
    threads, link = set(), SqliteConnections.slot
    monkeypatch.setattr(
        SqliteConnections, "slot", lambda self: threads.add(threading.get_ident()) or link(self)
    )
    monkeypatch.setattr("stillframe._storage.blocks.BlockCache.get", lambda self, hash: None)
    many = [f"a{number:03}" for number in range(300)]

    async with aio.open(tmp_path) as repo:
        await add(repo, "first")
        await repo.snapshots.create("v1")
        assert (await add(repo, *many)).changes["atoms"].added == 300
        assert await ids(repo) == [*many, "first"]

        view, diff = await repo.at(), await repo.diff("v1")
        assert (await view.prove("a007")).check(view.state) == {"content": "a007"}
        assert [change.key async for change in diff] == many
        assert [key async for key in diff.common("atoms")] == ["first"]
        assert (await diff.summary())["atoms"].added == 300
        assert await diff.differs() and repr(diff)

        restore = await repo.restore("v1")
        assert await restore.changes.one_line() == "+0 -300 ~0 =1"
        assert await repo.timelines.current() == "main"
        assert (await repo.verify()).ok

        reader = await repo.tokens.login((await repo.tokens.create("bo", role="reader")).token)
        assert (await reader.at()).counts["atoms"] == 1

    assert threads and threading.get_ident() not in threads
    with pytest.raises(stillframe.StorageError, match="closed"):
        await repo.log()


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def compare(form, extra=()):
    """The form has the members of its blocking object and no others, and so have its parts."""
    blocking = form._blocking
    assert public(form) == public(blocking) | set(extra), type(form).__name__

    for name in public(blocking):
        ours, theirs = getattr(form, name), getattr(blocking, name)
        if inspect.ismethod(theirs):
            assert [*inspect.signature(ours).parameters] == [*inspect.signature(theirs).parameters]
            is_lazy = "Iterator[" in str(inspect.signature(theirs).return_annotation)
            assert is_lazy != inspect.iscoroutinefunction(ours) or name == "edit"
        elif hasattr(ours, "_blocking"):
            compare(ours)


@on_a_loop
async def test_the_async_forms_have_exactly_the_blocking_members_and_parameters():
    assert inspect.signature(aio.open) == inspect.signature(stillframe.open)
    async with aio.open(":memory:") as repo:
        compare(repo)
        compare(await repo.at())
        compare(await repo.diff("head"), extra=("differs", "one_line"))
        async with repo.edit() as tx:
            compare(tx)


@on_a_loop
async def test_a_method_that_lacks_an_async_form_is_absent_and_noticed(monkeypatch):
    monkeypatch.setattr(stillframe.Repository, "new", lambda self: None, raising=False)
    async with aio.open(":memory:") as repo:
        assert not hasattr(repo, "new")
        with pytest.raises(AssertionError, match="AsyncRepository"):
            compare(repo)


@on_a_loop
async def test_an_async_confirm_is_refused_and_never_taken_for_a_yes():
    async def decline(plan):
        return False

    async with aio.open(":memory:") as repo:
        await add(repo, "a")
        await add(repo, "b")
        for confirm in (decline, lambda plan: decline(plan)):
            with pytest.raises(stillframe.InvalidInput, match="plain function"):
                await repo.restore("head~1", confirm=confirm)
        with pytest.raises(stillframe.InvalidInput, match="plain function"):
            await repo.subscribe(decline)
        assert await ids(repo) == ["a", "b"]


@on_a_loop
async def test_an_edit_can_be_handed_to_a_task_that_began_outside_it():
    async def worker():
        await (await handed).memory.add("x", id="b")

    async with aio.open(":memory:") as repo:
        await add(repo, "a")
        handed = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(worker())
        async with repo.edit() as tx:
            forget_cache(repo._blocking)
            handed.set_result(tx)
            await task
        assert await ids(repo) == ["a", "b"]


@on_a_loop
async def test_a_repository_whose_opening_is_cancelled_gets_closed(monkeypatch):
    def pause(self, handle):
        started.set()
        resume.wait()

    started, resume, closed = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr(stillframe.Repository, "__init__", pause)
    monkeypatch.setattr(stillframe.Repository, "close", lambda self: closed.set())

    task = asyncio.ensure_future(aio.open(":memory:"))
    await asyncio.to_thread(started.wait)
    task.cancel()
    await asyncio.wait([task])
    resume.set()
    assert await asyncio.to_thread(closed.wait, _PATIENCE_SECONDS / 2)


@pytest.mark.parametrize("in_memory", [True, False])
@on_a_loop
async def test_concurrent_edits_lose_nothing_and_may_read_inside(tmp_path, in_memory):
    async def increment():
        async with repo.edit() as tx:
            count = len(await repo.log())
            await tx.memory.add("x", id=count)

    async with aio.open(":memory:" if in_memory else tmp_path) as repo:
        work = (it for _ in range(40) for it in (increment(), repo.snapshots.create()))
        await asyncio.gather(*work)
        assert len(await ids(repo)) == 40


@on_a_loop
async def test_a_write_inside_an_edit_is_an_error_and_not_a_deadlock(tmp_path):
    async with aio.open(tmp_path) as repo, repo.edit():
        for attempt in (repo.snapshots.create(), add(repo, "a"), repo.close()):
            with pytest.raises(stillframe.Conflict):
                await attempt


@on_a_loop
async def test_an_edit_cancelled_at_any_moment_is_whole_or_absent(tmp_path):
    outcomes = set()
    async with aio.open(tmp_path) as repo:
        for steps in [*range(40), None]:
            task = asyncio.create_task(add(repo, f"{steps} a", f"{steps} b"))
            for _ in range(steps or 0):
                await asyncio.sleep(0.0001 * (steps % 2))
            if steps is not None:
                task.cancel()
            await asyncio.wait([task])

            await add(repo)
            outcomes.add(sum(id.startswith(f"{steps} ") for id in await ids(repo)))
        assert outcomes == {0, 2}
        assert (await repo.verify()).ok


@on_a_loop
async def test_an_edit_cancelled_while_it_waits_for_the_lock_lets_go_of_it(tmp_path):
    async with aio.open(tmp_path) as repo:
        with stillframe.open(tmp_path) as other, other.edit() as tx:
            tx.memory.add("x", id="other")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(add(repo, "cancelled"), 0.05)

        await add(repo, "later")
        assert await ids(repo) == ["later", "other"]


@on_a_loop
async def test_a_restore_cancelled_midway_still_ends_whole_before_close(tmp_path):
    started, resume = threading.Event(), threading.Event()
    async with aio.open(tmp_path) as repo:
        await add(repo, "a")
        await add(repo, "b", "c")
        pausing = repo.restore("head~1", confirm=lambda plan: started.set() or resume.wait())
        task = asyncio.create_task(pausing)
        await asyncio.to_thread(started.wait)
        task.cancel()
        await asyncio.wait([task])
        assert await ids(repo) == ["a", "b", "c"]
        resume.set()

    async with aio.open(tmp_path) as repo:
        assert await ids(repo) == ["a"]


@on_a_loop
async def test_subscribers_are_called_on_the_loop():
    heard = asyncio.Queue()
    async with aio.open(":memory:") as repo:
        await repo.subscribe(lambda event: heard.put_nowait((event, threading.get_ident())))
        snapshot = await repo.snapshots.create()
        event, thread = await heard.get()
    assert (event.snapshot, thread) == (snapshot, threading.get_ident())


@on_a_loop
async def test_a_watch_yields_each_look_at_once_and_ends_when_cancelled(tmp_path):
    pytest.importorskip("watchfiles")
    (tmp_path / "edges.csv").write_text("source,target\na,b\n")
    async with aio.open(tmp_path / ".stillframe") as repo:
        looks = repo.watch(tmp_path / "edges.csv", settle_seconds=0)
        assert (await anext(looks)).capture.snapshot.counts["entities"] == 2
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(looks), 0.05)
        assert not any("watch" in thread.name for thread in threading.enumerate())
