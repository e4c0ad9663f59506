import base64
import json
import re

import pytest

import stillframe
from tests.cli.running import Shell
from tests.mcp_server.client import entity, ours, relation
from tests.team.people import ANN, BOB, CARD, KEY

pytestmark = pytest.mark.long


@pytest.fixture
def masked(tmp_path):
    (tmp_path / "key").write_text(KEY)
    flags = ["--mask", "email,card", "--mask-key-file", "key"]
    return lambda **options: ours(tmp_path, *flags, **options)


def test_masked_values_are_neither_stored_nor_shown_and_can_still_be_named(masked, tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_text(json.dumps({"type": "entity", **entity(BOB, f"Knows {ANN}")}))
    with masked(memory_file=file) as agent:
        (ann,) = agent("create_entities", entities=[entity(ANN, f"Pays with {CARD}")])["entities"]
        agent("create_relations", relations=[relation(ann["name"], "knows", BOB)])
        agent("memory_checkpoint", name=f"for {ANN}")

        found = agent("search_nodes", query=ANN)
        assert (len(found["entities"]), len(found["relations"])) == (2, 1)
        assert ann["name"].startswith("masked_email_")
        assert "placeholder" in agent.client.instructions

    with stillframe.open(tmp_path / ".stillframe") as repo:
        view = repo.at()
        records = [list(view.records.items(it)) for it in view.counts]
        stored = repr([records, repo.log(), repo.snapshots.list(), repo.audit()])
    assert "Pays with masked_card_" in stored
    assert not any(it in stored for it in (ANN, BOB, CARD))


def test_values_that_were_stored_earlier_are_shown_masked_and_can_be_deleted(masked, tmp_path):
    with ours(tmp_path) as agent:
        agent("create_entities", entities=[entity(ANN, f"Pays with {CARD}", "Likes tea")])
    with masked() as agent:
        ((name, facts),) = agent.facts().items()
        resource = agent.portal.call(agent.client.read_resource, "memory://knowledge-graph")
        answers = repr([name, facts, resource, agent.attempt("memory_history", name=name)])
        assert "Likes tea" in answers
        assert not any(it in answers for it in (ANN, CARD))

        agent("delete_observations", deletions=[{"entityName": name, "observations": facts[:1]}])
        assert agent.facts() == {name: ["Likes tea"]}
        assert "holds clear values" in agent.stderr


def test_a_cursor_holds_no_clear_value_and_still_leads_to_the_next_page(masked, tmp_path):
    with ours(tmp_path) as agent:
        agent("memory_checkpoint", name="empty")
        agent("create_entities", entities=[entity(it) for it in (ANN, BOB, "zoe")])

    with masked() as agent:
        keys, cursor = [], ""
        for _ in range(3):
            assert b"@" not in base64.urlsafe_b64decode(cursor)
            page = agent("memory_diff", old="empty", limit=1, cursor=cursor)
            keys += [it["key"] for it in page["changes"]]
            cursor = page["next_cursor"]
    assert (len(set(keys)), cursor) == (3, None)


def test_masking_without_a_key_starts_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("STILLFRAME_MASK_KEY", "STILLFRAME_MASK_KEY_FILE", "STILLFRAME_REPO"):
        monkeypatch.delenv(name, raising=False)
    assert "STILLFRAME_MASK_KEY" in Shell(capsys)("mcp", "--mask", "all", status=2).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scope", [{"only": ["ann"]}, {"type": ["cat"]}])
def test_the_instructions_name_real_tools_and_a_rollback_can_be_scoped(tmp_path, scope):
    with ours(tmp_path) as agent:
        named = set(re.findall(r"memory_\w+", agent.client.instructions))
        assert {"memory_history", "memory_revert", "memory_rollback"} <= named <= {*agent.tools()}

        agent("create_entities", entities=[entity("ann", kind="cat"), entity("bob")])
        agent("memory_checkpoint", name="good")
        additions = [{"entityName": it, "contents": ["later"]} for it in ("ann", "bob")]
        agent("add_observations", observations=additions)
        agent("memory_rollback", to="good", **scope)
        assert agent.facts() == {"ann": [], "bob": ["later"]}
