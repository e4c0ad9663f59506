import pytest

from tests.mcp_server.client import entity, ours


@pytest.mark.long
def test_an_agent_can_erase_only_if_the_server_allows_it(tmp_path):
    with ours(tmp_path) as agent:
        tools = agent.tools()
        assert "memory_forget" not in tools
        assert "History still has them" in tools["delete_entities"].description
        agent("create_entities", entities=[entity("ann-lee", "is ill"), entity("bo", "likes tea")])
        agent("delete_entities", entityNames=["ann-lee"])

    with ours(tmp_path, "--allow-forget") as agent:
        plan = agent("memory_forget", entityNames=["ann-lee"])
        assert (plan["applied"], plan["erased_records"]) == (False, ["entities:ann-lee"])

        assert agent("memory_forget", entityNames=["ann-lee"], dry_run=False)["ok"]
        assert agent("memory_search", text="is ill")["hits"] == []
        assert "ann-lee" not in str(agent("memory_history"))
        assert agent.facts() == {"bo": ["likes tea"]}
