import pytest

from tests.mcp_server.client import entity, ours


@pytest.mark.long
def test_an_agent_checks_its_own_rewrite(tmp_path):
    with ours(tmp_path) as agent:
        agent("create_entities", entities=[entity("ann", "likes tea"), entity("bo", "likes rum")])
        agent("memory_checkpoint", name="before")
        agent("delete_entities", entityNames=["bo"])

        assert agent("memory_check", old="before", rules=[{"max_removed": "50%"}])["ok"]
        (rule,) = agent("memory_check", old="before", rules=[{"max_removed": 0}])["rules"]
        assert [it["name"] for it in rule["failures"][0]["records"]] == ["bo"]
        assert "max_removed" in agent.failure("memory_check", old="before", rules=[{"removed": 0}])
