"""The catalog's side of a quick list: totals are remembered, yet never stale."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import stillframe
from stillframe._api.json_forms import to_json
from tests.support.backends import lasting_location  # noqa: F401


def test_a_total_follows_every_change_that_another_opener_makes(lasting_location):  # noqa: F811
    with stillframe.open(lasting_location) as one, stillframe.open(lasting_location) as other:
        steps = [
            (lambda: other.snapshots.create("a"), (1, 0)),
            (lambda: other.snapshots.create("b"), (2, 0)),
            (lambda: other.snapshots.delete("a"), (1, 1)),
            (lambda: other.snapshots.undelete("a"), (2, 0)),
            (lambda: other.snapshots.delete("b"), (1, 1)),
            (lambda: other.gc(grace=timedelta()), (1, 0)),
        ]
        for step, totals in steps:
            step()
            assert (one.snapshots.list().total, one.snapshots.list(deleted=True).total) == totals


def test_the_work_of_a_list_does_not_grow_with_the_catalog():
    with stillframe.open(":memory:") as repo:
        first = repo.snapshots.create("first", tags=["rare"])
        with repo.edit() as tx:
            tx.graph.put_entity("ada")
        connection = repo._context.store.database._connections.slot().connection

        def steps_after_adding(numbers):
            for number in numbers:
                repo.snapshots.create(f"s{number}")
            repo.snapshots.list()

            steps = []
            connection.set_progress_handler(lambda: steps.append(1), 1)
            for query in ({"take": 5}, {"tag": "rare"}, {"version": first.version}):
                assert repo.snapshots.list(**query).snapshots
            connection.set_progress_handler(None, 0)
            return len(steps)

        few = steps_after_adding(range(10))
        assert steps_after_adding(range(10, 300)) < few * 1.5


def test_a_list_takes_two_queries_and_shows_every_change(site, monkeypatch):
    def agrees():
        return site.get("/snapshots", "reader", take=1) == to_json(site.repo.snapshots.list(take=1))

    for change in (site.repo.snapshots.pin, site.repo.snapshots.unpin):
        assert agrees()
        change("v2")
    assert agrees()

    database, asked = site.repo._context.store.database, []
    query = database.query
    monkeypatch.setattr(database, "query", lambda *it: asked.append(it) or query(*it))
    assert site.get("/snapshots", "reader", take=1)["total"] == 2
    assert len(asked) == 2


@pytest.mark.parametrize("skip", range(5))
@pytest.mark.parametrize("take", range(5))
def test_the_total_is_the_same_on_every_page(skip, take):
    with stillframe.open(":memory:") as repo:
        for name in "abc":
            repo.snapshots.create(name, tags=["all"])

        for tag in (None, "all"):
            assert repo.snapshots.list(tag=tag, skip=skip, take=take).total == 3


def test_a_long_diff_does_not_hold_up_another(repo, monkeypatch):
    slow, started, finished = repo.diff("v1"), threading.Event(), threading.Event()
    monkeypatch.setattr(slow, "_count", lambda _: started.set() or finished.wait())

    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(lambda: slow.summary)
            started.wait()
            assert pool.submit(lambda: repo.diff("v1").summary).result(20)["entities"].added == 1
        finally:
            finished.set()
