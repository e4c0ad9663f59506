import json

import networkx as nx
import pytest

from stillframe._errors import InvalidInput, SourceError
from stillframe._records.record import entity_record, relationship_record
from tests.sources.files import JSON_AS_SAVED, Graph, read, rewritten, save_file, write
from tests.sources.fuzzing import fuzz
from tests.support.outside import real_data

NODES = [{"id": "a", "type": "Person", "name": "Ада", "source": "x"}, {"id": "b"}]
LINK = {"source": "b", "target": "a", "label": "knows", "id": 5}
DOCUMENT = {"directed": False, "graph": {"title": "T"}, "nodes": NODES, "links": [LINK], "v": 2}
TEXT = json.dumps(DOCUMENT, indent=1, ensure_ascii=False)


@pytest.fixture
def load(tmp_path):
    return lambda document, **options: read(save_file(tmp_path, json.dumps(document)), **options)


@pytest.fixture
def dump(tmp_path):
    return lambda graph: json.loads(write(graph, tmp_path / "out", "node-link").path.read_bytes())


def test_every_field_is_in_a_record(load):
    graph = load(DOCUMENT)
    assert graph.items[:3] == [
        entity_record("a", type="Person", name="Ада", properties={"source": "x"}),
        entity_record("b"),
        relationship_record("a", "knows", "b", directed=False, properties={"id": 5}),
    ]
    assert graph.values("graph") == {
        "attributes": {"properties": {"title": "T"}},
        "document": {"properties": {"v": 2}},
    }


@pytest.mark.parametrize(
    "change",
    [
        {"links": [], "edges": [LINK]},
        {"links": [LINK | {"source": 1, "target": 0}]},
        {"links": [LINK | {"source": {"id": "b"}, "target": NODES[0]}]},
        {"links": [{"from": "a", "to": "b", "type": "knows", "id": 5}]},
        {"links": [LINK | {"key": 3}], "multigraph": True},
        {"nodes": [NODES[0], "b"]},
    ],
)
def test_other_spellings_are_no_change(tmp_path, load, change):
    graph = load(DOCUMENT | change)
    assert graph.state == load(DOCUMENT).state == rewritten(graph, tmp_path).state


@pytest.mark.parametrize("order", ["links nodes directed graph v", "nodes links graph v directed"])
def test_fields_may_come_in_any_order(load, order):
    document = DOCUMENT | {"links": [LINK | {"source": 1, "target": 0}]}
    assert load({name: document[name] for name in order.split()}).state == load(DOCUMENT).state


@pytest.mark.parametrize("habit", JSON_AS_SAVED)
def test_a_file_as_people_save_it_is_the_same(tmp_path, load, habit):
    assert read(save_file(tmp_path, JSON_AS_SAVED[habit](TEXT))).state == load(DOCUMENT).state


def test_a_d3_file_without_ids_is_keyed_by_name_and_written_back_alike(load, dump):
    document = {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]}
    graph = load(document)
    assert [record.key for record in graph.items] == ["a", "b", "b -[]-> a"]
    assert dump(graph) == document


def test_nodes_that_share_only_a_name_stay_apart(load):
    graph = load({"nodes": [{"name": "a"}] * 2, "links": [{"source": 0, "target": 1}]})
    assert graph.items[2] == relationship_record("a", None, ["a", 2])


def test_the_number_one_and_the_text_one_are_two_nodes(tmp_path, load):
    graph = load({"nodes": [{"id": "1"}, {"id": 1}], "links": [{"source": 1, "target": "1"}]})
    assert [record.key for record in graph.items] == ["1", "#1", "#1 -[]-> 1"]
    assert rewritten(graph, tmp_path).state == graph.state


def test_numbers_that_may_be_ids_or_positions_are_not_guessed_at(load):
    links = [{"source": 0, "target": 1}]
    with pytest.raises(SourceError, match="may be an id or a position"):
        load({"nodes": [{"id": "1"}, {"id": "0"}], "links": links})

    numbered = {"nodes": [{"id": 10}, {"id": 20}], "links": links}
    assert "endpoints=position" in load(numbered).warnings[0]
    assert load(numbered, endpoints="position").items[2].key == "#10 -[]-> #20"
    with pytest.raises(InvalidInput, match="id or position"):
        load(numbered, endpoints="index")


def test_an_option_names_the_id(load, dump):
    document = {"nodes": [{"uuid": "u", "id": 3}], "edges": []}
    graph = load(document, id="uuid")
    assert graph.items == [entity_record("u", properties={"id": 3})]
    assert dump(graph) == document


def test_keys_are_data_if_they_are_text_or_the_user_says_so(tmp_path, load):
    links = [{"source": "a", "target": "b", "key": key} for key in ("x", 2020)]
    document = {"multigraph": True, "nodes": NODES, "links": links}
    assert list(load(document).values("relationships")) == ["a -[]-> b [x]", "a -[]-> b"]

    kept = load(document, keys="keep")
    assert list(kept.values("relationships")) == ["a -[]-> b [x]", "a -[]-> b [#2020]"]
    assert rewritten(kept, tmp_path).state == kept.state
    assert load(document | {"multigraph": False}).items[2].value["properties"] == {"key": "x"}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_gets_back_the_graph_that_it_wrote(load, dump, kind):
    original = kind(name="g")
    original.add_node((0, 1), entity_type="cell", label="origin", big=2**70)
    original.add_edges_from([(1, (0, 1), {"w": 1.0}), (1, (0, 1), {"w": 2}), (1, "1", {})])

    back = nx.node_link_graph(dump(load(nx.node_link_data(original))))
    assert type(back) is kind
    assert nx.utils.graphs_equal(back, original)


def test_networkx_keeps_parallel_edges_from_elsewhere_apart(dump):
    edges = [relationship_record("a", kind, "b", discriminator="x") for kind in "PQ"]
    edges += [relationship_record("a", "P", "b")] * 2
    assert nx.node_link_graph(dump(Graph(edges))).number_of_edges() == 4


def test_a_mix_of_spellings_is_a_declared_loss(tmp_path, load):
    graph = load({"nodes": [{"id": 1, "name": "a"}, {"id": 2, "label": "b"}]})
    assert "'label'" in write(graph, tmp_path / "out", "node-link").losses[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"links": []}', "no list of `nodes`"),
        ('{"nodes": {}}', "`nodes` is not a list"),
        ('{"nodes": [],\n"links": [{"source": 1}]}', "line 2: a link needs"),
        ('{"nodes": [{"id": 1},\n{"id": 2}', "line 2: the file ends"),
        ('{"nodes": [], "nodes": []}', "given twice"),
        ('{"nodes": [], "directed": "no"}', "not true or false"),
        ('{"nodes": []} {"nodes": []}', "more text follows"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SourceError, match=cause):
        read(save_file(tmp_path, text), "node-link")


def test_a_real_d3_file_has_its_counts():
    graph = read(real_data("nodelink-d3/miserables.json"))
    assert graph.counts == {"entities": 77, "relationships": 254}


def test_damaged_files_raise_only_our_errors(tmp_path):
    outcomes = fuzz(tmp_path, TEXT, "node-link")
    assert outcomes["refused"] and outcomes["kept"]
