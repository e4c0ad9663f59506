import json

import pytest

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from tests.sources.files import JSON_AS_SAVED, Graph, read, rewritten, save_file, write
from tests.sources.fuzzing import fuzz
from tests.support.outside import real_data

LINES = [
    {
        "type": "entity",
        "name": "Ada",
        "entityType": "Person",
        "observations": ["a\u2028b"],
        "id": 1,
    },
    {"type": "entity", "name": "Éire", "entityType": "Place", "observations": []},
    {"type": "relation", "from": "Ada", "to": "nobody", "relationType": "met", "source": "diary"},
    {"type": "note", "name": "todo", "text": "ask"},
]
TEXT = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


def written_lines(graph, folder):
    content = write(graph, folder / "memory.jsonl", "mcp-memory").path.read_bytes()
    return [json.loads(line, parse_constant=pytest.fail) for line in content.splitlines()]


def test_dangling_relations_extra_fields_and_unknown_types_are_kept(tmp_path):
    graph = read(save_file(tmp_path, TEXT))

    assert graph.items[:3] == [
        entity_record("Ada", type="Person", properties={"observations": ["a\u2028b"], "id": 1}),
        entity_record("Éire", type="Place", properties={"observations": []}),
        relationship_record("Ada", "met", "nobody", properties={"source": "diary"}),
    ]
    assert graph.values("unknown") == {"note todo": {"properties": LINES[3]}}
    assert written_lines(graph, tmp_path) == LINES


@pytest.mark.parametrize(
    "content",
    [
        *(habit(TEXT) for habit in JSON_AS_SAVED.values()),
        "\n".join(json.dumps(line, indent=2, sort_keys=True) for line in LINES),
        "\n".join(map(json.dumps, reversed(LINES))),
        json.dumps(LINES, indent=2),
    ],
    ids=[*JSON_AS_SAVED, "pretty-printed", "unknown type first", "one array"],
)
def test_a_file_as_people_save_it_is_the_same(tmp_path, content):
    assert read(save_file(tmp_path, content)).state == read(save_file(tmp_path, TEXT)).state


def test_a_saved_answer_of_read_graph_is_read(tmp_path):
    answer = json.dumps({"entities": LINES[:2], "relations": LINES[2:3]}, indent=2)
    assert read(save_file(tmp_path, answer)).items == read(save_file(tmp_path, TEXT)).items[:3]


@pytest.mark.parametrize("torn", [b'{"type":"entity","name":"B', b'{"name":"\xc3', b'{"type":'])
def test_a_torn_last_line_is_named_and_can_be_salvaged(tmp_path, torn):
    path = save_file(tmp_path, TEXT.encode() + torn)
    with pytest.raises(SourceError, match=r"line 5: .*middle of a record") as raised:
        read(path)

    assert "salvage=True" in raised.value.hint
    assert written_lines(read(path, salvage=True), tmp_path) == LINES


def test_an_entity_named_twice_loses_no_observation(tmp_path):
    again = LINES[0] | {"observations": ["other"]}
    graph = read(save_file(tmp_path, TEXT + json.dumps(again)))
    assert written_lines(graph, tmp_path)[:3] == [*LINES[:2], again]


def test_an_empty_file_is_an_empty_memory(tmp_path):
    graph = read(save_file(tmp_path, "", "memory.json"))
    assert (graph.format, graph.items) == ("mcp-memory", [])


def test_a_relation_without_an_end_is_refused(tmp_path):
    with pytest.raises(SourceError, match="line 5: a relation has no 'to'"):
        read(save_file(tmp_path, TEXT + '{"type":"relation","from":"a"}'))


def test_any_graph_is_written_with_the_fields_that_the_server_needs(tmp_path):
    graph = Graph([entity_record("a", name="A"), relationship_record("a", None, "a")])
    entity, relation = written_lines(graph, tmp_path)

    assert (entity["name"], entity["entityType"], entity["observations"]) == ("a", "", [])
    assert relation == {"type": "relation", "from": "a", "to": "a", "relationType": ""}
    assert rewritten(graph, tmp_path, "mcp-memory").state == graph.state


def test_nan_is_never_written_for_javascript_to_read(tmp_path):
    graph = Graph([entity_record("a", properties={"x": float("nan")})])
    assert written_lines(graph, tmp_path)[0]["x"] == "NaN"


def test_real_memory_gains_four_entities_and_four_relations():
    old, new = (read(real_data(f"mcp-mindstrike/{each}/memory.jsonl")) for each in ("v1", "v2"))
    assert (old.size, new.size) == ((14, 19), (18, 23))
    assert not old.state - new.state

    names = new.values("entities").keys()
    ends = [{each["source"], each["target"]} for each in new.values("relationships").values()]
    assert sum(not pair <= names for pair in ends) == 1


def test_damaged_files_raise_only_our_errors(tmp_path):
    outcomes = fuzz(tmp_path, TEXT, "mcp-memory")
    assert outcomes["refused"] and outcomes["kept"]
