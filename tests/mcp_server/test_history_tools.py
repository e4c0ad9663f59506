import json
from contextlib import ExitStack

import pytest

import stillframe
from stillframe._mcp.explanations import change_data
from stillframe._mcp.pages import shortened
from tests.mcp_server.client import entity, ours, relation
from tests.support.timelines import fork, put

pytestmark = pytest.mark.long


@pytest.fixture
def agent(tmp_path):
    with ours(tmp_path) as agent:
        yield agent


def observe(agent, name, *facts):
    agent("add_observations", observations=[{"entityName": name, "contents": list(facts)}])


def test_a_false_memory_is_traced_to_its_author_and_removed_alone(agent, tmp_path):
    agent("create_entities", entities=[entity("bo", "likes tea")])
    with ours(tmp_path, name="intruder") as other:
        observe(other, "bo", "owes money")
    observe(agent, "bo", "has a cat")

    _, false, created = agent("memory_history", name="bo")["versions"]
    assert (false["author"], created["author"]) == ("ann via intruder", "ann via tester")
    assert false["fields"][0]["new"] == "owes money"
    assert false["message"] == "add_observations: bo"

    assert not agent("memory_revert", version=false["version"], dry_run=True)["applied"]
    assert "owes money" in agent.facts()["bo"]
    agent("memory_revert", version=false["version"])
    assert agent.facts() == {"bo": ["likes tea", "has a cat"]}

    refusal = agent.failure("memory_revert", version=created["version"])
    assert "entities bo" in refusal and "Nothing was changed" in refusal


def test_a_rollback_restores_content_and_order_and_can_be_undone(agent):
    agent("create_entities", entities=[entity("z"), entity("a")])
    agent("create_relations", relations=[relation("z", "knows", "a")])
    before = agent("read_graph")
    checkpoint = agent("memory_checkpoint", name="good")
    agent("delete_entities", entityNames=["z"])
    agent("create_entities", entities=[entity("z", "new")])
    after = agent("read_graph")

    assert agent("memory_diff", old="good")["total"] == "+0 -1 ~1 =1"
    rollback = agent("memory_rollback", to=checkpoint["id"])
    assert agent("read_graph") == before
    changes = agent("memory_history", relation=relation("z", "knows", "a"))["versions"]
    assert [it["change"] for it in changes] == ["added", "removed", "added"]

    agent("memory_rollback", to=rollback["to_undo_roll_back_to"])
    assert agent("read_graph") == after


def test_what_a_revert_brings_back_keeps_its_place_before_newer_entities(agent):
    agent("memory_checkpoint", name="empty")
    agent("create_entities", entities=[entity(name) for name in "zyx"])
    rollback = agent("memory_rollback", to="empty")
    agent("create_entities", entities=[entity("b")])
    agent("memory_revert", version=rollback["version"])
    agent("create_entities", entities=[entity("a")])
    assert list(agent.facts()) == list("zyxba")


def test_a_new_memory_that_is_rolled_back_to_a_captured_file_still_takes_writes(tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_text(json.dumps({"type": "entity", **entity("ann")}))
    with stillframe.open(tmp_path / ".stillframe") as repo:
        repo.capture(file, name="file")

    with ours(tmp_path) as agent:
        rollback = agent("memory_rollback", to="file")
        agent("create_entities", entities=[entity("bo")])
        assert list(agent.facts()) == ["ann", "bo"]
        agent("memory_rollback", to=rollback["to_undo_roll_back_to"])
        assert agent.facts() == {}


def test_each_write_is_one_version_and_a_failed_or_idle_one_is_none(agent):
    agent("create_entities", entities=[entity("a"), entity("b")])
    agent("create_entities", entities=[entity("a")])
    observe(agent, "a")
    additions = [{"entityName": name, "contents": ["x"]} for name in ("a", "nobody")]
    assert "nobody not found" in agent.failure("add_observations", observations=additions)

    (only,) = agent("memory_history")["versions"]
    assert only["changes"] == {"entities": "+2 -0 ~0"}


def test_twenty_parallel_writes_from_four_processes_are_all_kept(tmp_path):
    with ExitStack() as stack:
        agents = [stack.enter_context(ours(tmp_path)) for _ in range(4)]
        agents[0]("create_entities", entities=[entity("shared")])
        calls = [
            agents[number % 4].start(
                "add_observations",
                observations=[{"entityName": "shared", "contents": [str(number)]}],
            )
            for number in range(20)
        ]
        assert not any(call.result().is_error for call in calls)

        assert sorted(map(int, agents[1].facts()["shared"])) == list(range(20))
        assert len(agents[2]("memory_history", limit=50)["versions"]) == 21


def test_an_answer_about_100_000_changes_is_counts_one_page_and_a_cursor(agent, tmp_path):
    agent("memory_checkpoint", name="empty")
    with stillframe.open(tmp_path / ".stillframe", timeline="mcp") as repo, repo.edit() as tx:
        for number in range(100_000):
            tx.graph.put_entity(f"e{number:06}")

    text = agent.attempt("memory_diff", old="empty", limit=200).content[0].text
    first = json.loads(text)
    assert len(text) < 40_000
    assert text.index("100000") < text.index('"changes"')

    following = f"e{len(first['changes']):06}"
    agent("delete_entities", entityNames=[following])
    second = agent("memory_diff", old="empty", cursor=first["next_cursor"])
    assert second["changes"][0]["key"] == following
    assert second["summary"]["entities"]["added"] == 100_000


def test_huge_records_are_cut_with_a_mark_and_pages_still_reach_them_all(agent):
    agent("memory_checkpoint", name="empty")
    facts = [f"{number} " + "x" * 2000 for number in range(100)]
    agent("create_entities", entities=[entity(f"e{number}", *facts) for number in range(9)])

    pages = list(agent.pages("memory_diff", old="empty"))
    assert [it["key"] for page in pages for it in page["changes"]] == [f"e{n}" for n in range(9)]
    assert all(len(json.dumps(page)) < 30_000 and "more)" in json.dumps(page) for page in pages)


def test_pages_of_history_and_checkpoints_miss_and_repeat_nothing(agent):
    agent("create_entities", entities=[entity("#a")])
    for number in range(6):
        observe(agent, "#a", str(number))
        agent("create_entities", entities=[entity(f"other {number}")])
        agent("memory_checkpoint", name=f"c{number}")

    for tool, field, arguments, count in (
        ("memory_list", "checkpoints", {}, 6),
        ("memory_history", "versions", {}, 13),
        ("memory_history", "versions", {"name": "#a"}, 7),
    ):
        paged = [it for page in agent.pages(tool, **arguments, limit=2) for it in page[field]]
        assert paged == agent(tool, **arguments)[field]
        assert len(paged) == count


def test_bad_requests_are_explained(agent):
    assert "no snapshot or version" in agent.failure("memory_rollback", to="nothing")
    assert "limit" in agent.failure("memory_list", limit=10**6)
    for cursor in ("?", "é", "WyJ4Il0=", "e30="):
        assert "cursor" in agent.failure("memory_list", cursor=cursor)
        assert "cursor" in agent.failure("memory_diff", old="head", cursor=cursor)


def test_hints_tell_reading_from_undoing_and_debugger_names_stay_free(agent):
    tools = agent.tools()
    hints = {
        name.removeprefix("memory_"): (
            it.annotations.read_only_hint,
            it.annotations.destructive_hint,
        )
        for name, it in tools.items()
        if name.startswith("memory_")
    }
    assert hints == {
        "checkpoint": (False, False),
        **dict.fromkeys(["list", "diff", "history", "search", "query", "check"], (True, False)),
        **dict.fromkeys(["rollback", "revert", "merge"], (False, True)),
        **dict.fromkeys(["fork", "switch"], (False, False)),
    }
    assert len(tools) - len(hints) == 9  # Those of the reference server.


def test_a_misspelt_argument_or_name_is_refused_in_words_that_an_agent_can_act_on(agent):
    agent("memory_checkpoint", name="empty")
    agent("create_entities", entities=[entity("bo")], sessionId="passed over")

    assert "dry_run" in agent.failure("memory_rollback", to="empty", dryRun=True)
    assert "dry_run" in agent.failure("memory_revert", version="head", dryRun=True)
    assert "entityName" in agent.failure("memory_history", entityName="bo")
    assert "memory_list" in agent.failure("memory_rollback", to="yesterday")
    assert list(agent.facts()) == ["bo"]


def test_pages_of_history_have_each_side_of_a_merge_once(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", timeline="mcp") as repo:
        put(repo, a=0)
        side = fork(repo, "side")
        for number in (1, 2):
            put(side, a=number)
            put(repo, a=-number)
        repo.merge("side", on_conflict="keep")
        put(repo, a=3)
        log, changes = repo.log(), [it.version for it in repo.history("a")]

    with ours(tmp_path) as agent:
        for arguments, expected in (({}, log), ({"name": "a"}, changes)):
            seen, cursor = [], ""
            while cursor is not None:
                page = agent("memory_history", limit=1, cursor=cursor, **arguments)
                seen += [it["version"] for it in page["versions"]]
                cursor = page["next_cursor"]
            assert seen == [it.id[: len(seen[0])] for it in expected]
    assert (len(log), len(changes)) == (7, 6)


def test_a_diff_is_explained_briefly_on_its_first_page(agent):
    agent("create_entities", entities=[entity("zed", "likes tea")])
    agent("memory_checkpoint", name="good")
    agent("create_entities", entities=[entity(f"p{it}", "x" * 2000) for it in range(300)])
    observe(agent, "zed", "owes money")

    first = agent("memory_diff", old="good", limit=1)
    assert "owes money" in first["story"][0]
    assert [it["count"] for it in first["patterns"]] == [300]
    assert len(json.dumps(first)) < 4000
    assert "story" not in agent("memory_diff", old="good", cursor=first["next_cursor"])


def test_an_agent_is_shown_an_embedding_as_one_field_and_the_end_of_a_long_text():
    text = " ".join(map(str, range(2000)))
    old = {"properties": {"embedding": [0.5] * 999, "summary": text}}
    new = {"properties": {"embedding": [-0.5] * 999, "summary": f"{text} Mallory"}}
    change = stillframe.Change("entities", "ada", "modified", old, new)
    summary, embedding = shortened(change_data(change))["fields"]

    assert "Mallory" in summary["differences"][0]["new"]
    assert embedding["cosine_similarity"] == pytest.approx(-1)


def test_pages_of_history_go_on_through_a_rename(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", timeline="mcp") as repo:
        for number, name in enumerate(["CTR"] * 4 + ["IBM"] * 4):
            with repo.edit() as tx:
                if number == 4:
                    tx.graph.delete_entity("CTR")
                facts = ["makes tabulating machines in Endicott", str(number)]
                tx.graph.put_entity(name, properties={"observations": facts})

    with ours(tmp_path) as agent:
        for name in ("CTR", "IBM"):
            pages = agent.pages("memory_history", name=name, limit=2)
            paged = [it for page in pages for it in page["versions"]]
            assert paged == agent("memory_history", name=name)["versions"]
            assert len(paged) == 8
