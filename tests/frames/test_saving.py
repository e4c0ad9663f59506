import random
import sys
from collections import OrderedDict
from types import SimpleNamespace

import pytest

import stillframe
from stillframe import frames


def run(fee, password):
    order = SimpleNamespace(fee=fee, lines=[("tea", 1.5)], tags={"a", "b"}, by_id={1: None})
    order.itself = order
    if fee:
        extra = "\ud800"  # noqa: F841
    return frames.capture(f"fee {fee}")


def test_two_runs_are_compared_in_a_repository(tmp_path):
    with stillframe.open(tmp_path / "runs") as repo:
        frames.save(run(5, "hunter2"), repo, "passing")
        frames.save(run(0, "hunter3"), repo, "failing")
        changes = {it.key: it for it in repo.diff("passing", "failing")}

    assert set(changes) == {"fee", "order", "extra", "password"}
    assert [(it.path, it.old, it.new) for it in changes["order"].fields] == [("value.fee", 5, 0)]
    assert changes["extra"].change == "removed"
    assert "hunter" not in repr(changes)


def test_what_is_too_deep_to_save_is_named():
    deep = []
    for _ in range(2000):
        deep = [deep]
    frame = (lambda v: sys._getframe())(deep)

    with stillframe.open(":memory:") as repo:
        repo.snapshots.create("empty")
        frames.save(frames.capture(source=frame), repo, "deep")
        (change,) = repo.diff("empty", "deep")
    assert "too deep, not compared" in repr(change.new)


def saved_changes(old, new):
    """Both captures have one label, as the first of any two processes do."""
    with stillframe.open(":memory:") as repo:
        for name, value in (("old", old), ("new", new)):
            frame = (lambda v: sys._getframe())(value)
            frames.save(frames.capture("snapshot-1", source=frame), repo, name)
        return {it.path: it.new for change in repo.diff("old", "new") for it in change.fields}


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ({"password": "hunter2"}, {"password": "hunter3"}, "value.password"),
        (random.Random(1), random.Random(2), "value['(rest)']"),
    ],
)
def test_what_was_not_saved_is_never_unchanged(old, new, path):
    changes = saved_changes(old, new)

    assert list(changes) == [path]
    assert "not compared" in changes[path]
    assert "hunter" not in changes[path]


def test_order_and_hashed_content_are_saved():
    class Text(str):
        def __init__(self, _):
            self.note = 1

    long = "a" * 100_000
    assert saved_changes(OrderedDict(a=1, b=2), OrderedDict(b=2, a=1))
    assert saved_changes(Text(long + "a"), Text(long + "b"))
    assert not saved_changes(Text(long), Text(long))
