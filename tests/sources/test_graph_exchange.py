"""A graph goes from any of the XML and JSON formats to any other."""

from datetime import date

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from tests.sources.files import Graph, read, rewritten, save_file, write
from tests.support.outside import real_data

FORMATS = ["stillframe", "graphml", "node-link", "mcp-memory", "apoc"]
CLASHING = "id source target type name label labels labelV labelE entity_type key directed from to"
CLASHING += " entityType relationType displayName observations property:id property:type properties"

TEXTS = st.sampled_from(["a", ":A:B", "#1", "x:y", " <&>\r\n"])
VALUES = TEXTS | st.sampled_from([None, True, 1, 1.0, 2**70, "", "\f", [], ["A", "B"], {"a": {}}])
PROPERTIES = st.dictionaries(st.sampled_from(CLASHING.split()), VALUES, max_size=6)
ENTITIES = st.builds(
    entity_record,
    TEXTS,
    labels=st.lists(TEXTS, max_size=3),
    name=st.none() | TEXTS,
    properties=PROPERTIES,
)
RELATIONSHIPS = st.builds(
    relationship_record,
    TEXTS,
    st.none() | TEXTS,
    TEXTS,
    discriminator=st.sampled_from([None, "x", 3]),
    properties=PROPERTIES,
)


@pytest.mark.long
@pytest.mark.parametrize("format", FORMATS)
@given(st.lists(ENTITIES, max_size=5), st.lists(RELATIONSHIPS, max_size=5))
def test_properties_are_kept_apart_from_structure(tmp_path, format, entities, relationships):
    if format == "apoc":
        # In Neo4j, the name is the property `name`.
        for entity in entities:
            entity.value["properties"].pop("name", None)

    graph = Graph(entities + relationships)
    back = rewritten(graph, tmp_path, format)
    assert back.state == graph.state
    assert rewritten(back, tmp_path).state == graph.state


@pytest.mark.parametrize("format", FORMATS)
def test_what_is_written_is_recognised(tmp_path, format):
    graph = Graph([entity_record("a", type="node"), relationship_record("a", "entity", "a")])
    assert read(write(graph, tmp_path / "file", format).path).format == format


@pytest.mark.parametrize("format", ["stillframe", "node-link", "mcp-memory", "apoc"])
@pytest.mark.parametrize("above", ["// exported today", "```json"])
def test_a_line_above_the_json_is_named(tmp_path, format, above):
    content = write(Graph([entity_record("a")]), tmp_path / "file", format).path.read_text()
    with pytest.raises(SourceError, match="line 1: not valid JSON"):
        read(save_file(tmp_path, f"{above}\n{content}", "graph.json"))


@pytest.mark.parametrize(
    ("records", "carriers"),
    [
        ([entity_record(1), entity_record("1")], {"stillframe", "node-link", "apoc"}),
        ([entity_record("a", properties={"d": date(2020, 1, 1)})], {"stillframe", "graphml"}),
        (
            [relationship_record("a", "R", "b", directed=each) for each in (True, False)],
            {"stillframe", "graphml", "node-link"},
        ),
    ],
    ids=["numbers as ids", "dates", "both directions"],
)
def test_what_a_format_cannot_carry_shows_on_reading_back(tmp_path, records, carriers):
    graph = Graph(records)
    kept = {each for each in FORMATS if rewritten(graph, tmp_path, each).state == graph.state}
    assert kept == carriers


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "carriers"),
    [
        ("tinkerpop/grateful-dead.xml", FORMATS),
        ("nodelink-d3/miserables.json", FORMATS),
        ("apoc-academy/all.json", FORMATS),
        ("apoc-neo4j/all.json", FORMATS),
        ("mcp-mindstrike/v2/memory.jsonl", FORMATS),
        ("gephi-graphology/miserables.graphml", FORMATS[:3]),
        ("yed-kastle/weighted-graph.graphml", FORMATS[:3]),
        ("lightrag-stavidphan/graph_chunk_entity_relation.graphml", FORMATS[:3]),
    ],
)
def test_real_graphs_survive_export(tmp_path, name, carriers):
    graph = read(real_data(name))
    for format in carriers:
        assert rewritten(graph, tmp_path, format).state == graph.state, format

    exported = nx.read_graphml(write(graph, tmp_path / "out", "graphml").path)
    assert exported.number_of_edges() == graph.counts["relationships"]
