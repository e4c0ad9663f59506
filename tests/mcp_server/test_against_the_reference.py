import json
import os
import random

import pytest

import stillframe
from tests.mcp_server.client import entity, ours, reference, relation

pytestmark = pytest.mark.long

NAMES = [
    "ann",
    "Ann",
    "bob",
    "",
    "#1",
    '#"ann"#2',
    "a [b]",
    "a -[x]-> b",
    "İΣ",
    "猫\u2028😀",
    "null",
]
WORDS = ["", "likes tea", "Likes TEA", "[]", 'a "b"\n\\', "\x00\x7f", "ΟΔΟΣ", "straße", "x" * 3000]
KINDS = ["", "person", "knows", "A]"]
CALLS = 3000 if os.environ.get("STILLFRAME_TORTURE") else 300
URI = "memory://knowledge-graph"


def random_call(rng):
    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def name():
        return rng.choice(NAMES)

    def words():
        return some(lambda: rng.choice(WORDS))

    def link():
        return relation(name(), rng.choice(KINDS[:2]), rng.choice(NAMES[:4]))

    entities = some(lambda: entity(name(), *words(), kind=rng.choice(KINDS)))
    links = some(link) * rng.choice([1, 1, 2])
    additions = some(lambda: {"entityName": name(), "contents": words()})
    deletions = some(lambda: {"entityName": name(), "observations": words()})
    return rng.choice(
        [
            ("create_entities", {"entities": entities}),
            (
                "create_entities",
                {"entities": entities + [it | {"observations": []} for it in entities]},
            ),
            ("create_relations", {"relations": links}),
            ("create_relations", {"relations": links}),
            ("add_observations", {"observations": additions}),
            ("delete_entities", {"entityNames": some(name)}),
            ("delete_observations", {"deletions": deletions}),
            ("delete_relations", {"relations": links}),
            ("read_graph", {}),
            ("search_nodes", {"query": rng.choice([*NAMES, *WORDS, "TEA", "ς", "SS"])}),
            ("open_nodes", {"names": some(name)}),
        ]
    )


def answer(agent, tool, arguments):
    result = agent.attempt(tool, **arguments)
    return result.is_error, [it.text for it in result.content], result.structured_content


def shape(schema):
    """What a schema accepts, without its wording."""
    kept = {"type": schema["type"], "required": sorted(schema.get("required", []))}
    if "items" in schema:
        kept["items"] = shape(schema["items"])
    return kept | {"fields": {k: shape(v) for k, v in schema.get("properties", {}).items()}}


@pytest.mark.parametrize(("seed", "mode"), [(1, "legacy"), (2, "auto")])
def test_a_seeded_sequence_gives_the_same_answers_and_the_same_file(tmp_path, seed, mode):
    rng, file = random.Random(seed), tmp_path / "memory.jsonl"
    failures = 0
    with reference(file) as expected, ours(tmp_path, mode=mode) as actual:
        for number in range(CALLS):
            call = random_call(rng)
            wanted = answer(expected, *call)
            assert answer(actual, *call) == wanted, (number, call)
            failures += wanted[0]

        texts = [
            it.portal.call(it.client.read_resource, URI).contents[0].text
            for it in (expected, actual)
        ]
    assert texts[0] == texts[1]
    assert failures and all(json.loads(texts[0]).values())

    with stillframe.open(tmp_path / ".stillframe") as repo:
        repo.export("head", tmp_path / "export.jsonl", format="mcp-memory")
        assert repo.verify().ok
        served = repo.at().state
    assert (tmp_path / "export.jsonl").read_bytes() == file.read_bytes() + b"\n"

    with stillframe.open(":memory:") as other:
        assert other.capture(file).snapshot.state == served


def test_the_nine_tools_have_the_same_arguments_results_and_hints(tmp_path):
    with reference(tmp_path / "memory.jsonl") as expected, ours(tmp_path) as actual:
        theirs, mine = expected.tools(), actual.tools()

    assert len(theirs) == 9
    for name, tool in theirs.items():
        assert shape(mine[name].input_schema) == shape(tool.input_schema)
        assert shape(mine[name].output_schema) == shape(tool.output_schema)
        assert (mine[name].title, mine[name].annotations) == (tool.title, tool.annotations)


def test_an_imported_file_is_served_as_the_reference_serves_it(tmp_path):
    rng, file = random.Random(3), tmp_path / "memory.jsonl"
    with reference(file) as expected:
        for _ in range(100):
            answer(expected, *random_call(rng))

        with ours(tmp_path, memory_file=file) as actual:
            assert all(expected("read_graph").values())
            for call in [("read_graph", {}), *(random_call(rng) for _ in range(50))]:
                assert answer(actual, *call) == answer(expected, *call), call


def test_a_few_nodes_of_a_larger_graph_come_with_the_same_relations(tmp_path):
    rng, names = random.Random(4), [f"n{number}" for number in range(40)]
    links = [relation(rng.choice(names), "knows", rng.choice(names)) for _ in range(300)]
    calls = [
        ("create_entities", {"entities": [entity(name) for name in names]}),
        ("create_relations", {"relations": links}),
        *(("open_nodes", {"names": rng.sample(names, 3)}) for _ in range(10)),
    ]
    with reference(tmp_path / "memory.jsonl") as expected, ours(tmp_path) as actual:
        for call in calls:
            assert answer(actual, *call) == answer(expected, *call)


def test_both_refuse_the_same_bad_arguments(tmp_path):
    bad_calls = [
        ("create_entities", {}),
        ("create_entities", {"entities": [entity("ok"), {"name": "ann"}]}),
        ("create_entities", {"entities": [entity(7)]}),
        ("create_relations", {"relations": [relation("a", None, "b")]}),
        ("search_nodes", {"query": 7}),
    ]
    with reference(tmp_path / "memory.jsonl") as expected, ours(tmp_path) as actual:
        for agent in (expected, actual):
            assert all(agent.failure(tool, **arguments) for tool, arguments in bad_calls)
            assert agent.facts() == {}
