"""Cytoscape's JSON, in each shape that its programs write."""

import json

import networkx as nx
import pytest

from stillframe._errors import SourceError
from tests.sources.files import read, rewritten, save_file, write

NODES = [
    {"data": {"id": "1", "name": "Ada", "value": 1}, "position": {"x": 1.5, "y": 2}},
    {"data": {"id": 2, "parent": "1"}, "classes": "big"},
]
EDGES = [{"data": {"id": "e9", "source": 1, "target": "2", "interaction": "pp"}}]
GROUPED = [{"group": "nodes", **it} for it in NODES] + [{"group": "edges", **it} for it in EDGES]


@pytest.mark.parametrize(
    "document",
    [
        {"elements": {"nodes": NODES, "edges": EDGES}},
        {"elements": {"edges": EDGES, "nodes": NODES}},
        {"elements": GROUPED},
        {"elements": NODES + EDGES},
        {"nodes": NODES, "edges": EDGES},
        GROUPED,
        NODES + EDGES,
    ],
)
def test_every_shape_gives_the_same_graph(tmp_path, document):
    graph = read(save_file(tmp_path, json.dumps(document, indent=1), "graph.json"))

    assert graph.format == "cytoscape"
    assert graph.entities == {
        "1": {"name": "Ada", "properties": {"value": 1, "cytoscape:position": {"x": 1.5, "y": 2}}},
        "2": {"properties": {"parent": "1", "cytoscape:classes": "big"}},
    }
    assert list(graph.relationships) == ["1 -[pp]-> 2"]

    again = rewritten(graph, tmp_path)
    assert (again.state, again.layout["shape"]) == (graph.state, graph.layout["shape"])
    assert next(again.records("relationships")).local_id == {"id": "e9"}


@pytest.mark.parametrize("sort_keys", [False, True])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_networkx_and_its_node_link_form_agree(tmp_path, kind, sort_keys):
    original = kind(title="Trade")
    original.add_nodes_from([(1, {"name": "One"}), ("b", {"name": "Bee", "size": 2})])
    original.add_edges_from([("b", 1, {"weight": 1.5}), ("b", 1, {"weight": 2})])
    text = json.dumps(nx.cytoscape_data(original), sort_keys=sort_keys)

    graph = read(save_file(tmp_path, text, "cy.json"))
    node_link = read(save_file(tmp_path, json.dumps(nx.node_link_data(original)), "nl.json"))
    assert graph.state == node_link.state

    for source in (graph, node_link):
        path = write(source, tmp_path / "out.cyjs", "cytoscape").path
        back = nx.cytoscape_graph(json.loads(path.read_text()))
        assert (type(back), set(back), back.graph) == (kind, {1, "b"}, original.graph)
        assert back.size("weight") == original.size("weight")
        assert read(path).state == graph.state


def test_a_desktop_file_keeps_what_surrounds_its_elements(tmp_path):
    document = {"format_version": "1.0", "data": {"name": "Net"}, "elements": {"nodes": NODES}}
    graph = read(save_file(tmp_path, json.dumps(document), "net.cyjs"))

    assert graph.values("graph") == {
        "attributes": {"properties": {"name": "Net"}},
        "document": {"properties": {"format_version": "1.0"}},
    }
    assert rewritten(graph, tmp_path).state == graph.state


def test_a_node_link_node_may_have_a_field_called_data(tmp_path):
    text = json.dumps({"nodes": [{"data": {"x": 1}, "id": "a"}], "edges": []})
    assert read(save_file(tmp_path, text, "graph.json")).format == "node-link"


@pytest.mark.parametrize("element", [{"data": {}}, {"id": "a"}, 7])
def test_an_element_with_no_id_is_named_by_its_line(tmp_path, element):
    with pytest.raises(SourceError, match="line 2"):
        read(save_file(tmp_path, f'{{"elements": [\n{json.dumps(element)}]}}', "graph.cyjs"))
