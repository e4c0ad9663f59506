"""Versions of a file that share a memo are read as each would be alone."""

from collections import defaultdict

import pytest

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.registry import format_named

BASE = """@prefix : <http://example.org/> .
:a :p 1, "x"@en, :b, [ :q 1 ], _:named . :ab :p :a . _:named :q <relative> . :c :p <relative> .
"""
EDITS = [("", ""), (":p 1", ":p 01"), ("@en", "@de"), (":q 1", ":q 2"), ("example", "other")]


@pytest.mark.parametrize("links", ["properties", "relationships"])
def test_a_memo_changes_no_record_warning_or_layout(links, tmp_path):
    memo = defaultdict(dict)
    for number, edit in enumerate(EDITS):
        path = tmp_path / str(number)
        path.write_text(BASE.replace(*edit))
        readings = [Reading(options={"links": links}, memo=it) for it in (None, memo)]
        alone, shared = (
            list(format_named("turtle").read([InputFile("a.ttl", path)], it)) for it in readings
        )
        assert shared == alone
        assert readings[1].warnings == readings[0].warnings != []
        assert readings[1].layout == readings[0].layout
    assert memo["lines"]
