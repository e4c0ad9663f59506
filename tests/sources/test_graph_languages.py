"""GEXF, GML, DOT and Pajek."""

import networkx as nx
import pytest

from stillframe import SourceError
from tests.sources.files import JSON_AS_SAVED, read, save_file
from tests.sources.fuzzing import fuzz
from tests.sources.undoing import check_revert, reverted
from tests.support.outside import real_data

GEXF = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
  <meta lastmodifieddate="2024-01-01"><creator>Gephi</creator></meta>
  <graph mode="dynamic" defaultedgetype="directed">
    <attributes class="node">
      <attribute id="0" title="age" type="integer"><default>1</default></attribute>
      <attribute id="1" title="score" type="double"/>
    </attributes>
    <nodes>
      <node id="a" label="Ада">
        <attvalues>
          <attvalue for="0" value="36"/>
          <attvalue for="1" value="1.50" start="1" end="2"/>
          <attvalue for="1" value="2" start="2"/>
        </attvalues>
        <viz:color r="1" g="2" b="3"/>
        <spells><spell start="1"/></spells>
        <nodes><node id="b"/><node id="c" label="C"/></nodes>
      </node>
    </nodes>
    <edges>
      <edge id="0" source="a" target="b" kind="knows" weight="2"/><!-- kept -->
      <edge id="1" source="c" target="b" type="undirected"/>
    </edges>
  </graph>
</gexf>
"""
GML = """Creator "yFiles"
graph
[ # kept
  node [ id 1 label "Ada &amp; &#1040;" graphics [ x 1.50 ] tag "a" tag "b" ] node [ id 2 ]
  edge [ source 2 target 1 value 1 ] edge [ source 2 target 1 value 2 ]
  directed 1
]
"""
DOT = r"""/* kept */ digraph "G" {
  early; node [shape=box] edge [color=red]; rankdir=LR;
  subgraph cluster_x { label="X"; node [shape=oval]; a [label="A \"1\"" + "2"]; b }
  a:p:n -> b -> {c d} [label=<<b>t</b>>]; early -> c; // kept
  { rank=same; c, d }
}
"""
PAJEK = """% kept
*Network Café
*Vertices 4
1 "Ada L" 0.5 0.25 box ic Red
2 "b" [1-3]
*Arcs :1 "likes"
1 2 1.50 c Blue
*Edges
3 1
*Arcslist
2 3 4
*Partition p
*Vertices 4
1
2
"""
TEXTS = {"gexf": GEXF, "gml": GML, "dot": DOT, "pajek": PAJEK}


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: read(save_file(tmp_path, text), **options)


def test_gexf_keeps_types_times_looks_and_nesting(load):
    graph = load(GEXF)
    assert graph.entities["a"] == {
        "name": "Ада",
        "properties": {
            "age": 36,
            "score": [{"value": 1.5, "start": "1", "end": "2"}, {"value": 2.0, "start": "2"}],
            "viz:color": {"r": 1, "g": 2, "b": 3},
            "spells": {"spell": {"start": "1"}},
        },
    }
    assert graph.entities["b"] == {"properties": {"pid": "a"}}
    assert list(graph.relationships) == ["a -[knows]-> b", "b -[]- c"]
    whole = graph.values("graph")
    assert whole["declarations"]["properties"]["node.age"] == {"type": "integer", "default": "1"}
    assert whole["document"]["properties"]["meta"]["creator"] == "Gephi"


def test_renumbered_gexf_attributes_and_edges_are_no_change(load):
    assert load(GEXF.replace('="0"', '="7"')).state == load(GEXF).state


def test_gml_keeps_repeats_and_a_late_flag(load):
    graph = load(GML)
    properties = {"graphics": {"x": 1.5}, "tag": ["a", "b"]}
    assert graph.entities["#1"] == {"name": "Ada & А", "properties": properties}
    assert [it.key for it in graph.records("relationships")] == ["#2 -[]-> #1"] * 2
    assert graph.values("graph")["document"]["properties"] == {"Creator": "yFiles"}


def test_dot_is_read_as_graphviz_reads_it(load):
    graph = load(DOT)
    shapes = {key: it["properties"].get("shape") for key, it in graph.entities.items()}
    assert shapes == {"early": None, "a": "oval", "b": "oval", "c": "box", "d": "box"}
    assert graph.entities["a"]["name"] == 'A "1"2'
    edges = [(it["source"], it["target"], it["properties"]) for it in graph.relationships.values()]
    assert graph.values("graph")["attributes"]["properties"]["edge.color"] == "red"
    assert edges == [
        ("a", "b", {"tailport": "p:n"}),
        *((*ends, {}) for ends in (("b", "c"), ("b", "d"), ("early", "c"))),
    ]
    assert {key: it["properties"] for key, it in graph.values("subgraphs").items()} == {
        "cluster_x": {"label": "X", "node.shape": "oval", "dot:nodes": {"a": True, "b": True}},
        "{c d}": {"rank": "same", "dot:nodes": {"c": True, "d": True}},
    }


def test_a_strict_graph_joins_repeats_and_a_port_stays_with_its_end(load):
    (edge,) = load("strict graph { z:n -- a [x=1]; a -- z [y=2] }").relationships.values()
    assert (edge["source"], edge["properties"]) == ("a", {"headport": "n", "x": "1", "y": "2"})
    assert load("graph { z -- a; a -- z }").size == (2, 2)


def test_pajek_has_every_kind_of_section(load):
    graph = load(PAJEK)
    properties = {"x": 0.5, "y": 0.25, "shape": "box", "ic": "Red"}
    assert graph.entities["#1"] == {"name": "Ada L", "properties": properties}
    assert graph.size == (4, 4)
    assert list(graph.relationships) == [
        "#1 -[likes]-> #2",
        "#1 -[]- #3",
        "#2 -[]-> #3",
        "#2 -[]-> #4",
    ]
    whole = graph.values("graph")["attributes"]["properties"]
    assert whole == {"name": "Café", "*Partition p": ["1", "2"]}
    two_modes = load("*Vertices 3 1\n*Matrix\n0 2\n")
    assert list(two_modes.relationships) == ["#1 -[]-> #3"]


@pytest.mark.parametrize(
    "text",
    [
        '# Infomap\n*Vertices 2\n1 "Ada L"\n*Links\n# source target\n1 2\n',
        '*Description x\n*Vertices 2\n1 "Ada L"\n*Arcs: 1 "likes"\n1 2\n\x1a',
        "*Vertices 2\n1 Ada L\n*Edges\n1 2\n",
    ],
)
def test_pajek_as_other_programs_write_it(load, text):
    graph = load(text)
    assert (graph.size, graph.entities["#1"]["name"], graph.warnings) == ((2, 1), "Ada L", [])


def test_an_unknown_pajek_section_is_not_passed_over_in_silence(load):
    assert "*Ties" in load("*Vertices 2\n*Ties\n1 2\n").warnings[0]


def test_gml_decodes_only_whole_entities_and_reads_igraphs_floats(load):
    node = load('graph [ node [ id 1 label "a&notes;" x -Inf ] ]').entities["#1"]
    assert node == {"name": "a&notes;", "properties": {"x": float("-inf")}}


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("digraph { node [shape=box]; a -> b; }", {"box": "oval"}, {"b;": "b; b -> c;"}),
        ("graph { subgraph s { b; c; } }", {"b;": "b; z;"}, {"c;": "c; y;"}),
        ("graph [ node [ id 1 graphics [ x 1 fill 2 ] ] ]", {"fill 2": "fill 3"}, {"x 1": "x 4"}),
        ("graph [ node [ id 1 graphics [ x 1 fill 2 ] ] ]", {" fill 2": ""}, {"x 1": "x 4"}),
    ],
)
def test_a_revert_keeps_a_later_edit_under_the_same_setting(tmp_path, text, first, second):
    check_revert(tmp_path / "graph", text, first, second)


def test_another_encoding_is_assumed_with_a_warning_or_named(load):
    assumed = load(PAJEK.encode("cp1252"))
    assert assumed.state == load(PAJEK).state and "read as cp1252" in assumed.warnings[0]
    assert load(PAJEK.encode("cp850"), encoding="cp850").state == load(PAJEK).state
    with pytest.raises(SourceError, match="not valid UTF-8"):
        load(PAJEK.encode("cp1252"), encoding="utf-8")
    assert list(load("graph { charset=latin1; é }".encode("latin-1")).entities) == ["é"]


@pytest.mark.parametrize("habit", JSON_AS_SAVED)
@pytest.mark.parametrize("format", TEXTS)
def test_a_file_as_people_save_it_is_the_same(load, format, habit):
    text = TEXTS[format].replace('<?xml version="1.0" encoding="UTF-8"?>', "")
    graph = load(JSON_AS_SAVED[habit](text))
    assert (graph.format, graph.state) == (format, load(text).state)


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
@pytest.mark.parametrize("write", [nx.write_gexf, nx.write_gml, nx.write_pajek])
def test_what_networkx_writes_has_its_names_and_weights(tmp_path, write, kind):
    original = kind(nx.les_miserables_graph())
    write(original, tmp_path / "file")
    graph = read(tmp_path / "file")

    def name(id):
        return graph.entities[id if type(id) is str else f"#{id}"]["name"]

    edges = [record.value for record in graph.records("relationships")]
    found = [
        (*sorted((name(it["source"]), name(it["target"]))), it["properties"]["weight"])
        for it in edges
    ]
    assert sorted(found) == sorted(
        (*sorted((a, b)), w) for a, b, w in original.edges(data="weight")
    )
    assert {it.get("directed", True) for it in edges} == {original.is_directed()}


@pytest.mark.parametrize(
    ("name", "size"), [("sigma.js/arctic.gexf", (1715, 6676)), ("pydot/unix.dot", (41, 49))]
)
def test_a_real_file_has_its_counts(name, size):
    assert read(real_data(f"more-formats/{name}")).size == size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("digraph {\n a -> }", "line 2: expected a name"),
        ('digraph {\n a [x="y] }', "line 2: a quote is not closed"),
        ("graph [\n node [ id 1 ]", "the file ends"),
        ("graph [\n edge [ source 1 ] ]", "line 2: an edge needs"),
        ("*Vertices 2\n*Arcs\n1\n", "line 3: an edge needs"),
        ("*Vertices 99999999999\n", "lists few of them"),
        ("<gexf><graph><nodes>\n<node/></nodes></graph></gexf>", "line 2: a node has no id"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(SourceError, match=cause):
        load(text)


@pytest.mark.long
@pytest.mark.parametrize("format", TEXTS)
def test_damaged_files_raise_only_our_errors(tmp_path, format):
    outcomes = fuzz(tmp_path, TEXTS[format], format)
    assert outcomes["refused"] and outcomes["read"]


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        (GEXF, {'<node id="b"/>': '<node id="b"/><node id="x"/>'}, {'"C"': '"D"'}),
        (GEXF, {'label="Ада"': 'label="X"'}, {'<node id="a"': '<node id="a" end="9"'}),
        (GEXF, {'kind="knows"': 'kind="hates"'}, {'weight="2"': 'weight="3"'}),
        (GEXF, {'<node id="b"/>': '<node id="b"><viz:size value="2"/></node>'}, {'"C"': '"D"'}),
        (
            GEXF,
            {'title="score" type="double"': 'title="mark" type="double"'},
            {'"1.50"': '"1.50" '},
        ),
        (GML, {"value 1": "value 3"}, {"node [ id 2 ]": "node [ id 2 ] node [ id 3 ]"}),
        (GML, {"x 1.50": "x 2"}, {"Ada": "Eve"}),
        (DOT, {"shape=box": "shape=star"}, {"LR": "TB"}),
        (DOT, {"early -> c;": "early -> c; c -> new;"}, {"-> b ->": "->  b ->"}),
        (DOT, {"{c d}": "{c d e}"}, {"early -> c": "early -> d"}),
        (DOT, {"; b }": "; b [x=1] }"}, {'label="X"': 'label="Y"'}),
        (DOT, {"rankdir=LR;": "rankdir=LR; subgraph s { k -> l }"}, {"early;": "early [x=1];"}),
        (DOT, {"rankdir=LR;": "rankdir=LR; size=3"}, {"early;": "early [x=1];"}),
        ("graph { a -- b; b -- c; }", {"{ ": "{ a [x=1]; "}, {"b -- c": "b -- d"}),
        (PAJEK, {"1.50": "2"}, {"Blue": "Green"}),
        (PAJEK, {'"Ada L"': '"Eve"'}, {"Red": "Pink"}),
        (PAJEK, {"2 3 4": "2 3 4 1"}, {"*Arcslist": "3 2\n*Arcslist"}),
        (
            "*Vertices 2\n1 a\n2 b\n*Arcs\n1 2 1\n",
            {"Vertices 2": "Vertices 3", "2 b\n": "2 b\n3 c\n", "*Arcs\n": "*Arcs\n3 1\n"},
            {"1 2 1": "1 2 5", "2 b": "2 B"},
        ),
    ],
    ids=lambda it: "" if type(it) is str else next(iter(it.values())),
)
def test_a_revert_keeps_a_later_edit_beside_it(tmp_path, text, first, second):
    check_revert(tmp_path / "file", text, first, second)


def test_a_chain_is_divided_if_no_version_has_what_is_left_of_it(tmp_path):
    texts = (f"digraph {{ {it} [x=1]; }}" for it in ("b -> c", "a -> b -> c", "a -> b -> c -> d"))
    assert reverted(tmp_path / "file", *texts) == "digraph { b -> c [x=1]; c -> d [x=1]; }"


def test_git_is_told_of_the_suffixes():
    from stillframe._operations.loose_files.git_setup import _usual_patterns

    assert {"*.gexf", "*.gml", "*.dot", "*.gv", "*.net"} <= set(_usual_patterns())
