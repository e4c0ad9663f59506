import json
import os
import queue
import subprocess

import pytest

import stillframe
from stillframe._mcp.graph_writing import writing
from tests.mcp_server.client import COMMAND, entity, ours, relation
from tests.support.inside import counted_reads
from tests.support.outside import real_data

pytestmark = pytest.mark.long

URI = "memory://knowledge-graph"


def memory_file(folder, *entities):
    path = folder / "memory.jsonl"
    path.write_text("\n".join(json.dumps({"type": "entity", **it}) for it in entities))
    return path


def refusal(folder, *flags, **variables):
    done = subprocess.run(
        [*COMMAND, *flags],
        cwd=folder,
        env=os.environ | variables,
        input="",
        capture_output=True,
        text=True,
    )
    assert done.returncode and not done.stdout and "Traceback" not in done.stderr
    return done.stderr


def test_a_file_is_imported_once_never_written_and_watched(tmp_path):
    file = memory_file(tmp_path, entity("z", "true"), entity("a", "false"))
    original = file.read_bytes()
    with ours(tmp_path, memory_file=file) as agent:
        assert list(agent.facts()) == ["z", "a"]
        agent("delete_entities", entityNames=["a"])

    with ours(tmp_path, memory_file=file) as agent:
        assert list(agent.facts()) == ["z"]
        assert file.read_bytes() == original
        os.utime(file, (1, 1))
        assert "warning" not in agent("memory_list")
        assert agent.stderr == ""

        memory_file(tmp_path, entity("late"))
        assert "has changed" in agent("memory_list")["warning"]
        assert list(agent.facts()) == ["z"]
        assert agent.stderr.count("has changed") == 1

    with stillframe.open(tmp_path / ".stillframe") as repo:
        repo.timelines.fork("copy")
    with ours(tmp_path, "--timeline", "copy", memory_file=file) as agent:
        assert "has changed" in agent.stderr
        assert list(agent.facts()) == ["z"]


def test_a_file_that_is_named_later_joins_the_memory(tmp_path):
    with ours(tmp_path, memory_file="memory.jsonl") as agent:
        assert "nothing was imported" in agent.stderr
        agent("create_entities", entities=[entity("a", "one")])

    memory_file(tmp_path, entity("a", "two", "one"), entity("b") | {"createdAt": "May"})
    with ours(tmp_path, memory_file="memory.jsonl") as agent:
        agent("add_observations", observations=[{"entityName": "b", "contents": ["x"]}])
        assert agent.facts() == {"a": ["one", "two"], "b": ["x"]}
    with stillframe.open(tmp_path / ".stillframe") as repo:
        assert repo.at().graph.entity("b").properties["createdAt"] == "May"


def test_repeats_null_ends_and_unknown_lines_are_imported(tmp_path):
    lines = [
        *({"type": "entity", **entity("a", fact)} for fact in ("z", "y")),
        *({"type": "relation", **relation(it, "knows", "a")} for it in ("a", None, "a")),
        *({"type": "remark", "text": text} for text in ("one", "two")),
    ]
    file = tmp_path / "memory.jsonl"
    file.write_text("\n".join(map(json.dumps, lines)))
    with ours(tmp_path, memory_file=file) as agent:
        assert agent("open_nodes", names=["a"]) == {
            "entities": [entity("a", "z"), entity("a", "y")],
            "relations": [relation(it, "knows", "a") for it in ("a", "null", "a")],
        }
    with stillframe.open(tmp_path / ".stillframe") as repo:
        assert repo.at().counts["unknown"] == 2


def test_a_file_that_appears_after_the_start_asks_for_a_restart(tmp_path):
    with ours(tmp_path, memory_file=tmp_path / "memory.jsonl") as agent:
        file = memory_file(tmp_path, entity("late"))
        assert "Restart" in agent("memory_list")["warning"]
    with ours(tmp_path, memory_file=file) as agent:
        assert list(agent.facts()) == ["late"]


def test_a_torn_file_is_refused_by_line_and_salvaged_on_request(tmp_path):
    file = memory_file(tmp_path, entity("a"), entity("b"))
    file.write_bytes(file.read_bytes()[:-9])

    assert "line 2" in refusal(tmp_path, MEMORY_FILE_PATH=str(file))
    with ours(tmp_path, "--salvage", memory_file=file) as agent:
        assert list(agent.facts()) == ["a"]


def test_a_real_memory_file_is_served_whole_and_in_order(tmp_path):
    file = max(real_data("mcp-mindstrike").rglob("*.json*"), key=lambda it: it.stat().st_size)
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    with ours(tmp_path, memory_file=file) as agent:
        graph = agent("read_graph")

    served = [{"type": "entity", **it} for it in graph["entities"]]
    assert served + [{"type": "relation", **it} for it in graph["relations"]] == lines


def test_a_captured_timeline_is_not_served(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        repo.capture(memory_file(tmp_path, entity("a")))
    assert "captured from a source" in refusal(tmp_path, "--timeline", "main")


def test_debugger_tools_come_with_the_memory_or_without_any_repository(tmp_path):
    pytest.importorskip("psutil")
    assert "--debug" in refusal(tmp_path, "--no-memory")
    with ours(tmp_path, "--debug", "--no-memory") as agent:
        assert agent("snapshot_list")["count"] == 0
        assert "read_graph" not in agent.tools()
    assert not (tmp_path / ".stillframe").exists()

    with ours(tmp_path, "--debug") as agent:
        assert {"read_graph", "snapshot_create"} <= agent.tools().keys()


@pytest.mark.filterwarnings("ignore:.*subscribe")
def test_a_subscriber_hears_of_writes(tmp_path):
    heard = queue.Queue()

    async def listen(message):
        heard.put(message)

    with ours(tmp_path, mode="legacy", message_handler=listen) as agent:
        assert agent.client.server_capabilities.resources.subscribe
        agent.portal.call(agent.client.subscribe_resource, URI)
        agent("create_entities", entities=[entity("a")])
        assert str(heard.get(timeout=30).params.uri) == URI

        agent.portal.call(agent.client.unsubscribe_resource, URI)
        agent("create_entities", entities=[entity("b")])
        agent("read_graph")
        assert heard.empty()


def test_a_write_reads_a_few_blocks_of_a_large_memory(tmp_path):
    names = [f"e{number}" for number in range(20_000)]
    with stillframe.open(tmp_path) as repo, writing(repo, "Fill") as graph:
        graph.create_entities([entity(name, "fact") for name in names])
        graph.create_relations([relation(name, "knows", names[-1]) for name in names])

    for write in (
        lambda graph: graph.create_entities([entity("new")]),
        lambda graph: graph.create_relations([relation("e1", "likes", names[-1])]),
        lambda graph: graph.add_observations([{"entityName": "e2", "contents": ["x"]}]),
        lambda graph: graph.delete_observations([{"entityName": "e3", "observations": ["fact"]}]),
        lambda graph: graph.delete_relations([relation("e4", "knows", names[-1])]),
        lambda graph: graph.delete_entities(["e5"]),
    ):
        with stillframe.open(tmp_path) as repo, counted_reads(repo) as fetched:
            before = repo.at().state
            with writing(repo, "Write") as graph:
                write(graph)
            assert repo.at().state != before
            assert 0 < len(fetched) < 100
