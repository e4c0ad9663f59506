"""The catalog's side of a quick list: totals are remembered, yet never stale."""

from datetime import timedelta

import stillframe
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
        connection = repo._handle.store.database._link().connection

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
