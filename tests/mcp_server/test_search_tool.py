import pytest

from tests.mcp_server.client import entity, ours


@pytest.mark.long
def test_an_agent_pages_through_the_hits_and_undoes_one(tmp_path):
    with ours(tmp_path) as agent:
        agent("create_entities", entities=[entity("bo", "likes tea")])
        for name in "abc":
            agent("create_entities", entities=[entity(name, "Owes MONEY")])

        pages = list(agent.pages("memory_search", text="money", limit=2))
        assert [[hit["key"] for hit in it["hits"]] for it in pages] == [["c", "b"], ["a"]]
        hit = pages[0]["hits"][1]
        assert (hit["author"], hit["excerpt"]) == ("ann via tester", "Owes MONEY")

        writes = agent.pages("memory_history", by=hit["author"], limit=3)
        assert [len(it["versions"]) for it in writes] == [3, 1]
        assert agent("memory_history", by="nobody")["versions"] == []
        agent("memory_revert", version=hit["undo"])
        assert sorted(agent.facts()) == ["a", "bo", "c"]
