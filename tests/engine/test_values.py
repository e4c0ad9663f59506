import enum
import json
import math
import struct
from collections import OrderedDict
from datetime import datetime, tzinfo

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe
from stillframe._records import keys
from stillframe._values.encoding import decode, encode
from stillframe._values.tagged import from_tagged, to_tagged
from tests.support.values import EVERY_KIND

SCALARS = st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.datetimes()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))
AWKWARD = st.text(' -[]>#"()\\a2', max_size=6)
IDS = AWKWARD | st.integers(0, 2) | st.lists(AWKWARD, max_size=2)


@pytest.mark.parametrize("value", EVERY_KIND, ids=range(len(EVERY_KIND)))
def test_each_kind_comes_back_from_bytes_and_from_strict_json(value):
    assert repr(decode(encode(value))) == repr(value)
    text = json.dumps(to_tagged(value), allow_nan=False)
    assert repr(from_tagged(json.loads(text))) == repr(value)


def test_different_values_have_different_bytes():
    assert len(set(map(encode, EVERY_KIND))) == len(EVERY_KIND)


@pytest.mark.long
@given(VALUES)
def test_any_value_has_one_encoding(value):
    assert encode(decode(encode(value))) == encode(value)
    assert encode(from_tagged(json.loads(json.dumps(to_tagged(value))))) == encode(value)


def test_every_nan_and_every_order_of_keys_is_the_same():
    (odd_nan,) = struct.unpack(">d", bytes.fromhex("fff8000000000123"))
    assert encode({"a": [odd_nan], "b": -math.nan}) == encode({"b": math.nan, "a": [math.nan]})


@pytest.mark.parametrize(
    "value",
    [
        (1, 2),
        {1, 2},
        "\ud800",
        {1: "a"},
        {"\ud800": 1},
        bytearray(b"x"),
        memoryview(b"x"),
        OrderedDict(),
        enum.IntEnum("Colour", "RED").RED,
        numpy.float64(1),
        datetime(2026, 1, 1, tzinfo=tzinfo()),
        object(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_not_come_back_is_refused_with_its_path(value):
    with pytest.raises(stillframe.UnsupportedValue) as caught:
        encode({"a.b": [0, {"c": value}]})
    assert caught.value.path == "['a.b'][1].c"


def test_the_deepest_nesting_works_everywhere_and_a_cycle_is_refused():
    value = b"x"
    for _ in range(255):
        value = [value]
    assert from_tagged(to_tagged(decode(encode(value)))) == value

    cycle = []
    cycle.append(cycle)
    for too_deep in ([value], cycle):
        with pytest.raises(stillframe.LimitExceeded):
            encode(too_deep)


@given(IDS)
def test_a_key_gives_its_id_back(id):
    key = keys.key_of(id)
    assert keys.id_of(key) == keys.id_of(keys.repeat_key("entities", key, 2)) == id


@given(
    st.lists(
        st.tuples(IDS, st.none() | AWKWARD, IDS, st.booleans(), st.none() | IDS), unique_by=repr
    )
)
def test_relationship_keys_are_distinct_and_found_from_both_ends(relationships):
    seen = set()
    for source, type, target, directed, discriminator in relationships:
        key = keys.relationship_key(
            source, type, target, directed=directed, discriminator=discriminator
        )
        for each in (key, keys.repeat_key("relationships", key, 2)):
            assert each not in seen
            seen.add(each)
            assert each.startswith(keys.outgoing_prefix(keys.key_of(source)))
            assert keys.incoming_key(each) == keys.incoming_prefix(keys.key_of(target)) + each
