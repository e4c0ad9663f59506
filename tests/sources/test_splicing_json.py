"""A revert in a JSON file changes only the text of what it reverts."""

import copy
import json
import random

import networkx as nx
import pytest

from stillframe._records.record import RecordChange, entity_record
from stillframe._sources.files.in_place import json_files
from stillframe._sources.files.splicing import CannotSplice
from tests.sources.undoing import either_way, spliced, undone, without_local_ids  # noqa: F401

pytestmark = pytest.mark.usefixtures("either_way")

GRAPH = """{ "directed": false, "graph": {"title": "t\\u00e9"},
  "nodes": [
    {"id": "z", "label": "Z\\u00fc", "big": 12345678901234567.89, "far": 1e400, "n": 1.50},
    {"id": "a", "name": "A", "label": "both", "tags": ["x", "\\/y", "z"]},
    {"id": 7}
  ],
  "links": [
    {"source": "z", "target": "a", "source_port": 1, "w": 10},
    {"source": "z", "target": "a", "source_port": 2, "w": 20},
    {"source": 7, "target": "a"}
  ]
}"""


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"1.50": "2"}, {"1e400": '1e401, "more": 1.0E1'}),
        ({', "far": 1e400': ""}, {"1.50": "1.60"}),
        ({'"id": 7': '"id": 7, "new": [1]'}, {"1.50": "1.60"}),
        ({'"\\/y", ': ""}, {'"z"]': '"z", "later"]'}),
        ({'"w": 10': '"w": 30'}, {'"source_port": 1': '"source_port": 3'}),
        ({'"label": "Z': '"name": "N", "label": "Z'}, None),
        ({'"name": "A", ': ""}, None),
        ({'"Z\\u00fc"': '"Q"'}, {'"z", "label"': '"z", "name"'}),
        ({GRAPH.splitlines(True)[3]: ""}, {'{"id": 7}': '{"id": 7},\n    {"id": 8}'}),
        ({GRAPH.splitlines(True)[7]: ""}, {'"w": 20': '"w": 21'}),
        ({',\n    {"source": 7, "target": "a"}': ""}, {'"w": 20': '"w": 21, "type": "T"'}),
        ({'"t\\u00e9"': '"u", "by": 1'}, {"1.50": "1.60"}),
        ({' "graph": {"title": "t\\u00e9"},': ""}, None),
        ({"false,": 'false, "note": 1,'}, None),
        ({"false": "true"}, {"1.50": "1.60"}),
    ],
)
def test_only_the_reverted_text_changes(tmp_path, first, second):
    undone(tmp_path, "node-link", GRAPH, first, second)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_the_encoding_and_line_endings_stay(tmp_path, encoding):
    original = GRAPH.replace('"A"', '"Å😀"').replace("\n", "\r\n")
    present = original.replace(original.splitlines(True)[3], "").replace('"w": 10', '"w": 11')
    versions = [text.encode(encoding) for text in (present, original, original)]
    assert spliced(tmp_path, "node-link", *versions) == versions[1]


STYLES = [
    {},
    {"indent": 2},
    {"indent": "\t"},
    {"separators": (",", ":")},
    {"indent": 4, "sort_keys": True},
]


def random_edit(chance, graph):
    """Return an edit of a map from true identities to fields, and what it concerns."""
    identity = chance.choice([it for it in graph if it[0] == "link" or it[1] >= 4])
    name = chance.choice(["w", "tags", "deep"])
    value = chance.choice([5, 0.25, 'é"', ["p", "q", "r"], {"a": {"c": [1, 2], "b": None}}])
    fresh = ("link", chance.randrange(100, 10**6))
    ends = {"source": f"n{chance.randrange(4)}", "target": f"n{chance.randrange(4)}"}

    edits = [
        (lambda it: it[identity].update({name: value}), (identity, name)),
        (lambda it: it[identity].pop(name, None), (identity, name)),
        (lambda it: it.pop(identity), (identity, None)),
        (lambda it: it.update({fresh: {**ends, "serial": fresh[1]}}), (fresh, None)),
    ]
    return chance.choice(edits)


def as_node_link(graph, style):
    lists = {
        f"{kind}s": [it for (of, _), it in graph.items() if of == kind] for kind in ("node", "link")
    }
    return json.dumps({"directed": False, **lists}, **style)


def as_cytoscape(graph, style):
    elements = [{"data": fields, "selected": False} for fields in graph.values()]
    return json.dumps({"elements": elements, "zoom": 1.0}, **style)


def as_memory(graph, style):
    names = {"id": "name", "source": "from", "target": "to"}
    lines = (
        {"type": "entity" if kind == "node" else "relation"}
        | {names.get(name, name): value for name, value in fields.items()}
        for (kind, _), fields in graph.items()
    )
    return "\n".join(json.dumps(line, **style) for line in lines)


def as_apoc(graph, style):
    lines = []
    for (kind, number), fields in graph.items():
        properties = dict(fields)
        if kind == "node":
            line = {"type": "node", "id": properties.pop("id"), "labels": ["B", "A"]}
        else:
            line = {"id": str(number), "type": "relationship", "label": "T"}
            line["start"] = {"id": properties.pop("source"), "labels": ["B", "A"]}
            line["end"] = {"id": properties.pop("target"), "labels": ["B", "A"]}
        lines.append(line | {"properties": properties})
    return json.dumps(lines, **style)


def as_stillframe(graph, style):
    lines = []
    for (kind, _), fields in graph.items():
        properties = dict(fields)
        if kind == "node":
            line, value = {"collection": "entities", "key": properties.pop("id")}, {}
        else:
            line = {"collection": "relationships"}
            value = {end: properties.pop(end) for end in ("source", "target")} | {"directed": False}
        lines.append(line | {"value": value | {"properties": properties}})
    return "".join(json.dumps(line, **style) + "\n" for line in lines)


WRITERS = {
    "node-link": as_node_link,
    "cytoscape": as_cytoscape,
    "mcp-memory": as_memory,
    "apoc": as_apoc,
    "stillframe": as_stillframe,
}


def history(chance):
    """Return a graph, the graph after two unrelated edits, and after only the second."""
    original = {("node", it): {"id": f"n{it}", "w": it, "tags": ["q", "s"]} for it in range(7)}
    for serial in range(8):
        ends = {"source": f"n{chance.randrange(3)}", "target": f"n{chance.randrange(3)}"}
        original["link", serial] = ends | {"w": 1.5, "tags": ["p", "r"], "serial": serial}

    while True:
        (first, one), (second, other) = (random_edit(chance, original) for _ in range(2))
        if one[0] != other[0] or (one[1] and other[1] and one[1] != other[1]):
            present, wanted = copy.deepcopy(original), copy.deepcopy(original)
            first(present), second(present), second(wanted)
            return original, present, wanted


@pytest.mark.long
@pytest.mark.parametrize("format", WRITERS)
def test_random_edits_are_taken_back_in_the_present_style(tmp_path, format):
    chance, write = random.Random(12), WRITERS[format]
    for _ in range(60):
        original, present, wanted = history(chance)
        before = chance.choice(STYLES[:-1])
        after = chance.choice([before, *STYLES])
        texts = write(present, after), write(wanted, after), write(original, before)
        # A string that returns keeps its own escapes, and these writers all escape alike.
        assert spliced(tmp_path, format, *texts) == texts[1]


def test_a_reordered_file_keeps_its_order(tmp_path):
    chance = random.Random(5)
    for _ in range(40):
        original, present, wanted = history(chance)
        present = dict(chance.sample(list(present.items()), len(present)))
        texts = (as_node_link(each, {"indent": 1}) for each in (present, wanted, original))
        result = json.loads(spliced(tmp_path, "node-link", *texts))

        kept = [
            fields["serial"] for it, fields in present.items() if it[0] == "link" and it in wanted
        ]
        assert [it["serial"] for it in result["links"] if it["serial"] in kept] == kept
        graph = nx.node_link_graph(result, edges="links")
        assert graph.number_of_edges() == sum(kind == "link" for kind, _ in wanted)


def test_with_no_earlier_version_new_text_follows_its_neighbours(tmp_path):
    graph = {"nodes": [{"id": "a", "w": 1}], "links": []}
    wanted = {
        "nodes": [{"id": "a", "w": 2, "deep": {"x": [1, 2]}}, {"id": "b", "name": "B"}],
        "links": [{"source": "a", "target": "b", "type": "T"}],
    }
    for style in STYLES[:-1]:
        texts = json.dumps(graph, **style), json.dumps(wanted, **style)
        assert spliced(tmp_path, "node-link", *texts) == texts[1]


@pytest.mark.parametrize("field", ["id", "name"])
def test_links_by_position_keep_pointing_at_their_nodes(tmp_path, field):
    def document(names, links):
        ends = [{"source": names.index(a), "target": names.index(b)} for a, b in links]
        return json.dumps({"nodes": [{field: name} for name in names], "links": ends})

    original = document("abcd", ["ab", "bc", "dc"])
    wanted = document("xabcd", ["ab", "bc", "dc", "xd"])
    present = document("xacd", ["dc", "xd"])
    result = json.loads(spliced(tmp_path, "node-link", present, wanted, original))
    assert result == json.loads(wanted)
    assert spliced(tmp_path, "node-link", wanted, present, document("acd", ["dc"])) == present


def test_a_returning_link_of_a_multigraph_gets_a_free_key(tmp_path):
    def document(*edges):
        graph = nx.MultiDiGraph()
        graph.add_nodes_from("ab")
        graph.add_edges_from((*ends, key, {"w": weight}) for ends, key, weight in edges)
        return json.dumps(nx.node_link_data(graph))

    original = document(("ab", 0, 1), ("ba", 0, 2))
    assert (
        spliced(
            tmp_path,
            "node-link",
            document(("ba", 0, 2)),
            original,
            original,
            adjust=without_local_ids,
        )
        == original
    )

    present = document(("ab", 0, 9), ("ba", 0, 2))
    wanted = document(("ab", 1, 1), ("ab", 0, 9), ("ba", 0, 2))
    assert (
        spliced(tmp_path, "node-link", present, wanted, original, adjust=without_local_ids)
        == wanted
    )


def test_a_returning_edge_leaves_its_id_to_the_edge_that_has_it_now(tmp_path):
    def document(*edges):
        elements = [{"data": {"id": id, "source": "a", "target": to}} for id, to in edges]
        return json.dumps([{"data": {"id": "a"}}, *elements])

    original, present = document(("e1", "b"), ("e2", "c")), document(("e2", "c"), ("e1", "d"))
    wanted = document(("e3", "b"), ("e2", "c"), ("e1", "d"))
    assert (
        spliced(tmp_path, "cytoscape", present, wanted, original, adjust=without_local_ids)
        == wanted
    )


MEMORY = (
    '{"type":"entity","name":"Ann","entityType":"","observations":["a","b"]}\n'
    '{"type":"entity","name":"torn","observations":["a\n'
    '{"type":"entity","name":"Bo"}\n'
    "\n"
    '{"type":"note","id":1,"text":"x"}\n'
    '{"type":"relation","from":"Ann","to":"Bo","relationType":"knows"}\n'
    '{"type":"relation","from":"Bo","to":"Ann","relationType":"knows"}'
)


@pytest.mark.parametrize(
    "first",
    [
        {'{"type":"entity","name":"Bo"}\n': ""},
        {'"name":"Bo"': '"name":"Bo","entityType":"T","observations":["c"]'},
        {'"text":"x"': '"text":"y"'},
        {"\n" + MEMORY.splitlines()[-1]: ""},
        lambda text: text + "\n" + MEMORY.splitlines()[-2],
        lambda text: MEMORY.splitlines()[-1] + "\n" + text,
    ],
)
def test_damaged_lines_and_a_missing_final_newline_stay(tmp_path, first):
    undone(tmp_path, "mcp-memory", MEMORY, first, {'"b"]': '"b","c"]'}, salvage=True)


def test_a_saved_answer_of_the_memory_server_is_spliced(tmp_path):
    graph = {
        "entities": [{"name": it, "entityType": "T", "observations": []} for it in "ab"],
        "relations": [],
    }
    original = json.dumps(graph, indent=2)
    del graph["entities"][0]
    assert (
        spliced(tmp_path, "mcp-memory", json.dumps(graph, indent=2), original, original) == original
    )


APOC = (
    '{"type":"node","id":"0","labels":["User"],"properties":{"age":4.20}}\n'
    '{"type":"node","id":"1","labels":["Pet"]}\n'
    '{"id":"0","type":"relationship","label":"HAS","start":{"id":"0","labels":["User"],'
    '"properties":{"age":4.20}},"end":{"id":"1","labels":["Pet"]}}\n'
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({'"Pet"': '"Cat"'}, {"4.20": "5"}),
        ({'"Pet"]}\n': '"Cat"]}\n'}, None),
        ({APOC.splitlines(True)[2]: ""}, {'"Pet"': '"Cat"'}),
        ({APOC.splitlines(True)[1]: ""}, None),
        ({"4.20": "5"}, {"HAS": "OWNS"}),
    ],
)
def test_the_copies_of_a_node_in_apoc_follow_it(tmp_path, first, second):
    undone(tmp_path, "apoc", APOC, first, second)


def test_a_record_that_is_not_in_the_file_is_refused(tmp_path):
    changes = [RecordChange(entity_record("nobody"), None)]
    with pytest.raises(CannotSplice, match="nobody"):
        spliced(tmp_path, "node-link", GRAPH, GRAPH, adjust=lambda _: changes)


@pytest.mark.long
def test_few_items_of_a_large_file_are_parsed(tmp_path, monkeypatch):
    lines = [f'{{"type":"entity","name":"n{it}","observations":["{it}"]}}\n' for it in range(5000)]
    parsed, fields = [], json_files.JsonList.fields
    monkeypatch.setattr(json_files.JsonList, "fields", lambda *it: parsed.append(1) or fields(*it))
    undone(tmp_path, "mcp-memory", "".join(lines), {lines[70]: "", '["4000"]': "[]"})
    assert len(parsed) < 20
