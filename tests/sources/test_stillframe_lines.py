import json
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from stillframe._errors import SourceError
from stillframe._records.keys import repeat_key
from stillframe._records.record import Record, claim_record, entity_record, relationship_record
from stillframe._values.types import Duration, Point, PreciseTime, Vector
from tests.sources.files import JSON_AS_SAVED, Graph, read, rewritten, save_file, write
from tests.sources.fuzzing import fuzz

VALUES = [
    *(None, True, 1, 1.0, -0.0, math.nan, math.inf, 2**70, 9007199254740993, b"\x00\xff"),
    *("\f\r\n\u2028 Ада", {"$date": "not one"}, date(1815, 12, 10), time(1, 2), timedelta(1)),
    *(PreciseTime(datetime(2020, 1, 1, tzinfo=UTC), 7), Duration(months=1), Decimal("1.10")),
    *(UUID(int=5), Point(4326, (1.0, 2.0)), Vector.of([0.5])),
]
EDGE = relationship_record(1, "a]b", "1", directed=False, discriminator=date(2000, 1, 1))
EVERYTHING = Graph(
    [
        entity_record(1, labels=["A", "B"], name="one", properties={"all": VALUES}),
        entity_record("1", type="A"),
        entity_record("1")._replace(key=repeat_key("entities", "1", 2)),
        entity_record(["airport", "#ATL"]),
        EDGE,
        EDGE._replace(key=repeat_key("relationships", EDGE.key, 12)),
        claim_record("c", subject=1, predicate="p", object=None, confidence=0.5, evidence=["e"]),
        Record("atoms", "a", {"content": "tea"}),
        Record("anything", "#odd", {"$int": "5"}),
    ]
)


@pytest.fixture
def text(tmp_path):
    return write(EVERYTHING, tmp_path / "all.jsonl", "stillframe").path.read_bytes().decode()


def test_every_collection_and_value_comes_back(tmp_path, text):
    graph = read(save_file(tmp_path, text))
    assert (graph.format, graph.state) == ("stillframe", EVERYTHING.state)


def test_each_line_is_strict_json(text):
    lines = [json.loads(line, parse_constant=pytest.fail) for line in text.split("\n")[:-1]]
    assert [list(line) for line in lines] == [["collection", "key", "value"]] * 9


@pytest.mark.parametrize("habit", JSON_AS_SAVED)
def test_a_file_as_people_save_it_is_the_same(tmp_path, text, habit):
    assert read(save_file(tmp_path, JSON_AS_SAVED[habit](text))).state == EVERYTHING.state


def test_lines_written_by_hand_get_the_one_spelling(tmp_path):
    text = """
    {"key": "b", "collection": "entities", "value": {"labels": ["A", "A"]}}
    {"collection": "relationships", "value": {"source": "b", "target": "a", "directed": true}}
    {"collection": "relationships", "key": "b -[]- a",
     "value": {"source": "b", "target": "a", "directed": false}}
    """
    assert read(save_file(tmp_path, text)).items == [
        entity_record("b", type="A"),
        relationship_record("b", None, "a"),
        relationship_record("a", None, "b", directed=False),
    ]


@pytest.mark.parametrize(
    ("collection", "key", "value", "cause"),
    [
        ("entities", "a", {"born": 1}, "no field 'born'"),
        ("entities", "a", {"name": 1}, "'name' of an entity must be text"),
        ("entities", "a", {"labels": [1]}, "labels must be text"),
        ("entities", "#a", {}, "is not a key"),
        ("entities", '#"a"', {}, "is not a key"),
        ("entities", "#1#1", {}, "is not a key"),
        ("entities", 1, {}, "'key' of a line must be text"),
        ("entities", "a", {"properties": {"d": {"$date": "soon"}}}, r"not a valid \$date"),
        ("relationships", "a -[]-> c", {"source": "a", "target": "b"}, "does not agree"),
        ("relationships", "a -[]-> b", {"source": "a"}, "needs 'target'"),
        ("claims", "c", {"subject": "a", "predicate": "p"}, "either 'object' or"),
        ("atoms", "a", [], "must be an object"),
        ("atoms", "a", {"$int": "1"}, "an object as its value"),
        ("a\0b", "k", {}, "holds a control character"),
    ],
)
def test_a_wrong_record_is_refused_with_its_line(tmp_path, collection, key, value, cause):
    line = json.dumps({"collection": collection, "key": key, "value": value})
    with pytest.raises(SourceError, match=f"line 2: .*{cause}"):
        read(save_file(tmp_path, "\n" + line), "stillframe")


def test_an_empty_state_is_an_empty_file(tmp_path):
    assert rewritten(Graph([]), tmp_path, "stillframe").items == []


def test_damaged_files_raise_only_our_errors(tmp_path, text):
    outcomes = fuzz(tmp_path, text, "stillframe")
    assert outcomes["refused"] and outcomes["kept"] == outcomes["read"] > 0
