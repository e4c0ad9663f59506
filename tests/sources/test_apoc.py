import json
from collections import Counter

import pytest

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from tests.sources.files import JSON_AS_SAVED, read, rewritten, save_file, write
from tests.sources.fuzzing import fuzz
from tests.support.outside import real_data

ADA = {"id": "0", "labels": ["Author", "Person"], "properties": {"name": "Ada", "id": 7}}
NOTES = {"id": "1", "labels": ["Text"]}
NODES = [{"type": "node", **ADA}, {"type": "node", **NOTES, "elementId": "4:x:1"}]
WROTE = {"id": "9", "type": "relationship", "label": "WROTE", "start": ADA, "end": NOTES}


def json_lines(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


TEXT = json_lines(*NODES, WROTE)
LAYOUTS = {
    "ARRAY_JSON": [*NODES, WROTE],
    "JSON": {"nodes": NODES, "rels": [WROTE]},
    "JSON_ID_AS_KEYS": {"nodes": {"0": NODES[0], "1": NODES[1]}, "rels": {"9": WROTE}},
}
RECORDS = [
    entity_record("0", labels=["Author", "Person"], name="Ada", properties={"id": 7}),
    entity_record("1", type="Text", properties={"apoc:elementId": "4:x:1"}),
    relationship_record("0", "WROTE", "1", local_id="9"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("indent", [None, 2])
def test_each_layout_is_read_and_written_back(tmp_path, layout, indent):
    graph = read(save_file(tmp_path, json.dumps(LAYOUTS[layout], indent=indent)))
    assert (graph.format, graph.items) == ("apoc", RECORDS)
    assert json.loads(write(graph, tmp_path / "out", "apoc").path.read_text()) == LAYOUTS[layout]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_option_chooses_the_layout(tmp_path, layout):
    graph = read(save_file(tmp_path, TEXT), layout=layout.lower())
    assert json.loads(write(graph, tmp_path / "out", "apoc").path.read_text()) == LAYOUTS[layout]


@pytest.mark.parametrize("habit", JSON_AS_SAVED)
def test_a_file_as_people_save_it_is_the_same(tmp_path, habit):
    assert read(save_file(tmp_path, JSON_AS_SAVED[habit](TEXT))).items == RECORDS


def test_a_large_export_is_not_taken_for_node_link(tmp_path):
    nodes = [{"type": "node", "id": str(id), "labels": ["A"]} for id in range(3000)]
    assert read(save_file(tmp_path, json.dumps({"nodes": nodes, "rels": []}))).format == "apoc"


def test_order_relationship_ids_and_copied_properties_are_spelling(tmp_path):
    other = WROTE | {"id": "77", "start": {"id": "0", "labels": ["Person", "Author"]}}
    assert (
        read(save_file(tmp_path, json_lines(other, *NODES))).state
        == read(save_file(tmp_path, TEXT)).state
    )


@pytest.mark.parametrize("nodes", [[], [{"type": "node", "id": "0", "labels": ["Other"]}]])
def test_a_copy_that_no_node_accounts_for_is_kept(tmp_path, nodes):
    graph = read(save_file(tmp_path, json_lines(*nodes, NODES[1], WROTE, WROTE)))

    assert graph.size == (len(nodes) + 1, 2)
    assert graph.values("endpoints") == {"0": {key: ADA[key] for key in ("labels", "properties")}}
    assert rewritten(graph, tmp_path).state == graph.state


def test_repeated_relationship_ids_are_written_apart(tmp_path):
    graph = read(save_file(tmp_path, json_lines(*NODES, WROTE, WROTE)))
    assert len({each.local_id for each in rewritten(graph, tmp_path).records("relationships")}) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"type": "node"}, "a node has no `id`"),
        ({"type": "node", "id": "5", "labels": "A"}, "must be a list of text"),
        (WROTE | {"end": None}, "needs an object as its `end`"),
    ],
)
def test_a_wrong_record_is_refused_with_its_line(tmp_path, line, cause):
    with pytest.raises(SourceError, match=f"line 4: .*{cause}"):
        read(save_file(tmp_path, TEXT + json_lines(line)))


def test_neo4js_four_layouts_are_one_graph():
    graphs = [read(path) for path in real_data("apoc-neo4j").iterdir()]
    assert [graph.counts for graph in graphs] == [{"entities": 3, "relationships": 1}] * 4
    assert all(graph.state == graphs[0].state for graph in graphs)


def test_a_real_export_keeps_its_parallel_edges():
    graph = read(real_data("apoc-academy/all.json"))
    repeats = Counter(record.key for record in graph.records("relationships"))
    assert graph.counts == {"entities": 174, "relationships": 258}
    assert repeats.total() - len(repeats) == 4


@pytest.mark.parametrize("text", [TEXT, *map(json.dumps, LAYOUTS.values())], ids=range(4))
def test_damaged_files_raise_only_our_errors(tmp_path, text):
    outcomes = fuzz(tmp_path, text, "apoc", rounds=200)
    assert outcomes["refused"] and outcomes["kept"]
