"""Input past a limit is refused within a cap on time and memory."""

from pathlib import Path

import pytest

import stillframe
from stillframe import LimitExceeded, _limits, frames
from tests.faults.capping import MEMORY_BYTES, capped

_MIB = 1024 * 1024


def _put(repo, value, key="k"):
    with repo.edit() as tx:
        tx.records.put("things", key, value)


def _nested(depth, inner=1):
    for _ in range(depth):
        inner = {"a": inner}
    return inner


def _capture(repo, name, text):
    Path(name).write_text(text)
    repo.capture(name)


def key(repo):
    _put(repo, {}, "k" * (_limits.MAX_KEY_CHARACTERS + 1))


def record(repo):
    _put(repo, {"text": "x" * _limits.MAX_RECORD_BYTES})


def nesting(repo):
    _put(repo, _nested(_limits.MAX_NESTING + 1))


def cycle(repo):
    value = {}
    value["a"] = value["b"] = value
    _put(repo, value)


def name(repo):
    repo.snapshots.create("n" * (_limits.MAX_NAME_CHARACTERS + 1))


def description(repo):
    repo.snapshots.create(description="d" * (_limits.MAX_TEXT_CHARACTERS + 1))


def masked_fields(repo):
    stillframe.Masking(fields=[f"f{it}" for it in range(_limits.MAX_MASKED_FIELDS + 1)])


def json_nesting(repo):
    _capture(repo, "deep.json", '{"links": [], "nodes": [{"id": 1, "a": ' + "[" * 1_000_000)


def xml_nesting(repo):
    start = '<graphml><graph edgedefault="directed"><node id="a"><data key="d">'
    _capture(repo, "deep.graphml", start + "<a>" * 1_000_000)


@pytest.mark.long
@pytest.mark.parametrize(
    ("job", "words"),
    [
        (key, "16,384 characters"),
        (record, "268,435,456 bytes"),
        (nesting, "255 deep"),
        (cycle, "holds itself"),
        (name, "255 characters"),
        (description, "65,536 characters"),
        (masked_fields, "256"),
    ],
)
def test_input_past_a_limit_is_refused(job, words, tmp_path):
    # A record is measured once it is encoded, beside the caller's own copy.
    memory_bytes = 6 * _limits.MAX_RECORD_BYTES if job is record else MEMORY_BYTES
    kind, message = capped(job, tmp_path, memory_bytes)
    assert kind is LimitExceeded and words in message


@pytest.mark.parametrize("job", [json_nesting, xml_nesting])
def test_a_file_nested_a_million_deep_is_refused(job, tmp_path):
    kind, message = capped(job, tmp_path)
    assert issubclass(kind, stillframe.InvalidInput) and "deep" in message


def vast_variables(repo):
    many = [[]] * 5_000_000
    wide = [[None, *range(row, row + 1000)] for row in range(300)]
    long = [bytes(_MIB) + bytes([it % 256]) for it in range(20)]
    for limit, value, budget in (
        ("max_items", many, {}),
        ("max_values", wide, {}),
        ("max_bytes", long, {"max_bytes": 10 * _MIB}),
    ):
        diff = frames.diff(_frame_of(value, budget), _frame_of(value, budget))
        assert any(limit in it.reason for it in diff.unknown), limit


def _frame_of(value, budget):
    return frames.capture(**budget)


def test_a_frame_past_its_budgets_is_unknown_not_unchanged(tmp_path):
    assert capped(vast_variables, tmp_path) == (None, "")


def test_input_at_the_limits_is_kept_and_travels(tmp_path):
    longest = "é" * _limits.MAX_KEY_CHARACTERS
    records = {
        longest: _nested(_limits.MAX_NESTING),
        "large": _nested(_limits.MAX_NESTING, "x" * 5000),
    }
    label = "n" * _limits.MAX_NAME_CHARACTERS
    with stillframe.open(":memory:") as repo, stillframe.open(":memory:") as other:
        for its_key, value in records.items():
            _put(repo, value, its_key)
        repo.snapshots.create(label, description="d" * _limits.MAX_TEXT_CHARACTERS)
        repo.snapshots.download(label, tmp_path / "archive")
        other.snapshots.upload(tmp_path / "archive")
        assert dict(other.at(label).records.items("things")) == records


def test_a_sound_archive_past_the_limit_is_uploaded_when_it_is_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "ARCHIVE_BYTES_ALWAYS_ALLOWED", 1000)
    value = {"text": "x" * 8 * _MIB}
    with stillframe.open(":memory:") as repo, stillframe.open(":memory:") as other:
        _put(repo, value)
        repo.snapshots.download("head", tmp_path / "archive")

        with pytest.raises(LimitExceeded) as refusal:
            other.snapshots.upload(tmp_path / "archive")
        assert "unlimited=True" in refusal.value.hint

        snapshot = other.snapshots.upload(tmp_path / "archive", unlimited=True)
        assert other.at(snapshot).records.get("things", "k") == value
