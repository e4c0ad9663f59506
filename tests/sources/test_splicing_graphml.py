"""A revert in GraphML changes only the text of what it reverts."""

import copy
import io
import random
import re
import xml.etree.ElementTree as ET

import networkx as nx
import pytest

from tests.sources.undoing import either_way, spliced, undone, without_local_ids  # noqa: F401

pytestmark = pytest.mark.usefixtures("either_way")

DOCUMENT = """<?xml version='1.0' encoding='utf-8'?>
<!DOCTYPE graphml [<!ENTITY co "Acme &#38;#38; Co">]>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="urn:y">
  <key id="d0" for="node" attr.name="name" attr.type="string"/>
  <key id="d1" for="node" attr.name="label" attr.type="string"/>
  <key id='w' for='edge' attr.name='w' attr.type='double'/>
  <key id="d3" for="node" attr.name="n" attr.type="int"><default>1</default></key>
  <key id="d4" for="all" attr.name="look" attr.type="string"/>
  <graph id="G" edgedefault="undirected">
    <data key="d4">plain</data>
    <!-- people -->
    <node id="z">
      <data key="d0">&co;</data>
      <data key="d1"><![CDATA[<Z>]]></data>
    </node>
    <node id="a"><desc>first</desc><port name="p"/><data key="d3">007</data></node>
    <node id="group">
      <data key="d4"><y:Box>
        <y:Fill color="#FFF"/>
      </y:Box></data>
      <graph id="group:" edgedefault="directed">
        <node id="in"/>
        <edge source="in" target="in"/>
      </graph>
    </node>
    <edge id="e1" source="z" target="a" targetport="p">
      <data key="w">12345678901234567.89</data>
    </edge>
    <edge id="e2" source="z" target="a"><data key="w">1e400</data></edge>
    <edge id="e3" source="z" target="z" />
    <hyperedge><endpoint node="z"/><endpoint node="a"/></hyperedge>
  </graph>
</graphml>"""


def without(pattern):
    def edit(text):
        result = re.sub(pattern, "", text, flags=re.DOTALL)
        assert result != text
        return result

    return edit


NEW_KEY = '  <key id="new" for="edge" attr.name="x" attr.type="int"/>\n  <graph id="G"'


@pytest.mark.parametrize(
    "first",
    [
        {"1e400": "2"},
        {"&co;": "other"},
        {"<![CDATA[<Z>]]>": "Y"},
        {' targetport="p"': ""},
        {'targetport="p"': 'targetport="q" sourceport="r"'},
        {'"e2" source="z" target="a"': '"e2" source="z" target="a" directed="true"'},
        {'"e2" source="z" target="a"': '"e2" source="z" target="in"'},
        {'edgedefault="undirected"': 'edgedefault="directed"'},
        {"<desc>first</desc>": ""},
        {'<port name="p"/>': '<port name="p"/><port name="q"/>'},
        {"#FFF": "#000"},
        {">plain<": ">fancy<"},
        {'    <data key="d4">plain</data>\n': ""},
        {'id="G"': 'id="H"'},
        {'id="group:"': 'id="other:"'},
        {"</graph>\n</graphml>": '</graph>\n  <data key="d4">x</data>\n</graphml>'},
        {"<default>1<": "<default>2<"},
        {"attr.type='double'": "attr.type='string'"},
        {'<node id="in"/>': '<node id="in"/>\n        <node id="more"/>'},
        {
            '        <node id="in"/>\n': "",
            '    <edge id="e1"': '    <node id="in"/>\n    <edge id="e1"',
        },
        {'  <graph id="G"': NEW_KEY, 'target="z" />': 'target="z"><data key="new">1</data></edge>'},
        {'<endpoint node="a"/>': '<endpoint node="a" type="in"/>'},
        without(r'    <node id="z">.*?</node>\n'),
        without(r'    <node id="group">.*?</graph>\s*</node>\n'),
        without(r'    <edge id="e1".*?</edge>\n'),
        without(r'  <key id="d0".*?\n|      <data key="d0".*?\n'),
        without(r"""  <key id='w'.*?\n|\s*<data key="w".*?</data>"""),
    ],
)
def test_only_the_reverted_text_changes(tmp_path, first):
    undone(tmp_path, "graphml", DOCUMENT, first, {"007": "008"})


@pytest.mark.parametrize("cut", ['<edge id="e3" sou', "</graph>\n</gr", '<endpoint node="a"/>'])
def test_the_end_of_a_file_that_was_cut_short_stays(tmp_path, cut):
    def torn(text):
        return text[: text.rindex(cut) + len(cut)]

    undone(tmp_path, "graphml", DOCUMENT, {"1e400": "2", "&co;": "x"}, torn, salvage=True)


def test_a_key_that_a_later_edit_uses_stays(tmp_path):
    wanted = DOCUMENT.replace('  <graph id="G"', NEW_KEY).replace(
        "1e400</data>", '1e400</data><data key="new">2</data>'
    )
    present = wanted.replace('target="z" />', 'target="z"><data key="new">1</data></edge>')
    assert spliced(tmp_path, "graphml", present, wanted, DOCUMENT) == wanted


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_the_encoding_and_line_endings_stay(tmp_path, encoding):
    text = DOCUMENT.replace("utf-8", encoding).replace("first", "é").replace("&co;", "à")
    present = without(r'    <node id="z">.*?</node>\n')(text)
    original, present = (each.replace("\n", "\r\n").encode(encoding) for each in (text, present))
    assert spliced(tmp_path, "graphml", present, original, original) == original


def test_a_returning_edge_leaves_its_id_to_the_edge_that_has_it_now(tmp_path):
    present = without(r'    <edge id="e2".*?</edge>\n')(DOCUMENT).replace("e3", "e2")
    wanted = DOCUMENT.replace('"e2"', '"E"').replace("e3", "e2").replace('"E"', '"e3"')
    assert (
        spliced(tmp_path, "graphml", present, wanted, DOCUMENT, adjust=without_local_ids) == wanted
    )


def test_with_no_earlier_version_the_writer_spells_what_is_new(tmp_path):
    added = '    <edge id="e4" source="a" target="z">\n      <data key="x">1</data>\n    </edge>\n'
    wanted = DOCUMENT.replace("  </graph>\n</graphml>", added + "  </graph>\n</graphml>")
    wanted = wanted.replace('  <graph id="G"', NEW_KEY.replace("new", "x").replace("int", "long"))
    wanted = wanted.replace("1e400", "2.5").replace("first", "a &amp; b")
    assert spliced(tmp_path, "graphml", DOCUMENT, wanted) == wanted


def test_only_the_graph_of_a_lightrag_folder_is_edited(tmp_path):
    name = "graph_chunk_entity_relation.graphml"
    folder = {name: DOCUMENT, "kv_store_docs.json": '{"a": 1}'}
    undone(tmp_path, "lightrag", folder, lambda it: it | {name: DOCUMENT.replace("1e400", "1")})


def as_graphml(graph, style):
    """Write with ElementTree. A style is an indentation, a prefix for tags and one for key ids."""
    indent, prefix, key_prefix = style
    root = ET.Element(f"{prefix}graphml")
    root.set(f"xmlns:{prefix[:-1]}" if prefix else "xmlns", "http://graphml.graphdrawing.org/xmlns")
    for name in sorted({name for _, data in graph.values() for name in data}):
        declared = {"id": key_prefix + name, "for": "all", "attr.name": name, "attr.type": "string"}
        ET.SubElement(root, f"{prefix}key", declared)

    holder = ET.SubElement(root, f"{prefix}graph", edgedefault="undirected")
    for (tag, _), (attributes, data) in graph.items():
        element = ET.SubElement(holder, prefix + tag, attributes)
        for name, value in data.items():
            ET.SubElement(element, f"{prefix}data", key=key_prefix + name).text = value
    if indent is not None:
        ET.indent(root, indent)
    return ET.tostring(root, "unicode")


def random_edit(chance, item, name):
    fresh = ("edge", name), ({"id": name, "source": "n1", "target": "n0"}, {"p": "new"})
    return chance.choice(
        [
            lambda graph: graph[item][1].update(p=f"<{name}> é"),
            lambda graph: graph[item][1].update({name: "added"}),
            lambda graph: graph[item][1].clear(),
            lambda graph: graph.pop(item),
            lambda graph: graph.update([copy.deepcopy(fresh)]),
            lambda graph: [data.pop(name.upper(), None) for _, data in graph.values()],
        ]
    )


@pytest.mark.long
def test_random_edits_are_taken_back_in_the_present_style(tmp_path):
    chance = random.Random(4)
    for _ in range(120):
        original = {
            ("node", it): ({"id": f"n{it}"}, {"p": "a & b", "X": "1", "Y": "2"}) for it in range(4)
        }
        for it in range(5):
            ends = {"source": f"n{chance.randrange(2)}", "target": f"n{chance.randrange(2)}"}
            original["edge", it] = ({"id": f"e{it}", **ends}, {"p": str(it % 2)} if it else {})

        one, other = chance.sample(list(original)[2:], 2)
        first, second = random_edit(chance, one, "x"), random_edit(chance, other, "y")
        present, wanted = copy.deepcopy(original), copy.deepcopy(original)
        first(present), second(present), second(wanted)

        before = chance.choice([None, "", "  ", "\t"]), chance.choice(["", "g:"]), "k"
        after = chance.choice([before, (None, "", "k"), ("    ", "ns0:", "k"), ("  ", "", "d")])
        texts = as_graphml(present, after), as_graphml(wanted, after), as_graphml(original, before)
        result = spliced(tmp_path, "graphml", *texts)
        # A key that returns has the id that it had.
        assert result.replace('"kX"', f'"{after[2]}X"') == texts[1]


def test_networkx_reads_a_multigraph_whose_keys_it_has_renumbered(tmp_path):
    def written(graph):
        nx.write_graphml(graph, stream := io.BytesIO())
        return stream.getvalue()

    original = nx.MultiDiGraph([("a", "b", {"w": 1}), ("a", "c", {"x": "y"}), ("b", "c", {})])
    present, wanted = original.copy(), original.copy()
    present.remove_edge("a", "b")
    present.remove_edge("b", "c")
    for graph in (present, wanted):
        graph.add_edge("a", "b", z=2.5)

    versions = written(present), written(wanted), written(original)
    graph = nx.read_graphml(
        io.BytesIO(spliced(tmp_path, "graphml", *versions, adjust=without_local_ids)),
        force_multigraph=True,
    )
    assert sorted(graph.edges(keys=True, data=True), key=lambda edge: edge[:3]) == [
        ("a", "b", 0, {"z": 2.5}),
        ("a", "b", 1, {"w": 1}),
        ("a", "c", 0, {"x": "y"}),
        ("b", "c", 0, {}),
    ]
