import gzip
import re
from collections import Counter

import networkx as nx
import pytest

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from stillframe._sources.files.graphml import reader
from tests.sources.files import Graph, read, rewritten, save_file, write
from tests.sources.fuzzing import fuzz
from tests.support.outside import real_data

NAMESPACE = ' xmlns="http://graphml.graphdrawing.org/xmlns"'
RICH = f"""<?xml version="1.0" encoding="UTF-8"?>
<graphml{NAMESPACE} xmlns:y="urn:y">
  <key id="d0" for="node" attr.name="type" attr.type="string"><desc>~</desc></key>
  <key id="d1" for="all" attr.name="size" attr.type="int"><default>41</default></key>
  <key id="d2" for="node" yfiles.type="nodegraphics"/>
  <key id="d3" attr.name="note" attr.type="string"/>
  <graph id="~" edgedefault="undirected">
    <desc>~</desc>
    <data key="d3">~</data>
    <node id="b" colour="~" xml:lang="~" y:layer="~">
      <data key="d0">Café</data>
      <data key="d3">first</data>
      <data key="d3">~</data>
      <data key="d1" time="~">7</data>
      <data key="d2">
        <y:Shape fill="~">
          <y:Label>~<y:Model/></y:Label>
        </y:Shape>
      </data>
      <port name="north"><data key="d3">~</data><port name="~"/></port>
      <y:extension>~</y:extension>
    </node>
    <node id="group">~
      <graph id="group:" edgedefault="directed">
        <data key="d3">~</data>
        <node id="a"><graph><node id="deep"><data key="undeclared">~</data></node></graph></node>
        <edge source="a" target="~"/>
      </graph>
    </node>
    <edge id="e0" source="b" target="a" sourceport="north" targetport="~"/>
    <edge id="e1" source="b" target="a" directed="true"><graph><node id="~"/></graph></edge>
    <hyperedge><data key="d3">~</data><endpoint node="a" type="~"/><endpoint node="~"/></hyperedge>
  </graph>
  <graph edgedefault="directed"><node id="~"/><edge source="a" target="b"/></graph>
  <data key="d3"><plain xmlns="">~</plain></data>
</graphml>
"""


@pytest.fixture
def load(tmp_path):
    return lambda content: read(save_file(tmp_path, content, "graph.graphml"))


def document(body, keys=""):
    return f'<graphml>{keys}\n<graph edgedefault="directed">\n{body}</graph></graphml>'


@pytest.mark.parametrize("place", [found.start() for found in re.finditer("~", RICH)])
def test_a_change_anywhere_shows(load, place):
    assert load(f"{RICH[:place]}changed{RICH[place + 1 :]}").state != load(RICH).state


def test_a_changed_default_shows_once(load):
    changed = load(RICH.replace("41", "42")).state - load(RICH).state
    assert [(collection, key) for collection, key, _ in changed] == [("graph", "keys")]


def test_everything_is_written_back_as_the_same_structure(tmp_path, load):
    graph = load(RICH)
    assert rewritten(graph, tmp_path).state == graph.state

    text = (tmp_path / "rewritten").read_text(encoding="utf-8")
    for tag in ("<graph ", "<port ", "<hyperedge", "<endpoint ", "<default>", "<y:Shape", "<desc>"):
        assert text.count(tag) >= RICH.count(tag)
    assert "graphml:#" not in text


@pytest.mark.parametrize("other", ["node-link", "stillframe"])
def test_structure_survives_a_journey_through_json(tmp_path, load, other):
    graph = load(RICH)
    graph.items = [each for each in graph.items if each.collection in ("entities", "relationships")]
    assert rewritten(rewritten(graph, tmp_path, other), tmp_path, "graphml").state == graph.state


def test_nested_nodes_are_entities_and_ports_stay_with_their_ends(load):
    graph = load(RICH)
    assert graph.values("entities")["deep"]["properties"]["graphml:#parent"] == "a"
    assert graph.values("relationships")["a -[]- b"]["properties"] == {
        "graphml:@sourceport": "~",
        "graphml:@targetport": "north",
    }
    assert "a -[]-> ~" in graph.values("relationships")


@pytest.mark.parametrize("parent", ["gone", "a"])
def test_a_parent_that_is_gone_or_circular_is_kept_as_data(tmp_path, parent):
    properties = {"graphml:#parent": parent, "graphml:#nested": {}}
    graph = Graph([entity_record("a", properties=properties)])
    assert rewritten(graph, tmp_path, "graphml").state == graph.state


SPELLINGS = {
    "keys renumbered": lambda text: re.sub(r'"d(\d)"', lambda it: f'"d{9 - int(it[1])}"', text),
    "edges renumbered": lambda text: text.replace('"e0"', '"e7"').replace(' id="e1"', ""),
    "long for int": lambda text: text.replace('"int"', '"long"'),
    "one line": lambda text: re.sub(r"\n\s*", "", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no namespace": lambda text: text.replace(NAMESPACE, ""),
    "comments": lambda text: text.replace("\n", "<!-- c -->\n").replace("fir", "fi<!-- c -->r"),
    "CDATA": lambda text: text.replace("first", "<![CDATA[first]]>"),
    "own entity": lambda text: text.replace("first", "&f;").replace(
        "<graphml ", '<!DOCTYPE graphml [<!ENTITY f "first">]><graphml '
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_is_no_change(tmp_path, load, spelling):
    assert (
        read(save_file(tmp_path, SPELLINGS[spelling](RICH), "no-suffix")).state == load(RICH).state
    )


@pytest.mark.parametrize("size", [1, 7, 100])
def test_where_a_chunk_ends_makes_no_difference(load, monkeypatch, size):
    whole = load(RICH)
    monkeypatch.setattr(reader, "_CHUNK_BYTES", size)
    assert load(RICH).state == whole.state


def test_neo4js_labels_and_shared_key_ids_are_read(load):
    keys = '<key id="x" for="node" attr.type="long"/><key id="x" for="edge" attr.type="double"/>'
    body = """<node id="n"><data key="labels">:B:A</data><data key="x">1</data></node>
    <edge source="n" target="n"><data key="label">R</data><data key="x">1</data></edge>"""
    expected = [
        entity_record("n", labels="AB", properties={"x": 1}),
        relationship_record("n", "R", "n", properties={"x": 1.0}),
    ]
    assert load(document(body, keys)).state == Graph(expected).state


def test_a_value_that_is_not_of_its_type_is_kept_as_text(load):
    key = '<key id="n" for="node" attr.name="n" attr.type="int"/>'
    graph = load(document('<node id="a"><data key="n">many</data></node>', key))
    assert graph.items == [entity_record("a", properties={"n": "many"})]
    assert "'n'" in graph.warnings[0]


@pytest.mark.parametrize(
    "value",
    [
        "a\fb\r\n",
        "a\r\n\tb ",
        "</data><x>&amp;",
        "\uffff",
        {"graphml:xml": "</data><node id='x'/>"},
    ],
)
def test_text_stays_exactly_text(tmp_path, value):
    graph = Graph([entity_record('"<a>"\r\n\t&', properties={'<"p">\n': value})])
    assert rewritten(graph, tmp_path, "graphml").state == graph.state
    assert list(nx.read_graphml(tmp_path / "rewritten")) == ['"<a>"\r\n\t&']


def test_entities_are_neither_fetched_nor_expanded_without_bound(tmp_path, load):
    secret = save_file(tmp_path, "secret", "secret.txt").as_uri()
    body = document('<node id="a"><data key="k">&e9;</data></node>')
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))

    for declarations in (f'<!ENTITY e9 SYSTEM "{secret}">', f'<!ENTITY e0 "ha">{laughs}'):
        with pytest.raises(SourceError, match=r"(?i)entity"):
            load(f"<!DOCTYPE graphml [{declarations}]>{body}")


def test_an_outside_dtd_is_not_read(tmp_path, load):
    dtd = save_file(tmp_path, '<!ENTITY e "secret">', "outside.dtd").as_uri()
    heading = f'<!DOCTYPE graphml SYSTEM "{dtd}">'
    assert load(heading + document('<node id="a"/>')).size == (1, 0)
    for body in ('<node id="a&e;"/>', '<node id="a"><data key="k">&e;</data></node>'):
        with pytest.raises(SourceError, match=r"(?i)entity"):
            load(heading + document(body))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ('<graphml xmlns="urn:a}b"><graph/></graphml>', "not <graphml>|not well-formed"),
        ("<svg/>", "<svg>, not <graphml>"),
        (document('<node id="a">'), "line 3: not well-formed"),
        (document('<node id="a&nbsp;"/>'), "line 3: .*nbsp"),
        (document("<node/>"), "line 3: a <node> has no id"),
        (document('<edge source="a"/>'), "line 3: an <edge> has no target"),
        (document('<edge source="a" target="b" directed="maybe"/>'), "'maybe', not true"),
        ('<graphml><node id="a"/></graphml>', "outside any <graph>"),
        ('<graphml><data key="k"/><key id="k"/></graphml>', "declared after"),
        pytest.param(
            document('<node id="a"><graph>' * 99 + "</graph></node>" * 99), "nested", id="graphs"
        ),
        pytest.param(document("x" * 70_000), "outside any <data>", id="text"),
        pytest.param(document("<port>" * 999 + "</port>" * 999), "nested", id="ports"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(SourceError, match=cause):
        load(text)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_gets_back_the_graph_that_it_wrote(tmp_path, kind):
    original = kind(name="g", node_default={"n": 3})
    original.add_node("b", entity_type="T", type="t", id="i", n=2**40, on=True, empty="")
    original.add_edges_from([("b", "a", {"w": 1.5, "source": "s"}), ("b", "a", {"w": -0.0})])
    nx.write_graphml(original, tmp_path / "in")

    back = nx.read_graphml(write(read(tmp_path / "in"), tmp_path / "out", "graphml").path)
    assert nx.utils.graphs_equal(back, nx.read_graphml(tmp_path / "in"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "size", "directed"),
    [
        ("tinkerpop/grateful-dead.xml", (808, 8049), True),
        ("gephi-graphology/miserables.graphml", (77, 254), False),
        ("yed-kastle/AgeRecord.graphml", (6, 5), True),
        ("yed-kastle/weighted-graph.graphml", (8, 16), True),
        ("lightrag-stavidphan/graph_chunk_entity_relation.graphml", (720, 286), False),
    ],
)
def test_real_files_have_their_counts_and_are_written_back(tmp_path, name, size, directed):
    graph = read(real_data(name))
    assert graph.size == size
    assert {each.value.get("directed", True) for each in graph.records("relationships")} == {
        directed
    }

    assert rewritten(graph, tmp_path).state == graph.state
    ours, theirs = nx.read_graphml(tmp_path / "rewritten"), nx.read_graphml(real_data(name))
    assert nx.utils.graphs_equal(ours, theirs)


def test_tinkerpops_labels_are_types_and_three_edges_repeat():
    graph = read(real_data("tinkerpop/grateful-dead.xml"))
    repeats = Counter(record.key for record in graph.records("relationships"))
    assert repeats.total() - len(repeats) == 3
    assert graph.values("entities")["1"]["type"] == "song"
    assert "1 -[followedBy]-> 2" in repeats


def test_damaged_files_raise_only_our_errors(tmp_path):
    outcomes = fuzz(tmp_path, RICH, "graphml")
    assert outcomes["refused"] and outcomes["kept"]
