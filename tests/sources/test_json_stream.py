import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._errors import SourceError
from stillframe._sources.files import json_stream
from stillframe._sources.files.interface import InputFile, Reading
from tests.sources.files import save_file

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK_CHARACTERS", 3)


def lines(folder, content, reading=None):
    with json_stream.open_json(InputFile("file", save_file(folder, content))) as stream:
        return list(stream.lines(reading or Reading()))


@given(st.lists(VALUES, max_size=6), st.sampled_from([None, 1]), st.booleans())
def test_where_a_chunk_ends_makes_no_difference(tmp_path, values, indent, only_ascii):
    assert lines(tmp_path, json.dumps(values, indent=indent, ensure_ascii=only_ascii)) == values


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": 1, "a": 2}', "'a' is given twice"),
        (b'{"a": "\\ud800"}', "half of a surrogate pair"),
        (b'{"a": "caf\xe9"}', "not UTF-8"),
        (b'{"a": 1,}', "not valid JSON"),
        (b'{"a": "tor', "ends in the middle"),
        (b'{"a": [1,', "ends in the middle"),
        (b"{", "ends in the middle"),
        pytest.param(b'{"a":' + b"[" * 300 + b"]" * 300 + b"}", "nested more", id="deep"),
        pytest.param(b'{"a":' + b"[" * 100_000, "nested more", id="deeper"),
        pytest.param(b'{"a":' + b"9" * 5000 + b"}", "4300 digits", id="long"),
    ],
)
def test_a_bad_line_is_named_and_can_be_left_out(tmp_path, line, cause):
    content = b'{"n": 1}\n' * 50 + line + b'\n{"n": 2}\n'
    with pytest.raises(SourceError, match=f"line 51: .*{cause}"):
        lines(tmp_path, content)

    reading = Reading(salvage=True)
    assert lines(tmp_path, content, reading) == [{"n": 1}] * 50 + [{"n": 2}]
    assert reading.warnings == ["file: left out 1 damaged record(s), at line 51."]


def test_a_fault_in_a_pretty_printed_record_is_named_where_it_is(tmp_path):
    with pytest.raises(SourceError, match="line 3: not valid JSON"):
        lines(tmp_path, '{\n  "a": 1,\n  "b": oops\n}\n')


def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_BYTES", 100)
    with pytest.raises(SourceError, match="a record is larger"):
        lines(tmp_path, json.dumps({"a": "x" * 1000}))
