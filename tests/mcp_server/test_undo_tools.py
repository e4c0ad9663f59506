import json

import pytest

from tests.mcp_server.client import entity, ours

pytestmark = pytest.mark.long


@pytest.fixture
def agent(tmp_path):
    with ours(tmp_path) as agent:
        yield agent


def newest(agent):
    return agent("memory_history")["versions"][0]["version"]


def test_a_preview_shows_that_good_facts_would_go_too_and_a_part_can_be_chosen(agent):
    agent("create_entities", entities=[entity(it, f"{it} fact") for it in ("bad", "good", "true")])
    version = newest(agent)

    pages = list(agent.pages("memory_revert", version=version, dry_run=True, limit=2))
    changes = [change for page in pages for change in page["changes"]]
    assert "would" in pages[0]["message"]
    assert [(it["change"], it["old"]["properties"]["observations"]) for it in changes] == [
        ("would be removed", [f"{it} fact"]) for it in ("bad", "good", "true")
    ]
    assert "dry run" in agent.failure("memory_revert", version=version, cursor="x")

    agent("memory_revert", version=version, only=["bad"])
    assert list(agent.facts()) == ["good", "true"]
    assert "nothing to do" in agent("memory_revert", version=version, only=["bad"])["message"]


def test_an_agent_gets_conflicts_as_data_and_sends_back_its_choices(agent):
    agent("create_entities", entities=[entity("a"), entity("b")])
    version = newest(agent)
    agent("add_observations", observations=[{"entityName": "a", "contents": ["later"]}])

    refusal = agent.failure("memory_revert", version=version)
    assert 'on_conflict: "keep"' in refusal
    (conflict,) = json.loads(refusal.partition("1 of 1: ")[2].splitlines()[0])
    assert conflict["kind"] == "edited and removed"

    done = agent("memory_revert", version=version, resolve=[conflict | {"choice": "keep"}])
    assert [it["choice"] for it in done["decided_conflicts"]] == ["keep"]
    assert agent.facts() == {"a": ["later"]}


def test_a_rollback_and_a_diff_take_a_selection(agent):
    agent("memory_checkpoint", name="empty")
    agent("create_entities", entities=[entity("ann"), entity("acme", kind="firm")])

    assert [it["key"] for it in agent("memory_diff", old="empty", type=["firm"])["changes"]] == [
        "acme"
    ]
    agent("memory_rollback", to="empty", type=["firm"])
    assert list(agent.facts()) == ["ann"]


def test_an_agent_works_on_a_fork_and_merges_it(agent):
    agent("create_entities", entities=[entity("a", "first")])
    assert agent("memory_fork", name="idea")["previous_timeline"] == "mcp"
    agent("add_observations", observations=[{"entityName": "a", "contents": ["forked"]}])

    agent("memory_switch", timeline="mcp")
    assert agent.facts() == {"a": ["first"]}
    agent("create_entities", entities=[entity("b")])
    assert len(agent("memory_merge", timeline="idea", dry_run=True)["changes"]) == 1

    done = agent("memory_merge", timeline="idea")
    assert agent.facts() == {"a": ["first", "forked"], "b": []}
    assert "nothing to do" in agent("memory_merge", timeline="idea")["message"]

    agent("memory_rollback", to=done["to_undo_roll_back_to"])
    assert agent.facts() == {"a": ["first"], "b": []}


def test_an_empty_memory_forks_and_an_agent_stays_on_its_own_timelines(agent):
    agent("memory_fork", name="idea")
    assert "already" in agent.failure("memory_fork", name="mcp")
    assert "only to mcp, idea." in agent.failure("memory_switch", timeline="main")
