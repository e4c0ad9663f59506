import dataclasses
import gc
import subprocess
import sys
import threading
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, tzinfo
from types import SimpleNamespace

import pytest

from stillframe import frames
from stillframe._errors import AmbiguousRef, InvalidInput, NotFound, SnapshotNotFound
from tests.support.outside import PROJECT


class Shop:
    stock = 1

    def look(self, order, *rest):
        total = [1]  # noqa: F841
        return frames.capture("look", depth=2, properties=True)

    @property
    def doubled(self):
        return self.stock * 2


def values(snapshot):
    return {it.name: it.value for it in snapshot.variables}


def test_a_snapshot_describes_its_frame():
    snapshot = Shop().look(SimpleNamespace(customer={"name": ["Ann"]}))
    paths = ("self", "self.doubled", "order", "rest", "order.customer", "total", "total[0]")

    assert uuid.UUID(snapshot.id.removeprefix("snap-"))
    assert snapshot.timestamp.tzinfo is UTC
    assert (snapshot.label, snapshot.thread_id) == ("look", threading.get_ident())
    assert snapshot.function_name == f"{__name__}.Shop.look"
    assert [snapshot.variable(path).scope for path in paths] == [
        *("this", "property", "argument", "argument", "field", "local", "element")
    ]
    assert snapshot.variable("order.customer.name").children == ()
    with pytest.raises(dataclasses.FrozenInstanceError):
        snapshot.label = "other"


def test_an_empty_frame_is_valid():
    assert frames.capture().variables == ()


def test_a_snapshot_in_a_variable_is_not_a_change():
    order = SimpleNamespace(customer=SimpleNamespace(name="Ann"))
    before = frames.capture(depth=3)
    order.customer.name = "Bo"
    diff = frames.diff(before, frames.capture(depth=3))

    assert [(it.path, it.old, it.new) for it in diff.modified] == [
        ("order.customer.name", "'Ann'", "'Bo'")
    ]
    assert diff.added == ()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"depth": -1}, InvalidInput),
        ({"frame_index": -1}, InvalidInput),
        ({"label": " "}, InvalidInput),
        ({"source": ValueError()}, InvalidInput),
        ({"frame_index": 10**6}, NotFound),
        ({"thread_id": 1}, NotFound),
    ],
)
def test_bad_arguments_are_refused(options, error):
    with pytest.raises(error):
        frames.capture(**options)


def test_another_thread():
    started, gate = threading.Lock(), threading.Lock()
    started.acquire(), gate.acquire()

    def work(n):
        started.release()
        gate.acquire()

    thread = threading.Thread(target=work, args=(7,))
    thread.start()
    started.acquire()
    theirs = frames.capture(thread_id=thread.ident)
    gate.release()
    thread.join()

    assert values(theirs)["n"] == "7"
    assert frames.diff(theirs, frames.capture()).thread_mismatch


def test_a_traceback():
    with pytest.raises(ZeroDivisionError) as caught:
        (lambda n: 1 / n)(0)

    assert values(frames.capture(source=caught.value)) == {"n": "0"}
    assert "caught" in values(frames.capture(source=caught.tb, frame_index=1))


def test_none_of_the_programs_code_runs():
    calls = []

    def spy(name):
        return lambda *arguments: calls.append(name) or 0

    hooks = ["__repr__", "__str__", "__getattr__", "__getattribute__", "__eq__", "__hash__"]
    hooks += ["__len__", "__iter__", "__bool__", "__getitem__", "items", "keys", "utcoffset"]
    members = {name: spy(name) for name in hooks} | {"p": property(spy("p"))}
    members["__class__"] = property(spy("__class__"))
    meta = type("Meta", (type,), {name: spy(name) for name in ("__eq__", "__hash__", "__repr__")})

    bases = (object, list, dict, set, tuple, str, bytes, int, float, Exception, tzinfo)
    spies = [meta("Spy", (base,), dict(members))() for base in bases]
    keyed = [{it: it} for it in spies], datetime(2026, 1, 1, tzinfo=spies[-1]), type(spies[0])
    generator = (n for n in range(3))
    calls.clear()

    diff = frames.diff(frames.capture(depth=4), frames.capture(depth=4))
    shown = values(frames.capture())

    assert calls == []
    assert "keyed" in shown and keyed
    assert {it.type for it in diff.unknown} == {"generator", "property"}
    assert list(generator) == [0, 1, 2]


def test_no_object_is_kept_alive():
    gc.disable()
    try:
        shop = Shop()
        reference = weakref.ref(shop)
        snapshot = frames.capture(depth=3)
        with frames.watch():
            del shop
        assert reference() is None
        assert "shop" in values(snapshot)
    finally:
        gc.enable()


@pytest.mark.long
def test_capturing_under_a_tracer_leaves_variables_bound():
    def tracer(frame, event, argument):
        frames.capture(source=frame)
        return tracer

    def work(n):
        frames.capture()
        held = locals()
        frames.capture()
        return n + held["n"]

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        result = work(2)
    finally:
        sys.settrace(previous)
    assert result == 4


@pytest.mark.long
def test_watch_prints_what_a_failing_block_changed(capsys):
    d = {"\x1b[2J": 1}
    with pytest.raises(KeyError), frames.watch("step") as watch:
        d["\x1b[2J"] = 2
        raise KeyError

    assert "~ d['\\x1b[2J']   1 → 2" in capsys.readouterr().out
    assert len(watch.diff.modified) == 1


def test_the_store_is_safe_across_threads_and_only_warns():
    store = frames.FrameStore()
    with pytest.warns(UserWarning) as warnings, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.create(), range(104)))

    assert len(warnings) == 5
    assert [it.label for it in store.list()] == [f"snapshot-{n}" for n in range(1, 105)]
    assert {values(it)["n"] for it in store.list()} == set(map(str, range(104)))

    store.delete("snapshot-1")
    with pytest.raises(SnapshotNotFound):
        store.get("snapshot-1")
    assert store.clear() == 103

    store.create("twice"), store.create("twice")
    with pytest.raises(AmbiguousRef):
        store.get("twice")


def test_heavy_libraries_are_not_imported():
    code = (
        "import sys; from stillframe import frames; frames.capture();"
        "sys.exit(bool({'numpy', 'pandas', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_example_exposes_its_bug():
    output = subprocess.check_output([sys.executable, PROJECT / "examples" / "frames_bug.py"])
    assert b"~ standard.shipping.fee" in output
