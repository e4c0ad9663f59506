"""JSON graphs in many dialects."""

import json

import pytest

import stillframe
from stillframe._sources import registry
from tests.sources.files import JSON_AS_SAVED, inputs, read, save_file
from tests.sources.fuzzing import fuzz
from tests.sources.undoing import check_revert, reverted
from tests.support.outside import real_data

NODES = [{"id": "a"}, {"id": "b"}]
TRIPLE = {"subject": "a", "predicate": "R", "object": "b"}
EDGE = {"source": "a", "target": "b", "relation": "R"}


def text_of(value):
    """A tuple stands for JSON Lines."""
    if type(value) is tuple:
        return "".join(json.dumps(it) + "\n" for it in value)
    return value if type(value) is str else json.dumps(value)


@pytest.fixture
def load(tmp_path):
    return lambda value, **options: read(save_file(tmp_path, text_of(value)), **options)


def document(source, *ends):
    """As LangChain dumps a GraphDocument."""
    nodes = [{"id": it, "type": "T", "properties": {}} for it in ends]
    edge = {"source": nodes[0], "target": nodes[1], "type": "R", "properties": {}}
    return {"nodes": nodes, "relationships": [edge], "source": {"page_content": source}}


@pytest.mark.parametrize(
    "value",
    [
        {"nodes": NODES, "relationships": [{"source": "a", "target": "b", "type": "R"}]},
        {"nodes": NODES, "edges": [EDGE]},
        {"Relations": [{"From": "a", "To": "b", "Type": "R"}], "Entities": ["a", "b"]},
        {"entities": [{"name": "a"}, {"name": "b"}], "triples": [["a", "R", "b"]]},
        {"entities": ["a", "b"], "edges": ["R"], "relations": [["a", "R", "b"]]},
        {"entities": {"T": ["a"], "U": [{"name": "b"}]}, "relations": [TRIPLE]},
        {"nodes": {"a": {}, "b": {}}, "links": [{"src": "a", "dst": "b", "label": "R"}]},
        {"entities": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}], "relations": [EDGE]},
        {"result": {"knowledge_graph": {"nodes": NODES, "edges": [EDGE]}}},
        {"graph": {"nodes": NODES, "edges": [EDGE]}},
        {"graphs": [{"nodes": {"a": {}, "b": {}}, "edges": [EDGE]}]},
        {"nodes": [{"key": "a"}, {"key": "b"}], "edges": [EDGE | {"key": "e0"}]},
        {"nodes": NODES, "edges": [TRIPLE | {"id": "e"}]},
        {"graph_dict": {"a": [["R", "b"]]}},
        {"triplets": [{"Head Entity": "a", "Relation": "R", "Tail Entity": "b"}]},
        [TRIPLE],
        {"entities": NODES, "relations": [{"sourcePerson": "a", "targetPerson": "b", "type": "R"}]},
        {"entities": NODES, "relations": [{"person1": "a", "person2": "b", "type": "R"}]},
        ({"id": "a", "name": "A", "start": 1, "end": 2}, {"id": "b"}, TRIPLE),
        [{"node_1": "a", "node_2": "b", "edge": "R"}],
        [{"text": "…", "triples": [TRIPLE]}],
        [document("…", "a", "b"), document("", "b", "a") | {"relationships": []}],
        ({"head": "a", "head_type": "T", "relation": "R", "tail": "b"},),
        ({"text": "none", "triples": []}, {"text": "…", "triples": [TRIPLE]}),
        (
            {"type": "entity", "name": "a", "entityType": "T", "observations": []},
            {"name": "b", "entityType": "T", "observations": []},
            {"from": "a", "to": "b", "relationType": "R"},
        ),
        {"graphs": [{"nodes": NODES, "edges": [{"sub": "a", "pred": "R", "obj": "b"}]}]},
        {"nodes": NODES, "edges": [{"source": "a", "target": "b", "relationship_name": "R"}]},
        {"nodes": NODES, "connections": [EDGE]},
        {"vertices": NODES, "edges": [{"_type": "edge", "_outV": "a", "_inV": "b", "_label": "R"}]},
        {"nodes": [{"v": "a"}, {"v": "b"}], "edges": [{"v": "a", "w": "b", "name": "R"}]},
        {"spo_list": [TRIPLE | {"object": {"@value": "b"}}]},
    ],
    ids=range(31),
)
def test_each_dialect_gives_its_nodes_and_edges(load, value):
    graph = load(value)
    assert (graph.format, graph.size) == ("json-graph", (2, 1))
    assert (set(graph.entities), set(graph.relationships)) == ({"a", "b"}, {"a -[R]-> b"})
    assert "unknown" not in graph.counts


@pytest.mark.parametrize(
    "value",
    [
        {"name": "app", "dependencies": {"a": "1"}, "links": {"home": "x"}},
        {"messages": [{"from": "ann", "to": "bo", "type": "text"}]},
        ({"role": "user", "content": "hi"}, {"from": "ann", "to": "bo", "subject": "hi"}),
        [{"source": "Hello", "target": "Bonjour", "label": "greeting"}],
        [{"id": 1, "text": "tweet", "entities": {"urls": [], "hashtags": []}}],
        [{"text": "Ada", "entities": [{"start": 0, "end": 3, "label": "PER"}]}],
        {"data": {"id": "1", "relationships": {"author": {"data": {"id": "9"}}}}},
        {"data": {"repository": {"issues": {"edges": [{"node": {"id": "1"}}], "nodes": []}}}},
        {"nodes": {"root": {"inputs": {}}}, "version": 7},
        [["a", "b", "c"]],
        [],
        {},
    ],
    ids=range(12),
)
def test_other_json_is_not_taken_for_a_graph(tmp_path, value):
    (file,) = inputs(save_file(tmp_path, text_of(value), "data.json"))
    assert not registry.format_named("json-graph").recognises(file)


@pytest.mark.parametrize(
    ("value", "format"),
    [
        ({"nodes": NODES, "links": [{"source": "a", "target": "b", "type": "R"}]}, "node-link"),
        ({"multigraph": False, "nodes": NODES, "links": [EDGE]}, "node-link"),
        ({"nodes": [{"label": "a"}], "links": [{"source": 0, "target": 0}]}, "node-link"),
        (
            {"entities": [{"name": "a", "entityType": "T", "observations": []}], "relations": []},
            "mcp-memory",
        ),
    ],
)
def test_what_another_format_reads_in_full_is_left_to_it(load, value, format):
    assert load(value).format == format


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: {"graph": it}])
def test_edges_are_found_far_behind_the_nodes(load, wrap):
    nodes = [{"id": str(number), "relationships": [1]} for number in range(9000)]
    graph = load(wrap({"nodes": nodes, "relationships": [{"source": "1", "target": "2"}]}))
    assert graph.size == (9000, 1)


def test_a_large_node_link_file_with_its_links_first_is_still_one(load):
    links = [{"source": "a", "target": "b"}] * 3000
    assert load({"edges": links, "nodes": NODES}).format == "node-link"
    assert load({"edges": links, "nodes": [{"key": "a"}]}).format == "json-graph"


def test_two_files_are_compared_in_one_format(tmp_path):
    old = save_file(tmp_path, text_of({"nodes": [{"name": "a"}], "edges": []}), "old.json")
    new = save_file(tmp_path, text_of({"nodes": [{"name": "a"}], "edges": [EDGE]}), "new.json")
    assert [it.collection for it in stillframe.diff_files(old, new)] == ["relationships"]


def test_a_graph_with_no_edges_and_triples_that_form_a_path_need_no_option(load):
    assert load({"graph": {"nodes": {"a": {}, "b": {}}}}).size == (2, 0)
    rows = [["a", "R", "b"], ["b", "R", "c"]]
    assert load(rows).size == (3, 2)
    assert load([{"source": a, "type": r, "target": b} for a, r, b in rows]).size == (3, 2)


def test_nothing_is_dropped(load):
    node = {"id": "a", "label": "Person", "x": 1, "properties": {"name": "Ada", "x": 2}}
    edges = [
        {"source": {"id": "a", "type": "P"}, "target": "a", "undirected": True},
        {"source": "a"},
    ]
    graph = load({"graph": {"id": "g", "nodes": [node], "edges": edges}, "model": "m"})

    properties = {"x": 1, "properties.x": 2}
    assert graph.entities == {"a": {"type": "Person", "name": "Ada", "properties": properties}}
    assert graph.relationships["a -[]- a"]["properties"] == {"source.type": "P"}
    assert [it.value["properties"] for it in graph.records("unknown")] == [{"source": "a"}]
    assert graph.values("graph")["document"]["properties"] == {"graph": {"id": "g"}, "model": "m"}


def test_options_name_unusual_fields(load):
    rows = [{"who": "a", "does": "R", "whom": "b"}]
    graph = load(rows, format="json-graph", source="who", type="does", target="whom")
    assert list(graph.relationships) == ["a -[R]-> b"]


@pytest.mark.parametrize("habit", JSON_AS_SAVED)
@pytest.mark.parametrize(
    "text", [text_of((TRIPLE,) * 2), json.dumps(document("", "a", "b"), indent=1)]
)
def test_a_file_as_people_save_it_is_the_same(tmp_path, load, text, habit):
    assert read(save_file(tmp_path, JSON_AS_SAVED[habit](text))).state == load(text).state


def test_damaged_files_raise_only_our_errors(tmp_path):
    outcomes = fuzz(tmp_path, text_of([document("", "a", "b"), TRIPLE]), "json-graph")
    assert outcomes["refused"] and outcomes["read"]


@pytest.mark.parametrize(
    ("names", "size"),
    [
        (["sigma.js/data.json"], (77, 254)),
        (["json-graph-specification/les_miserables.json"], (77, 254)),
        (["kgx/valid_nodes.jsonl", "kgx/valid_edges.jsonl"], (7, 5)),
    ],
)
def test_a_real_file_has_its_counts_and_nothing_dangles(names, size):
    graph = read([real_data(f"more-formats/{it}") for it in names])
    ends = {it[end] for it in graph.relationships.values() for end in ("source", "target")}
    assert graph.size == size
    assert ends <= graph.entities.keys()


@pytest.mark.parametrize("sequence", [list, tuple])
@pytest.mark.parametrize(
    "items",
    [
        [TRIPLE | {"object": it} for it in "xyz"],
        [document(it, "a", it) for it in "xyz"],
        [{"triples": [TRIPLE | {"object": it}]} for it in "xyz"],
    ],
)
def test_one_item_of_a_sequence_goes_and_returns(tmp_path, items, sequence):
    def texts(*versions):
        return [text_of(sequence(items[int(at)] for at in it)) for it in versions]

    path = tmp_path / ("file.jsonl" if sequence is tuple else "file.json")
    assert [reverted(path, *texts("0", "01", "012"))] == texts("02")
    if "source" in items[0] or "subject" in items[0]:
        assert [reverted(path, *texts("01", "0", "02"))] == texts("012")


@pytest.mark.parametrize(
    ("value", "first", "second"),
    [
        (
            [document(it, "a", it) for it in "xy"],
            {'"a", "type": "T"': '"a", "type": "U"'},
            {'"R"': '"R", "w": 1'},
        ),
        ({"graph": {"id": "g", "nodes": NODES, "edges": [EDGE]}}, {'"g"': '"h"'}, {'"R"': '"S"'}),
        ({"graph_dict": {"a": [["R", "b"]]}}, {"]]}": ']], "x": [["S", "a"]]}'}, {"R": "T"}),
        ({"entities": NODES, "relations": [], "n": 1}, {"[]": f"[{json.dumps(EDGE)}]"}, {"1": "2"}),
        (
            '{"nodes": [{"key": "a", "attributes": {"x": 1.50, "y": 1}}], "edges": []}',
            {"1}": "2}"},
            {"[]": "[ ]"},
        ),
    ],
    ids=range(5),
)
def test_a_revert_keeps_a_later_edit_on_the_same_line(tmp_path, value, first, second):
    check_revert(tmp_path / "file", text_of(value), first, second)


@pytest.mark.long
def test_llamaindex_answers_from_its_stores_after_a_revert(tmp_path):
    stores = pytest.importorskip("llama_index.core.graph_stores")
    simple, labelled = stores.SimpleGraphStore(), stores.SimplePropertyGraphStore()
    paths = [str(tmp_path / name) for name in ("graph_store.json", "property_graph_store.json")]
    facts = [("Ada", "KNOWS", "Bo"), ("Ada", "OWES", "Mal"), ("Bo", "LIKES", "Cy")]

    def answers():
        found = stores.SimplePropertyGraphStore.from_persist_path(paths[1])
        triplets = found.get_triplets(entity_names=["Ada", "Bo"])
        pairs = stores.SimpleGraphStore.from_persist_path(paths[0]).get
        return (
            sorted(tuple(it.id for it in triplet) for triplet in triplets),
            sorted((name, *pair) for name in ("Ada", "Bo") for pair in pairs(name)),
        )

    with stillframe.open(":memory:") as first, stillframe.open(":memory:") as second:
        for number, (source, label, target) in enumerate(facts):
            simple.upsert_triplet(source, label, target)
            labelled.upsert_nodes([stores.ChunkNode(text=label, id_=label, embedding=[0.5])])
            relation = stores.Relation(label=label, source_id=source, target_id=target)
            labelled.upsert_relations([relation])
            for repo, store, path in zip((first, second), (simple, labelled), paths, strict=True):
                store.persist(path)
                repo.capture([path])
                repo.snapshots.create(f"s{number}")

        for repo in (first, second):
            repo.revert("s1")
        assert answers() == (facts[::2], facts[::2])
        assert not any("Mal" in path.read_text() for path in tmp_path.iterdir())

        for repo in (first, second):
            repo.restore("s1", only=["Mal"])
        assert answers() == (facts, facts)


@pytest.mark.parametrize(
    ("value", "format"),
    [
        ({"nodes": NODES, "relationships": [EDGE]}, "node-link"),
        (({"name": "a", "entityType": "T", "observations": ["R"]},), "mcp-memory"),
    ],
)
def test_a_source_stays_in_the_format_that_read_it_before(tmp_path, monkeypatch, value, format):
    path = save_file(tmp_path, text_of(value))
    with stillframe.open(":memory:") as repo:
        with monkeypatch.context() as patch:
            others = {name: it for name, it in registry._FILE_MODULES.items() if it != "json_graph"}
            patch.setattr(registry, "_FILE_MODULES", others)
            repo.capture([path])
        repo.snapshots.create("old")

        assert not list(repo.status())
        again = repo.capture([path])
        assert again.version is None
        assert any(f"read as {format}" in it and "json-graph" in it for it in again.warnings)

        path.write_text(text_of(value).replace('"R"', '"S"'))
        repo.capture([path])
        repo.revert("head")
        assert path.read_text() == text_of(value)
