"""A file that is written while it is parsed is read again, even if its bytes end as they began."""

import json

import pytest

import stillframe
from stillframe._operations.capture import changed_lines, parallel
from tests.sources.line_files import full_outcome, outcome


@pytest.mark.parametrize("way", ["small", "by line", "in pieces", "records only"])
def test_a_file_that_is_saved_again_is_not_taken_for_its_first_half(tmp_path, monkeypatch, way):
    path, options = tmp_path / "memory.jsonl", {"records_only": way == "records only"}
    lines = [json.dumps({"type": "entity", "name": f"n{it}"}) + "\n" for it in range(100)]
    path.write_text("".join(lines))
    expected = full_outcome(path, **options)

    if way != "small":
        monkeypatch.setattr(changed_lines, "MIN_BYTES", 0)
    monkeypatch.setattr(parallel, "worker_count", lambda files: int(way == "in pieces"))

    # The writer has got half way when the parser starts, and finishes before the second hash.
    saves, line_reader = [lines[:50], lines], changed_lines.LineReader.of

    def save():
        if saves:
            path.write_text("".join(saves.pop(0)))

    def start_saving(*arguments):
        save()
        return line_reader(*arguments)

    def finish_saving(step, *_):
        if step == "Building the state":
            save()

    monkeypatch.setattr(changed_lines.LineReader, "of", start_saving)
    with stillframe.open(":memory:", progress=finish_saving) as repo:
        assert outcome(repo, path, **options) == expected
    assert not saves
