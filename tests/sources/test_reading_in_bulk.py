"""The quick ways to read plain lines give just what the line-by-line ways give, errors included."""

import json
import math
import os
import random
import re
from pathlib import Path

import pytest

from stillframe import InvalidInput, LimitExceeded, UnsupportedValue
from stillframe._records.encoded_rows import encoded_rows, parsed_rows
from stillframe._records.record import Record
from stillframe._sources import registry
from stillframe._sources.files import json_stream, mcp_memory
from stillframe._sources.files.interface import Excerpt, Reading
from stillframe._sources.files.rdf import parsing
from stillframe._sources.files.tables import reader
from stillframe._values.encoding import encode

ROUNDS = 300 * int(os.environ.get("STILLFRAME_LINE_SEEDS", "2"))


def outcome(format, name, text, **settings):
    reading = Reading(**settings)
    file = Excerpt(name, Path(name), text.encode())
    try:
        records = [encode(list(it)) for it in registry.format_named(format).read([file], reading)]
    except InvalidInput as error:
        return str(error), error.hint
    return sorted(records), reading


def count_calls(monkeypatch, owner, name):
    """Return a list that gets the result of each call."""
    results, function = [], getattr(owner, name)

    def noted(*arguments, **options):
        results.append(function(*arguments, **options))
        return results[-1]

    monkeypatch.setattr(owner, name, noted)
    return results


def mostly(rng, usual, odd, odd_share):
    return rng.choice(odd if rng.random() < odd_share else usual)


HEADERS = [
    ["id", "type", "note"],
    ["id"],
    ["name", "label", "n:int"],
    ["id", "name", "tags:string[]"],
    ["id", "note", "note"],
    ["source", "target"],
    ["source", "target", "type"],
    ["id", "source", "target", "weight:float"],
    ["source", "target", "directed"],
]
CELLS = ["1", "2", "37", '"4"', '"5"']
ODD_CELLS = [
    *["", "", " ", "\u00a0", "#a", "[b]", "c\\", "é", "total", " d ", "\0", "\1", "\u2028", "\v"],
    *['""', '"a,b;c\td"', '"a ""b"" c"', '"""a"""', '""""', '"a\nb"', '"a\r\nb"', '"\0"', '" "'],
    *['"', 'a"b', '"a"b', ' "a"', '"a" ', 'a"b"', '"a""', "\r", "\n", ",", "\t"],
]


def some_table(rng):
    header, separator = rng.choice(HEADERS), rng.choice(",,\t;")
    odd_share = rng.choice([0, 0.02, 0.1, 0.3])
    rows = [[mostly(rng, CELLS, ODD_CELLS, odd_share) for _ in header] for _ in range(12)]
    newline = rng.choice(["\n", "\n", "\r\n", "\r"])
    text = newline.join(map(separator.join, [header, *rows]))
    return rng.choice(["", "A title" + newline * 2]) + text + rng.choice(["", newline])


def test_a_table_gives_the_same_by_column_as_by_row(monkeypatch):
    rng = random.Random(0)
    quick = count_calls(monkeypatch, reader, "_all_at_once")
    for _ in range(ROUNDS):
        text, salvage = some_table(rng), rng.random() < 0.5
        options = mostly(rng, [{}], [{"quotes": "false"}, {"directed": "false"}], 0.2)
        monkeypatch.setattr(reader, "_BLOCK_CHARACTERS", rng.choice([1, 1, 20, 1000]))
        found = outcome("csv", "a.csv", text, options=options, salvage=salvage)

        with monkeypatch.context() as slow:
            slow.setattr(reader, "_all_at_once", lambda *_: None)
            slow.setattr(reader, "_BLOCK_CHARACTERS", 1000)
            assert found == outcome("csv", "a.csv", text, options=options, salvage=salvage), text
    assert len(quick) / 4 < quick.count(None) < len(quick) * 3 / 4


XSD, RDF = "http://www.w3.org/2001/XMLSchema#", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
IRIS = ["<x:a>", "<x:b>", "<http://example.org/é#c>", f"<{RDF}type>"]
ODD_IRIS = [
    *["<rel>", "<x:a b>", "<x:\\u0041>", "<x:{>", "<>", "<x:a", "<X+1:/../a>", "_:a", "_:b"],
    *["<stillframe-relative:x:a>", "<<( <x:a> <x:b> <x:c> )>>"],
]
LITERALS = ['"a"', '""', '"é \\"\\\\\\n\\t\\b\\f\\r"', '"a"@en-gb', f'"01"^^<{XSD}integer>']
ODD_LITERALS = [
    *['"a"@EN', '"a"@en--ltr', '"a"@abcdefghijk', '"a"@', '"a"^^<rel>', '"\\u0041"', '"\\\'"'],
    *[f'"a"^^<{XSD}string>', f'"a"^^<{RDF}langString>', f'"a"^^<{RDF}dirLangString>'],
    *['"a\tb"', '"\x7f\u2028"', '"\\q"', '"a', '"a\\"', '"', '"VERSION"', '"a\rb"', "1"],
]
ODD_ENDS = [".", "  .", "", " . # a", " . <x:a> <x:b> <x:c> .", " <x:g> .", " _:g .", " .\r"]
ODD_LINES = ["", "  ", "# a comment", "#\r<x:a> <x:b> <x:c> .", 'VERSION "1.2"', '" .', "\ufeff"]


def some_quads(rng):
    share = rng.choice([0, 0.01, 0.03, 0.1])

    def statement():
        terms = [mostly(rng, IRIS, ODD_IRIS, share) for _ in range(2)]
        terms.append(mostly(rng, IRIS + LITERALS, ODD_IRIS + ODD_LITERALS, 2 * share))
        return mostly(rng, " ", "\t\n", share).join(terms) + mostly(rng, [" ."], ODD_ENDS, share)

    lines = [mostly(rng, [statement()], ODD_LINES, share) for _ in range(8)]
    newline = rng.choice(["\n", "\r\n"])
    return rng.choice(["", "\ufeff"]) + newline.join(lines) + rng.choice(["", newline])


@pytest.mark.parametrize("format", ["ntriples", "nquads"])
def test_lines_that_are_not_parsed_give_what_the_parser_gives(monkeypatch, format):
    rng = random.Random(0)
    picked = count_calls(monkeypatch, parsing, "spelled_and_others")
    for _ in range(ROUNDS // 2):
        text, options = some_quads(rng), rng.choice([{}, {"base": "http://example.org/"}])
        monkeypatch.setattr(parsing, "_BLOCK_CHARACTERS", rng.choice([1, 100, 10_000]))
        found = outcome(format, "a", text, options=options)

        with monkeypatch.context() as slow:
            slow.setattr(parsing, "_MAX_BLOCK_CHARACTERS", 1)
            assert found == outcome(format, "a", text, options=options), text
    assert sum(len(it) for it, _ in picked) > sum(len(it) for _, it in picked) > 0


def test_a_line_inside_a_text_that_runs_on_is_no_statement():
    text = '<x:a> <x:p> "one\n<x:b> <x:p> <x:o> .\nthree" .\n'
    found, _ = outcome("ntriples", "a", text)
    assert "not valid" in found if isinstance(found, str) else len(found) == 1


SHAPES = {
    "entity": {"name": "a", "entityType": "t", "observations": ["b", "é😀"]},
    "relation": {"from": "a", "to": "#b", "relationType": "t"},
}
ODD_NAMES = ["labels", "displayName", "property:name", "entityType", "relationType", "type"]
ODD_VALUES = ["", "#c", "[d]", ":A", "\ud800", 1, None, [], [1], [["e"]], {"f": "g"}]
ODD_JSON = [
    *["", " ", "null", "[]", "{", "{},null,{}", '[{"type":"entity","name":"a"}]'],
    '{"type":"entity","name":"a","name":"b","entityType":"t","observations":[]}',
    '{"type":"entity","name":"a","entityType":"t","observations":["a"\n"b"]}',
    '{"type":"entity","name":"a","entityType":"t","observations":["a",\n"b"]}',
]


def some_memory(rng):
    share, kinds = rng.choice([0, 0.01, 0.05]), rng.choice([[*SHAPES], ["entity"], ["relation"]])

    def line():
        kind = rng.choice(kinds)
        fields = {
            mostly(rng, [name], ODD_NAMES, share): mostly(rng, [value], ODD_VALUES, share)
            for name, value in SHAPES[kind].items()
        }
        return mostly(rng, [json.dumps({"type": kind} | fields)], ODD_JSON, 2 * share)

    return "".join(line() + mostly(rng, "\n", ["\r\n", "", ",null,"], share) for _ in range(8))


def test_a_memory_gives_the_same_in_bulk_as_by_line(monkeypatch):
    rng = random.Random(0)
    quick = count_calls(monkeypatch, mcp_memory, "usual_records")
    for _ in range(ROUNDS):
        text, salvage = some_memory(rng), rng.random() < 0.3
        monkeypatch.setattr(json_stream, "_BULK_CHARACTERS", rng.choice([150, 300, 10_000]))
        monkeypatch.setattr(json_stream, "_CHUNK_CHARACTERS", rng.choice([50, 10_000]))
        found = outcome("mcp-memory", "a", text, salvage=salvage)

        with monkeypatch.context() as slow:
            slow.setattr(mcp_memory, "usual_records", lambda lines: None)
            assert found == outcome("mcp-memory", "a", text, salvage=salvage), text
    assert 0 < quick.count(None) < len(quick) / 2


def test_a_memory_is_read_by_line_only_if_each_line_is_in_braces_or_blank():
    rng = random.Random(0)
    for _ in range(ROUNDS):
        lines = [
            "".join(rng.choices(["{", "}", "{}", "{}", "\r", "a"], k=rng.randrange(3)))
            for _ in range(2)
        ]
        is_regular = all(re.fullmatch(r"(\{.*\})?\r?", it) for it in lines)
        assert mcp_memory._are_whole_records("\n".join([*lines, ""]).encode()) == is_regular, lines


def rows_from(make, records):
    return [row for rows, _ in make(records) for row in rows]


@pytest.mark.parametrize("value", [1, 0.5, -math.nan, 10**30, "ń" * 197])
def test_records_are_encoded_together_as_they_are_alone(value):
    records = [Record("c", "é", {"b": value, "a": 1}), Record("d", "k", {}, local_id=0)]
    assert rows_from(parsed_rows, records) == rows_from(encoded_rows, records)


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        ("k" * 20_000, 1, LimitExceeded),
        ("k\ud800", 1, UnsupportedValue),
        ("k", "\ud800", UnsupportedValue),
    ],
    ids=["long key", "bad key", "bad value"],
)
def test_a_record_that_cannot_be_stored_is_named_among_others(key, value, error):
    records = [Record("c", "fine", {}), Record("c", key, {"a": value})]
    with pytest.raises(error, match="c 'k"):
        rows_from(parsed_rows, records)
