import sys
from types import SimpleNamespace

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

    assert set(changes) == {"fee", "order", "extra", "(not compared)"}
    assert [(it.path, it.old, it.new) for it in changes["order"].fields] == [("value.fee", 5, 0)]
    assert changes["extra"].change == "removed"
    assert changes["(not compared)"].fields[0].new == "password (in fee 0)"
    assert "hunter" not in repr(changes)


def test_what_is_too_deep_to_save_is_named():
    deep = []
    for _ in range(2000):
        deep = [deep]
    frame = (lambda v: sys._getframe())(deep)

    with stillframe.open(":memory:") as repo:
        repo.snapshots.create("empty")
        frames.save(frames.capture(source=frame), repo, "deep")
        assert {it.key for it in repo.diff("empty", "deep")} == {"v", "(not compared)"}
