import array
import collections
import copy
import dataclasses
import enum
import io
import sys
import threading
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe import frames

NAN = float("nan")
Point = collections.namedtuple("Point", "x y")
Color = enum.Enum("Color", "RED BLUE")


@dataclasses.dataclass(frozen=True, slots=True)
class Tag:
    name: object


class Tagged(list):
    def __init__(self, note):
        self.note = note


def snap(value, **options):
    """A snapshot of a frame whose only variable is `v`."""
    frame = (lambda v: sys._getframe())(value)
    return frames.capture(source=frame, **{"depth": 5, **options})


def compare(old, new, **options):
    return frames.diff(snap(old, **options), snap(new, **options))


def signs(diff):
    groups = {"+": diff.added, "-": diff.removed, "~": diff.modified, "?": diff.unknown}
    return [sign + it.path for sign, entries in groups.items() for it in entries]


def chain(length, end):
    for _ in range(length):
        end = [end]
    return end


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (0.0, -0.0, "~v"),
        (1, True, "~v"),
        (1, "1", "~v"),
        pytest.param(10**5000, 10**5000 + 1, "~v", id="huge"),
        (Decimal("1.0"), Decimal("1"), "~v"),
        (datetime(2026, 1, 1), datetime(2026, 1, 1, tzinfo=UTC), "~v"),
        (Color.RED, Color.BLUE, "~v"),
        (Path("a"), Path("b"), "~v"),
        (io.StringIO("a"), io.StringIO("b"), "~v"),
        (bytearray(b"a"), bytearray(b"b"), "~v"),
        ([NAN, 1], [NAN, 2], "~v[1]"),
        ((1, 2), (2, 3), "~v[0] ~v[1]"),
        ({"__k": 1}, {"__k": 2}, "~v.__k"),
        ({"a.b": 1, "a": {"b": 1}}, {"a.b": 2, "a": {"b": 2}}, "~v['a.b'] ~v.a.b"),
        ({1: 0, "1": 0}, {True: 0, "1": 0}, "+v[True] -v[1]"),
        ({(1,): 1}, {(1,): 2}, "~v[(1,)]"),
        ({Tag("a"), 1}, {Tag("a"), Tag("b")}, "+v[Tag(name='b')] -v[1]"),
        (Point(1, 2), Point(1, 3), "~v.y"),
        (Tag([1]), Tag([1, 2]), "+v.name[1]"),
        (Tagged(1), Tagged(2), "~v.note"),
        (SimpleNamespace(a=1), SimpleNamespace(b=1), "+v.b -v.a"),
        (collections.deque([1, 2]), collections.deque([2]), "-v[0]"),
        (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), "~v"),
        (array.array("i", [1]), array.array("i", [2]), "~v[0]"),
        (ValueError("a"), ValueError("b"), "~v.args[0]"),
    ],
)
def test_the_deepest_changed_path_is_reported(old, new, expected):
    assert signs(compare(old, new)) == expected.split()
    assert signs(compare(old, copy.deepcopy(old))) == []


def edit(value, statement):
    before = snap(value)
    exec(statement, {"v": value})
    return signs(frames.diff(before, snap(value)))


def test_state_outside_the_instance_counts():
    class Cart:
        items = []  # noqa: RUF012
        made = 0

    assert edit(Cart(), "v.items.append(1)") == ["+v.items[0]"]
    assert edit(Cart, "v.made += 1") == ["~v.made"]
    assert edit(lambda: 1, "v.calls = 1") == ["+v.calls"]
    assert edit(ValueError(), "v.__context__ = KeyError()") == ["+v.__context__"]


def test_namesakes_differ():
    one, other = (type("User", (), {"__module__": it}) for it in ("api.v1", "api.v2"))

    assert signs(compare(one(), other())) == signs(compare(one, other)) == ["~v"]
    assert signs(compare(lambda: 1, lambda: 2)) == ["~v"]


def test_a_key_that_is_hashed_by_identity_is_read():
    job = type("Job", (), {})()
    job.state = "new"

    (sign,) = edit({job: 1}, "next(iter(v)).state = 'done'")
    assert sign == f"~v[key <Job at {id(job):#x}>].state"


def test_a_view_shows_its_mapping():
    diff = compare(MappingProxyType({"a": 1}), MappingProxyType({"a": 2}))
    assert signs(diff) == ["~v.mapping.a"]


def test_one_insertion_ahead_of_a_thousand():
    old = [{"id": {"n": index}} for index in range(1000)]
    assert signs(compare(old, [{"id": {"n": -1}}, *copy.deepcopy(old)])) == ["+v[0]"]


@pytest.mark.parametrize("length", [1000, 200_000])
def test_the_middle_of_a_long_string_counts(length):
    (change,) = compare(
        "a" * length + "x" + "a" * length, "a" * length + "y" + "a" * length
    ).modified
    assert len(change.new) < 200
    assert ("y" in change.new) == (length == 1000)


def test_a_change_below_the_depth_is_found_and_located():
    diff = compare(chain(2000, 1), chain(2000, 2), depth=0)
    assert signs(diff) == ["~v"]
    assert diff.modified[0].inside[0].path == "v" + "[0]" * 2000


def test_different_depths_are_compared_at_the_common_one():
    diff = frames.diff(snap(chain(3, 1), depth=1), snap(chain(3, 2), depth=3))
    assert (signs(diff), diff.depth, diff.depth_mismatch) == (["~v[0]"], 1, True)


def test_a_cycle_is_reported_once():
    def family(name):
        parent = {"name": name}
        parent["children"] = [{"parent": parent} for _ in range(100)]
        return parent

    assert signs(compare(family("a"), family("b"), depth=2)) == ["~v.name"]
    assert signs(compare(family("a"), family("a"))) == []


def test_a_graph_with_a_trillion_paths_finishes():
    def doubled(node):
        for _ in range(40):
            node = [node, node]
        return node

    assert signs(compare(doubled(1), doubled(1), depth=50)) == []
    assert "~v" + "[0]" * 40 in signs(compare(doubled(1), doubled(2), depth=50))


def test_a_shared_row_changes_under_every_path():
    assert signs(compare([[0]] * 3, [[1]] * 3)) == ["~v[0][0]", "~v[1][0]", "~v[2][0]"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "~v[700]"),
        ({"max_items": 100}, "?v"),
        ({"max_values": 100}, "?v"),
        ({"max_values": 0}, "?v"),
    ],
)
def test_item_700_is_found_or_unknown(options, expected):
    old = list(range(1000))
    diff = compare(old, [*old[:700], -1, *old[701:]], **options)
    assert signs(diff) == [expected]
    assert diff.unchanged == 0


def test_a_limit_invents_no_change():
    old = list(range(20))
    assert signs(compare(old, [-1, *old], max_items=10)) == ["+v[0]", "?v"]
    assert signs(compare(old, [*old, 1], max_items=10)) == ["~v", "?v"]
    assert signs(compare(dict.fromkeys(old), dict.fromkeys(old[::-1]), max_items=10)) == ["?v"]
    assert signs(compare("a" * 999, "b" * 999, max_bytes=10)) == ["?v"]


def test_state_kept_in_c_is_unknown():
    lock = threading.Lock()
    assert signs(compare(lock, lock)) == ["?v"]
    assert signs(compare(lock, threading.Lock())) == ["~v"]


@pytest.mark.parametrize("name", ["password", "API_KEY", "accessToken", "db-passwd", "credentials"])
@pytest.mark.parametrize("depth", [0, 5])
def test_a_secret_changes_without_being_shown(name, depth):
    before, after = (snap({name: {it: it}}, depth=depth) for it in ("hunter2", "hunter3"))
    diff = frames.diff(before, after)

    assert len(diff.modified) == 1
    assert (
        "hunter"
        not in f"{diff} {diff!r} {before!r} {before.variables} {before.variable('v').children}"
    )


@pytest.mark.parametrize(
    "holder",
    [
        lambda it: [(b"Authorization", b"authorization", it)],
        lambda it: ["--password", it],
        lambda it: pytest.importorskip("pandas").Series({"user": "ann", "password": it}),
    ],
)
def test_a_secret_that_is_named_by_a_neighbour_is_masked(holder):
    before, after = snap(holder("hunter2")), snap(holder("hunter3"))
    diff = frames.diff(before, after)

    assert [it.new for it in diff.modified] == ["<masked>"]
    assert "hunter" not in f"{diff!r} {before.variables}"


def test_masking_spares_counts_and_can_be_turned_off():
    assert compare({"max_tokens": 1}, {"max_tokens": 2}).modified[0].new == "2"
    assert compare({"token": 1}, {"token": 2}, mask_secrets=False).modified[0].new == "2"


def test_numpy_arrays():
    np = pytest.importorskip("numpy")
    large = np.zeros(1_000_000)
    edited = large.copy()
    edited[500_000] = 1

    assert signs(compare(np.array([NAN, 1]), np.array([NAN, 2]))) == ["~v[1]"]
    assert signs(compare(np.eye(2), np.ones((2, 2)))) == ["~v[0][1]", "~v[1][0]"]
    assert signs(compare(np.zeros(2), np.zeros(2, "f4"))) == ["~v"]
    assert signs(compare(np.float32(1), np.float32(2))) == ["~v"]
    assert signs(compare(large, edited)) == ["~v"]
    assert signs(compare(large, large.copy())) == []


def test_pandas_frames():
    pd = pytest.importorskip("pandas")
    old = pd.DataFrame({"n": [1, NAN], "s": ["a", None], "t": pd.to_datetime([0, 1], utc=True)})
    new = old.assign(extra=1)
    new.loc[0, "s"] = "b"

    assert signs(compare(old, new)) == ["+v.extra", "~v.s[0]"]
    assert signs(compare(old, old.set_axis(["x", "y"]))) == ["+v.index"]
    assert signs(compare(old, old.copy())) == []


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("v.attrs['unit'] = 'kg'", "+v.attrs"),
        ("v.index.name = 'row'", "+v.index"),
        ("v.columns.name = 'field'", "+v.column_names"),
        ("v.insert(0, 'c', v.pop('c'))", "~v"),
        ("v['c'] = v['c'].cat.add_categories('b')", "+v.c.categories[1]"),
        ("v['c'] = v['c'].cat.as_ordered()", "~v.c.ordered"),
    ],
)
def test_what_describes_a_pandas_frame_counts(statement, expected):
    pd = pytest.importorskip("pandas")
    assert edit(pd.DataFrame({"n": [1], "c": pd.Categorical(["a"])}), statement) == [expected]


def test_pydantic_models():
    pydantic = pytest.importorskip("pydantic")

    class User(pydantic.BaseModel, extra="allow"):
        age: int = 1
        key: pydantic.SecretStr

    diff = compare(User(key="hunter2", city="A"), User(key="hunter3", city="B", age=1))
    assert signs(diff) == ["~v.city", "~v.key._secret_value"]
    assert "hunter" not in repr(diff)


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, 0.0, -0.0, NAN, "1", b"1"]),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.builds(Tag, inner),
    max_leaves=6,
)


@given(VALUES, VALUES, st.integers(0, 3), st.integers(0, 8))
def test_unchanged_means_the_same_repr(old, new, depth, max_values):
    assert (signs(compare(old, new, depth=depth)) == []) == (repr(old) == repr(new))
    if repr(old) != repr(new):
        assert signs(compare(old, new, max_values=max_values))
