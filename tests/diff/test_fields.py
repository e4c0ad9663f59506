import copy
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._diff.align import align
from stillframe._diff.fields import FieldChange, diff_fields, same_value
from stillframe._values.encoding import encode

NAN = float("nan")
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)

VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, 0.0, -0.0, NAN, "1", b"1", 2**70, NOON]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "b", "a.b"]), inner),
    max_leaves=8,
)


def summary(old, new):
    return [(change.change, change.path) for change in diff_fields(old, new)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (0.0, -0.0),
        (1, True),
        (1, 1.0),
        (1, "1"),
        (None, 0),
        (2**53, 2**53 + 1),
        (NOON, NOON.replace(tzinfo=None)),
        (NOON, NOON.astimezone(timezone(timedelta(hours=1)))),
        (Decimal("1.0"), Decimal("1")),
    ],
)
def test_values_that_python_calls_equal_differ(old, new):
    assert summary({"__k": [old]}, {"__k": [new]}) == [("modified", "__k[0]")]


def test_nan_is_no_change():
    assert list(diff_fields([NAN, 1], [-NAN, 2])) == [FieldChange("[1]", "modified", 1, 2)]


def test_a_dotted_key_is_not_a_nested_one():
    old, new = {"a.b": 1, "a": {"b": 1}}, {"a.b": 2, "a": {"b": 2}}
    assert summary(old, new) == [("modified", "a.b"), ("modified", "['a.b']")]


def test_null_is_not_absence():
    assert summary({"a": None}, {"b": None}) == [("removed", "a"), ("added", "b")]


@pytest.mark.parametrize("length", [1000, 30_000])
def test_an_insertion_does_not_shift_the_rest(length):
    old = [{"id": index} for index in range(length)]
    assert summary(old, [{"id": -1}, *old]) == [("added", "[0]")]

    new = [{"id": -1}, *old[:500], *old[501:], "end"]
    assert summary(old, new) == [("added", "[0]"), ("removed", "[500]"), ("added", f"[{length}]")]


def test_an_edited_item_is_told_from_its_new_neighbour():
    old = [{"id": 1, "n": 1}]
    new = [{"id": 0, "n": 5}, {"id": 1, "n": 2}]
    assert summary(old, new) == [("added", "[0]"), ("modified", "[1].n")]


def test_a_long_repetitive_list_is_compared_by_position():
    old = [index % 2 for index in range(40_000)]
    new = [7, *old[1:-1], 7]
    assert summary(old, new) == [("modified", "[0]"), ("modified", "[39999]")]


@given(VALUES, VALUES)
def test_there_is_a_change_exactly_when_the_bytes_differ(old, new):
    is_same = encode(old) == encode(new)
    assert same_value(old, new) == is_same
    assert (summary(old, new) == []) == is_same
    assert summary(old, copy.deepcopy(old)) == []


@given(st.lists(st.integers(0, 3)), st.lists(st.integers(0, 3)))
def test_the_changes_turn_the_old_list_into_the_new(old, new):
    changes = [(int(it.path[1:-1]), it) for it in diff_fields(old, new)]
    removed = {index for index, it in changes if it.change == "removed"}

    result = [item for index, item in enumerate(old) if index not in removed]
    for index, change in changes:
        if change.change == "added":
            result.insert(index, change.new)
        elif change.change == "modified":
            result[index] = change.new
    assert result == new


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_alignment_uses_every_position_once_in_order(old, new):
    pairs = align(old, new, lambda a, b: (a * b) % 3)
    assert [a for a, _ in pairs if a is not None] == list(range(len(old)))
    assert [b for _, b in pairs if b is not None] == list(range(len(new)))


def test_simple_edits_do_not_import_the_aligner():
    code = (
        "import sys; from stillframe._diff.fields import diff_fields;"
        "list(diff_fields({'a': [1, 2]}, {'a': [1, 2, 3]})); sys.exit('rapidfuzz' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
